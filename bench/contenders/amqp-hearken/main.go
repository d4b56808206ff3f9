// Amqp-hearken is Hearken on RabbitMQ: the public API, with default settings but
// for those that a workload names.
package main

import (
	"context"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/bench/internal/trial"
	"github.com/hearken-go/hearken/rabbitmq"
)

func main() {
	trial.Main(map[string]trial.Func{"drain": drain, "poison": poison, "sleep": sleep})
}

func drain(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return listen(ctx, job, &hearken.Listener{
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			meter.CountOrder(m.Value)
			return nil
		}),
	})
}

func poison(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return listen(ctx, job, &hearken.Listener{
		Policy: hearken.Policy{DeadLetter: job.DeadLetters},
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			meter.CountOrder(m.Value)
			if trial.Faulty(m.Value) {
				return hearken.Permanent(trial.ErrFaulty)
			}
			return nil
		}),
	})
}

func sleep(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return listen(ctx, job, &hearken.Listener{
		Order: hearken.ByKey,
		Key:   func(r hearken.Record) []byte { return trial.KeyOf(r.Body) },
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			time.Sleep(job.Sleep)
			meter.CountOrder(m.Value)
			return nil
		}),
	})
}

func listen(ctx context.Context, job trial.Job, l *hearken.Listener) error {
	l.Name, l.Topics, l.Workers = job.Group, []string{job.Topic}, job.Workers
	return l.Run(ctx, &rabbitmq.Broker{URL: job.Brokers[0]})
}
