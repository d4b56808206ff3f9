// Hearken is the contender under test: the public API, with default settings but
// for those that a workload names.
package main

import (
	"context"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/bench/internal/trial"
	"github.com/hearken-go/hearken/kafka"
)

func main() {
	trial.Main(map[string]trial.Func{
		"drain": drain, "json": decodeJSON, "poison": poison, "retry": retry, "sleep": sleep,
		"later": later, "exactly-once": exactlyOnce, "publish": publish, "latency": latency,
	})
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

func poison(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return listen(ctx, job, &hearken.Listener{
		Policy: hearken.Policy{DeadLetter: job.DeadLetters},
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			meter.Count(m.Partition, m.Offset, int64(len(m.Value)))
			if trial.Faulty(m.Value) {
				return hearken.Permanent(trial.ErrFaulty)
			}
			return nil
		}),
	})
}

func retry(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return listen(ctx, job, &hearken.Listener{
		Order:  hearken.ByKey,
		Policy: hearken.Policy{Backoff: hearken.Fixed(job.Backoff)},
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			if err := meter.FailOnce(m.Key, m.Offset, m.Value); err != nil {
				return err
			}
			meter.CountKeyed(m.Partition, m.Key, m.Offset, int64(len(m.Value)))
			return nil
		}),
	})
}

func later(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return listen(ctx, job, &hearken.Listener{
		Policy: hearken.Policy{Attempts: 1, Later: []time.Duration{job.Backoff}},
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			if m.Attempt == 1 {
				return meter.CountOrDefer(m.Partition, m.Offset, m.Value)
			}
			meter.Returned(m.Partition, m.Value)
			return nil
		}),
	})
}

func sleep(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return listen(ctx, job, &hearken.Listener{
		Order: hearken.ByKey,
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			time.Sleep(job.Sleep)
			meter.CountKeyed(m.Partition, m.Key, m.Offset, int64(len(m.Value)))
			return nil
		}),
	})
}

func listen(ctx context.Context, job trial.Job, l *hearken.Listener) error {
	l.Name, l.Topics, l.Workers = job.Group, []string{job.Topic}, job.Workers
	return l.Run(ctx, &kafka.Broker{Seeds: job.Brokers})
}
