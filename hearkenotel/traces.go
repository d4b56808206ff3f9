package hearkenotel

import (
	"context"
	"errors"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/fault"
)

// Traces gives each of the listener's attempts a span, with attrs, that its middleware, decoder
// and handler find in their context. The span is a child of the one that sent the record. That
// of a batch of several begins a trace, and has a link to each sender.
//
// What the attempt sends carries its span. A retry or a dead letter keeps the trace context
// that the record came with, and gets the attempt's if it had none.
//
// A nil provider means the global one. A nil propagator means the global one or, if none is
// set, W3C trace context and baggage. Call Traces once, after setting Name and Middleware and before Run.
func Traces(l *hearken.Listener, provider trace.TracerProvider, propagator propagation.TextMapPropagator, attrs ...attribute.KeyValue) {
	common := listenerAttributes(l, attrs).with(semconv.MessagingOperationName(process), semconv.MessagingOperationTypeProcess)
	t := &attemptTracing{
		tracing:    newTracing(provider, propagator, common),
		hasOffsets: !slices.ContainsFunc(attrs, func(a attribute.KeyValue) bool { return a.Key == Kafka.Key && a != Kafka }),
	}
	l.Middleware = slices.Concat([]hearken.Middleware{t.around}, l.Middleware)
}

type attemptTracing struct {
	tracing
	hasOffsets bool
}

func (t *attemptTracing) around(ctx context.Context, call hearken.Call, next func(context.Context) error) error {
	// A span in the context given to Run would otherwise gather every record into one trace.
	ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	start := t.startOne
	if call.Len() > 1 {
		start = t.startBatch
	}
	ctx, span := start(ctx, call)
	defer span.End()
	for _, h := range t.headers(ctx) {
		call.AddHeader(h.Key, h.Value)
	}

	err := next(ctx)
	markFailed(span, failureOf(ctx, err))
	return err
}

func (t *attemptTracing) startOne(ctx context.Context, call hearken.Call) (context.Context, trace.Span) {
	record, attempt := call.Record(0)
	ctx = t.propagator().Extract(ctx, (*carrier)(&record.Headers))
	return t.tracer.Start(ctx, spanName(process, record.Topic), trace.WithSpanKind(trace.SpanKindConsumer),
		trace.WithAttributes(t.attrs...), trace.WithAttributes(t.describe(record, attempt)...))
}

func (t *attemptTracing) startBatch(ctx context.Context, call hearken.Call) (context.Context, trace.Span) {
	first, _ := call.Record(0)
	topic := first.Topic
	var links []trace.Link
	for i := range call.Len() {
		record, attempt := call.Record(i)
		if record.Topic != topic {
			topic = ""
		}
		if origin := t.origin(record.Headers); origin.IsValid() {
			links = append(links, trace.Link{SpanContext: origin, Attributes: t.describe(record, attempt)})
		}
	}
	attrs := t.attrs.with(semconv.MessagingBatchMessageCount(call.Len()))
	if topic != "" {
		attrs = append(attrs, semconv.MessagingDestinationName(topic))
	}
	return t.tracer.Start(ctx, spanName(process, topic), trace.WithSpanKind(trace.SpanKindConsumer),
		trace.WithAttributes(attrs...), trace.WithLinks(links...))
}

func (t *attemptTracing) describe(record hearken.Record, attempt int) attributes {
	attrs := attributes{attemptKey.Int(attempt)}
	if t.hasOffsets {
		attrs = append(attrs, semconv.KafkaOffsetKey.Int64(record.Offset))
	}
	return attrs.withPartition(record.Topic, record.Partition)
}

// failureOf reads a handler's error as the engine will, once the middleware has returned.
func failureOf(ctx context.Context, err error) error {
	if each, ok := errors.AsType[*fault.EachError](err); ok && len(each.Unwrap()) == 0 {
		return nil
	}
	if err != nil && errors.Is(context.Cause(ctx), hearken.ErrTimeout) {
		return fault.Tag(hearken.ErrTimeout, err)
	}
	return err
}
