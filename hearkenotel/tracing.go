package hearkenotel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/hearken-go/hearken"
)

// The names of operations.
const (
	process = "process"
	send    = "send"
)

// tracing is what the spans of listeners and of publishers share.
type tracing struct {
	tracer     trace.Tracer
	propagator func() propagation.TextMapPropagator
	attrs      attributes
}

func newTracing(provider trace.TracerProvider, propagator propagation.TextMapPropagator, attrs attributes) tracing {
	if provider == nil {
		provider = otel.GetTracerProvider()
	}
	return tracing{
		tracer: provider.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL)),
		attrs:  attrs,
		// Chosen at first use, because a program may set the global after it has made its listeners.
		propagator: sync.OnceValue(func() propagation.TextMapPropagator {
			if propagator != nil {
				return propagator
			}
			if global := otel.GetTextMapPropagator(); len(global.Fields()) > 0 {
				return global
			}
			return propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{})
		}),
	}
}

// origin returns the span that a record's headers name, which is not valid if they name none.
func (t *tracing) origin(headers []hearken.Header) trace.SpanContext {
	return trace.SpanContextFromContext(t.propagator().Extract(context.Background(), (*carrier)(&headers)))
}

// headers returns the headers that pass ctx's trace on.
func (t *tracing) headers(ctx context.Context) []hearken.Header {
	var headers carrier
	t.propagator().Inject(ctx, &headers)
	return headers
}

// spanName leaves out the destination if there is not just one.
func spanName(operation, destination string) string {
	if destination == "" {
		return operation
	}
	return operation + " " + destination
}

// markFailed tells of an error what the listener's log does.
func markFailed(span trace.Span, err error) {
	if err == nil || !span.IsRecording() {
		return
	}
	span.SetAttributes(semconv.ErrorTypeKey.String(errorType(err)))
	if errors.Is(err, hearken.ErrDecode) {
		err = hearken.ErrDecode // codecs quote what they cannot read
	}
	span.SetStatus(codes.Error, fmt.Sprintf("%.1000v", err))
}

// A carrier is a record's headers, as a propagator sees them.
type carrier []hearken.Header

func (c *carrier) Get(key string) string { return string(hearken.Record{Headers: *c}.Header(key)) }

func (c *carrier) Set(key, value string) { c.put(hearken.Header{Key: key, Value: []byte(value)}) }

func (c *carrier) put(header hearken.Header) {
	*c = append(slices.DeleteFunc(*c, func(h hearken.Header) bool { return h.Key == header.Key }), header)
}

func (c *carrier) Keys() []string {
	keys := make([]string, len(*c))
	for i, h := range *c {
		keys[i] = h.Key
	}
	return keys
}
