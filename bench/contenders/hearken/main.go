// Hearken is the contender under test: the public API, with default settings but
// for those that a workload names.
package main

import (
	"context"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/bench/internal/trial"
	"github.com/hearken-go/hearken/kafka"
)

func main() {
	trial.Main(map[string]trial.Func{"drain": drain, "json": decodeJSON})
}

func drain(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return listen(ctx, job, &hearken.Listener{
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			meter.Count(m.Partition, m.Offset, int64(len(m.Value)))
			return nil
		}),
	})
}

func decodeJSON(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return listen(ctx, job, &hearken.Listener{
		Handler: hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[trial.Order]) error {
			meter.Count(m.Partition, m.Offset, m.Value.AmountCents)
			return nil
		}),
	})
}

func listen(ctx context.Context, job trial.Job, l *hearken.Listener) error {
	l.Name, l.Topics = job.Group, []string{job.Topic}
	return l.Run(ctx, &kafka.Broker{Seeds: job.Brokers})
}
