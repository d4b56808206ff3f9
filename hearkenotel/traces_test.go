package hearkenotel_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkenotel"
	"github.com/hearken-go/hearken/hearkentest"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

func recordSpans() (trace.TracerProvider, *tracetest.SpanRecorder) {
	spans := tracetest.NewSpanRecorder()
	return sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)), spans
}

func traceparent(span sdktrace.ReadOnlySpan) string {
	c := span.SpanContext()
	return fmt.Sprintf("00-%s-%s-%s", c.TraceID(), c.SpanID(), c.TraceFlags())
}

// sentBy returns the header of a record from the nth other service.
func sentBy(n int) hearken.Header {
	return hearken.Header{Key: "traceparent", Value: fmt.Appendf(nil, "00-%032d-%016d-01", n, n)}
}

func TestOneTraceFromPublishThroughARetryTopicToTheDeadLetter(t *testing.T) {
	t.Run("memory", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { followARecord(t, new(hearkentest.Broker), "billing", "orders") })
	})
	kafkatest.Each(t, func(t *testing.T, cluster *kafkatest.Cluster) {
		group, topic := kafkatest.Name("billing"), cluster.Topic(t, 1)
		cluster.DeleteLater(t, group+"."+topic+".retry.100")
		followARecord(t, &kafka.Broker{Seeds: cluster.Seeds}, group, topic)
	})
}

func followARecord(t *testing.T, broker hearken.Broker, group, topic string) {
	provider, spans := recordSpans()
	ctx, stop := context.WithTimeout(t.Context(), kafkatest.Patience)
	defer stop()
	publisher, err := hearkenotel.NewPublisher(ctx, broker, provider, nil)
	must(t, err)
	defer publisher.Close()
	tenant, err := baggage.Parse("tenant=acme")
	must(t, err)
	must(t, publisher.Publish(baggage.ContextWithBaggage(ctx, tenant), hearken.Outgoing{Topic: topic, Body: []byte("1")}))

	runUntil := func(outcome hearken.Outcome, l *hearken.Listener) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		l.Observer.Finished = func(r hearken.Result) {
			if r.Outcome == outcome {
				stop()
			}
		}
		hearkenotel.Traces(l, provider, nil)
		must(t, l.Run(ctx, broker))
	}
	failing := billing(func(context.Context, hearken.Message[int]) error { return errBusy })
	failing.Name, failing.Topics = group, []string{topic}
	failing.Policy = hearken.Policy{Attempts: 1, Later: []time.Duration{100 * time.Millisecond}}
	runUntil(hearken.DeadLettered, failing)
	triage := billing(func(ctx context.Context, _ hearken.Message[int]) error {
		equal(t, "the dead letter's baggage", baggage.FromContext(ctx).String(), "tenant=acme")
		return nil
	})
	triage.Name, triage.Topics, triage.Policy.DeadLetter = group+"-triage", []string{topic + "-dlt"}, hearken.NoDeadLetter
	runUntil(hearken.Succeeded, triage)

	var story []string
	sent := spans.Ended()[0]
	for _, span := range spans.Ended() {
		story = append(story, fmt.Sprint(span.SpanKind(), " ", span.Name(), " #", valueOf(span.Attributes(), "hearken.attempt"), " ", span.Status().Code))
		equal(t, "the trace of "+span.Name(), span.SpanContext().TraceID(), sent.SpanContext().TraceID())
	}
	equal(t, "spans", strings.ReplaceAll(strings.Join(story, "; "), topic, "T"),
		"producer send T # Unset; consumer process T #1 Error; consumer process T #2 Error; consumer process T-dlt #1 Unset")
}

func TestSpanReachesMiddlewareHandlerAndOutputs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider, spans := recordSpans()
		var inMiddleware, inHandler trace.SpanID
		l := billing(func(ctx context.Context, m hearken.Message[int]) error {
			inHandler = trace.SpanContextFromContext(ctx).SpanID()
			m.Send(hearken.Outgoing{Topic: "invoices"})
			m.Reply(hearken.Outgoing{Topic: "replies"})
			return nil
		})
		l.Middleware = []hearken.Middleware{func(ctx context.Context, _ hearken.Call, next func(context.Context) error) error {
			inMiddleware = trace.SpanContextFromContext(ctx).SpanID()
			return next(ctx)
		}}
		hearkenotel.Traces(l, provider, nil)
		broker := new(hearkentest.Broker)
		broker.Start(t, l).Deliver(order("1", sentBy(7)))

		span := spans.Ended()[0]
		equal(t, "parent", span.Parent().SpanID().String(), "0000000000000007")
		equal(t, "the middleware's span", inMiddleware, span.SpanContext().SpanID())
		equal(t, "the handler's span", inHandler, span.SpanContext().SpanID())
		for _, topic := range []string{"invoices", "replies"} {
			equal(t, topic, string(broker.Records(topic)[0].Header("traceparent")), traceparent(span))
		}
	})
}

func TestRecordWithNoTraceGetsOneAtItsFirstFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider, spans := recordSpans()
		l := billing(func(ctx context.Context, _ hearken.Message[int]) error {
			<-ctx.Done()
			return ctx.Err()
		})
		l.Timeout, l.Policy = time.Second, hearken.Policy{Attempts: 1, Later: []time.Duration{time.Minute}}
		hearkenotel.Traces(l, provider, nil)
		broker := new(hearkentest.Broker)
		broker.Start(t, l).Deliver(order("1"))

		first, second := spans.Ended()[0], spans.Ended()[1]
		equal(t, "error.type", valueOf(first.Attributes(), "error.type"), "timeout")
		equal(t, "the retry's parent", second.Parent().SpanID(), first.SpanContext().SpanID())
		equal(t, "the dead letter", string(broker.Records("orders-dlt")[0].Header("traceparent")), traceparent(first))
	})
}

func TestBatchSpanLinksToEachSender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider, spans := recordSpans()
		l := billing(succeed)
		l.Handler = hearken.Batch(hearken.String, hearken.BatchLimits{Size: 3, Wait: time.Minute}, func(_ context.Context, batch []hearken.Message[string]) error {
			return hearken.FailedEach(make([]error, len(batch)))
		})
		hearkenotel.Traces(l, provider, nil)
		new(hearkentest.Broker).Start(t, l).Deliver(order("1", sentBy(1)), order("2"), order("3", sentBy(3)))

		span := spans.Ended()[0]
		var links []string
		for _, link := range span.Links() {
			links = append(links, link.SpanContext.SpanID().String()+" at "+valueOf(link.Attributes, "kafka.offset"))
		}
		equal(t, "links", strings.Join(links, ", "), "0000000000000001 at 0, 0000000000000003 at 2")
		equal(t, "has a parent", span.Parent().IsValid(), false)
		equal(t, "size", valueOf(span.Attributes(), "messaging.batch.message_count"), "3")
		equal(t, "status", span.Status().Code, codes.Unset)
	})
}

func TestSpansQuoteNothingOfTheRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider, spans := recordSpans()
		l := billing(succeed)
		l.Handler = hearken.Each(func(_ context.Context, rec *hearken.Record, n *int) (err error) {
			*n, err = strconv.Atoi(string(rec.Body)) // its error quotes the body
			return hearken.Permanent(err)
		}, succeed)
		hearkenotel.Traces(l, provider, nil)
		new(hearkentest.Broker).Start(t, l).Deliver(hearken.Outgoing{Topic: "orders", Key: []byte("secret"), Body: []byte("secret")})

		span := spans.Ended()[0]
		equal(t, "error.type", valueOf(span.Attributes(), "error.type"), "decode")
		if all := fmt.Sprint(span.Name(), span.Status(), span.Attributes(), span.Events()); strings.Contains(all, "secret") {
			t.Errorf("the span has %s", all)
		}
	})
}

func TestPublisherKeepsARecordsOwnTraceAndReportsFailure(t *testing.T) {
	provider, spans := recordSpans()
	broker := new(hearkentest.Broker)
	publisher, err := hearkenotel.NewPublisher(t.Context(), broker, provider, nil)
	must(t, err)
	defer publisher.Close()
	must(t, publisher.Transact(t.Context(), func(tx *hearken.Tx) error {
		tx.Send(order("1"))
		tx.Send(order("2", sentBy(2)))
		return nil
	}))
	broker.FailPublish("orders", errBusy)
	equal(t, "Publish failed", publisher.Publish(t.Context(), order("3")) != nil, true)

	committed, failed, records := spans.Ended()[0], spans.Ended()[1], broker.Records("orders")
	equal(t, "a plain record", string(records[0].Header("traceparent")), traceparent(committed))
	equal(t, "one with a trace", string(records[1].Header("traceparent")), string(sentBy(2).Value))
	equal(t, "links", len(committed.Links()), 1)
	equal(t, "status", failed.Status().Code, codes.Error)
}
