package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"golang.org/x/sync/errgroup"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkenotel"
)

// serve runs the listeners until ctx ends or one of them fails, which stops the others.
func serve(ctx context.Context, socket net.Listener, broker hearken.Broker, listeners ...*hearken.Listener) error {
	if err := instrument(listeners); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /readyz", hearken.Ready(listeners...))
	mux.Handle("GET /livez", hearken.Live(listeners...))
	mux.Handle("GET /metrics", promhttp.Handler())
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		defer server.Close() // only after the drain, so that the probes answer throughout
		return runAll(ctx, broker, listeners)
	})
	return group.Wait()
}

func runAll(ctx context.Context, broker hearken.Broker, listeners []*hearken.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, l := range listeners {
		group.Go(func() error { return l.Run(ctx, broker) })
	}
	return group.Wait()
}

// instrument sends metrics to Prometheus' default registry. Trace context is passed
// on as it is, and spans are recorded too once the program calls otel.SetTracerProvider.
func instrument(listeners []*hearken.Listener) error {
	exporter, err := prometheus.New()
	if err != nil {
		return err
	}
	provider := metric.NewMeterProvider(metric.WithReader(exporter))
	for _, l := range listeners {
		hearkenotel.Traces(l, nil, nil, hearkenotel.Kafka)
		if _, err := hearkenotel.Metrics(l, provider, hearkenotel.Kafka); err != nil {
			return err
		}
	}
	return nil
}
