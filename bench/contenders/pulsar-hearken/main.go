// Pulsar-hearken is Hearken on Pulsar: the public API, with default settings.
package main

import (
	"context"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/bench/internal/trial"
	"github.com/hearken-go/hearken/pulsar"
)

func main() {
	trial.Main(map[string]trial.Func{"drain": drain})
}

func drain(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	listener := &hearken.Listener{
		Name:   job.Group,
		Topics: []string{job.Topic},
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			meter.CountOrder(m.Value)
			return nil
		}),
	}
	return listener.Run(ctx, &pulsar.Broker{URL: job.Brokers[0]})
}
