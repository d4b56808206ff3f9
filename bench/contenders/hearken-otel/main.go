// Hearken-otel is the contender hearken with OpenTelemetry's metrics on: the SDK
// with its defaults, and a reader that collects far more often than is usual.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/bench/internal/trial"
	"github.com/hearken-go/hearken/hearkenotel"
	"github.com/hearken-go/hearken/kafka"
)

const collectEvery = time.Second

var ownDurations = flag.Bool("durations", false, "keep the histogram in a hearkenotel.Durations")

func main() {
	flag.Parse()
	trial.Main(map[string]trial.Func{"json": decodeJSON})
}

func decodeJSON(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	l := &hearken.Listener{
		Name: job.Group, Topics: []string{job.Topic}, Workers: job.Workers,
		Handler: hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[trial.Order]) error {
			meter.Count(m.Partition, m.Offset, m.Value.AmountCents)
			return nil
		}),
	}
	instrument, reader := hearkenotel.Metrics, metric.NewManualReader()
	if *ownDurations {
		var durations hearkenotel.Durations
		instrument, reader = durations.Metrics, metric.NewManualReader(metric.WithProducer(&durations))
	}
	if _, err := instrument(l, metric.NewMeterProvider(metric.WithReader(reader)), hearkenotel.Kafka); err != nil {
		return err
	}

	ran := make(chan error, 1)
	go func() { ran <- l.Run(ctx, &kafka.Broker{Seeds: job.Brokers}) }()
	var collected metricdata.ResourceMetrics
	collect := func() error { return reader.Collect(context.WithoutCancel(ctx), &collected) }
	for ticks := time.Tick(collectEvery); ; {
		select {
		case <-ticks:
			if err := collect(); err != nil {
				return err
			}
		case err := <-ran:
			if err = errors.Join(err, collect()); err != nil {
				return err
			}
			return check(collected, job.Total())
		}
	}
}

// check keeps a run from counting if its metrics have missed a record.
func check(collected metricdata.ResourceMetrics, records int64) error {
	totals := make(map[string]int64)
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, point := range data.DataPoints {
					totals[m.Name] += point.Value
				}
			case metricdata.Histogram[float64]:
				for _, point := range data.DataPoints {
					totals[m.Name] += int64(point.Count)
				}
			}
		}
	}
	for _, name := range []string{"messaging.client.consumed.messages", "messaging.process.duration", "hearken.outcomes"} {
		if totals[name] != records {
			return fmt.Errorf("%s counts %d records of %d", name, totals[name], records)
		}
	}
	return nil
}
