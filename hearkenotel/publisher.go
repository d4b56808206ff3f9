package hearkenotel

import (
	"cmp"
	"context"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

// NewPublisher is [hearken.NewPublisher] with a producer span for each Publish, Transact and
// Request. Each record carries that span, unless it has a trace context already, to which the
// span then links. The other arguments are as for [Traces].
func NewPublisher(
	ctx context.Context, broker hearken.Broker,
	provider trace.TracerProvider, propagator propagation.TextMapPropagator, attrs ...attribute.KeyValue,
) (*hearken.Publisher, error) {
	if broker != nil { // a nil one is for hearken to refuse
		common := attributes(attrs).with(semconv.MessagingOperationName(send), semconv.MessagingOperationTypeSend)
		broker = tracedBroker{broker, newTracing(provider, propagator, common)}
	}
	return hearken.NewPublisher(ctx, broker)
}

type tracedBroker struct {
	driver.Broker
	tracing tracing
}

func (b tracedBroker) NewProducer(ctx context.Context) (driver.Producer, error) {
	producer, err := b.Broker.NewProducer(ctx)
	if err != nil {
		return nil, err
	}
	return &tracedProducer{producer, b.tracing}, nil
}

type tracedProducer struct {
	driver.Producer
	tracing
}

func (p *tracedProducer) Publish(ctx context.Context, records []driver.Outgoing) []error {
	ctx, span, records := p.start(ctx, records)
	defer span.End()
	errs := p.Producer.Publish(ctx, records)
	markFailed(span, cmp.Or(errs...))
	return errs
}

func (p *tracedProducer) Transact(ctx context.Context, records []driver.Outgoing) error {
	if len(records) == 0 {
		return p.Producer.Transact(ctx, records)
	}
	ctx, span, records := p.start(ctx, records)
	defer span.End()
	err := p.Producer.Transact(ctx, records)
	markFailed(span, err)
	return err
}

func (p *tracedProducer) Request(ctx context.Context, request driver.Outgoing) (driver.Record, error) {
	ctx, span, records := p.start(ctx, []driver.Outgoing{request})
	defer span.End()
	reply, err := p.Producer.Request(ctx, records[0])
	markFailed(span, err)
	return reply, err
}

// start begins the span of a send, and returns copies of the records that carry it.
func (p *tracedProducer) start(ctx context.Context, records []driver.Outgoing) (context.Context, trace.Span, []driver.Outgoing) {
	attrs, destination := p.attrs, sharedDestination(records)
	if destination != "" {
		attrs = attrs.with(semconv.MessagingDestinationName(destination))
	}
	if len(records) > 1 {
		attrs = attrs.with(semconv.MessagingBatchMessageCount(len(records)))
	}
	ctx, span := p.tracer.Start(ctx, spanName(send, destination), trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(attrs...))

	own := p.headers(ctx)
	records = slices.Clone(records)
	for i := range records {
		if origin := p.origin(records[i].Headers); origin.IsValid() {
			span.AddLink(trace.Link{SpanContext: origin})
			continue
		}
		headers := carrier(slices.Clone(records[i].Headers))
		for _, h := range own {
			headers.put(h)
		}
		records[i].Headers = headers
	}
	return ctx, span, records
}

// sharedDestination is empty unless all the records go to one place.
func sharedDestination(records []driver.Outgoing) string {
	var shared string
	for i, record := range records {
		destination := cmp.Or(record.Topic, record.Exchange)
		if i > 0 && destination != shared {
			return ""
		}
		shared = destination
	}
	return shared
}
