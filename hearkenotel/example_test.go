package hearkenotel_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkenotel"
	"github.com/hearken-go/hearken/hearkentest"
)

func ExampleMetrics() {
	exporter, err := prometheus.New() // serve it with promhttp.Handler
	if err != nil {
		log.Fatal(err)
	}
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter))

	billing := &hearken.Listener{Name: "billing", Topics: []string{"orders"}}
	if _, err := hearkenotel.Metrics(billing, provider, hearkenotel.Kafka); err != nil {
		log.Fatal(err)
	}
}

func ExampleDurations() {
	var durations hearkenotel.Durations
	exporter, err := prometheus.New(prometheus.WithProducer(&durations))
	if err != nil {
		log.Fatal(err)
	}
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter))

	clicks := &hearken.Listener{Name: "counting", Topics: []string{"clicks"}}
	if _, err := durations.Metrics(clicks, provider, hearkenotel.Kafka); err != nil {
		log.Fatal(err)
	}
}

func ExampleTraces() {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	broker := new(hearkentest.Broker)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	publisher, err := hearkenotel.NewPublisher(ctx, broker, provider, nil)
	if err != nil {
		panic(err)
	}
	defer publisher.Close()
	if err := publisher.Publish(ctx, hearken.Outgoing{Topic: "orders", Body: []byte("o-1")}); err != nil {
		panic(err)
	}

	billing := &hearken.Listener{
		Name:   "billing",
		Topics: []string{"orders"},
		Handler: hearken.Each(hearken.String, func(context.Context, hearken.Message[string]) error {
			stop()
			return nil
		}),
	}
	hearkenotel.Traces(billing, provider, nil)
	if err := billing.Run(ctx, broker); err != nil {
		panic(err)
	}

	sent, processed := spans.Ended()[0], spans.Ended()[1]
	fmt.Printf("%q is a child of %q: %v\n", processed.Name(), sent.Name(), processed.Parent().SpanID() == sent.SpanContext().SpanID())
	// Output: "process orders" is a child of "send orders": true
}
