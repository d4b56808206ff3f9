// Bare is the cost floor: a hand-written franz-go loop with no safety.
package main

import (
	"context"
	"sync"
	"time"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

func main() {
	trial.Main(map[string]trial.Func{
		"drain": drain, "json": decodeJSON, "poison": poison, "sleep": sleep,
		"exactly-once": exactlyOnce, "publish": publish, "latency": latency,
	})
}

func drain(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return poll(ctx, job, func(records []*kgo.Record) error {
		for _, r := range records {
			meter.Count(r.Partition, r.Offset, int64(len(r.Value)))
		}
		return nil
	})
}

func decodeJSON(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	var order trial.Order // escapes to the heap, so there is only one
	return poll(ctx, job, func(records []*kgo.Record) error {
		for _, r := range records {
			order = trial.Order{}
			if err := json.Unmarshal(r.Value, &order); err != nil {
				return err
			}
			meter.Count(r.Partition, r.Offset, order.AmountCents)
		}
		return nil
	})
}

// poison has each poll's dead letters confirmed before the next, which lets them be committed.
func poison(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return pollFetches(ctx, job, func(client *kgo.Client, fetches kgo.Fetches) error {
		var letters []*kgo.Record
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			for _, r := range p.Records {
				if trial.Faulty(r.Value) {
					letters = append(letters, &kgo.Record{Topic: job.DeadLetters, Key: r.Key, Value: r.Value})
				}
				meter.Count(r.Partition, r.Offset, int64(len(r.Value)))
			}
		})
		return client.ProduceSync(context.WithoutCancel(ctx), letters...).FirstErr()
	})
}

// sleep shows the most that sleeping goroutines can do. They keep no order, so a
// record is counted as it joins their queue, which in the steady state is always full.
func sleep(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	queue := make(chan struct{}, job.Workers)
	var workers sync.WaitGroup
	for range job.Workers {
		workers.Go(func() {
			for range queue {
				time.Sleep(job.Sleep)
			}
		})
	}
	defer workers.Wait()
	defer close(queue)

	return poll(ctx, job, func(records []*kgo.Record) error {
		for _, r := range records {
			queue <- struct{}{}
			meter.CountKeyed(r.Partition, r.Key, r.Offset, int64(len(r.Value)))
		}
		return nil
	})
}

// poll hands each partition's fetched records to handle.
func poll(ctx context.Context, job trial.Job, handle func([]*kgo.Record) error) error {
	return pollFetches(ctx, job, func(_ *kgo.Client, fetches kgo.Fetches) (err error) {
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			if err == nil {
				err = handle(p.Records)
			}
		})
		return err
	})
}

// pollFetches hands each poll to handle, with automatic commits.
func pollFetches(ctx context.Context, job trial.Job, handle func(*kgo.Client, kgo.Fetches) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(job.Brokers...), kgo.ConsumerGroup(job.Group), kgo.ConsumeTopics(job.Topic),
		kgo.FetchMaxWait(100*time.Millisecond), kgo.MetadataMinAge(250*time.Millisecond)) // or a partition that is found late waits 5 s
	if err != nil {
		return err
	}
	defer client.Close()

	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		if err := handle(client, fetches); err != nil {
			return err
		}
	}
	return client.CommitUncommittedOffsets(context.WithoutCancel(ctx))
}
