// Bare is the cost floor: a hand-written franz-go loop with no safety.
package main

import (
	"context"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

func main() {
	trial.Main(map[string]trial.Func{"drain": drain, "json": decodeJSON})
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

// poll hands each partition's fetched records to handle, with automatic commits.
func poll(ctx context.Context, job trial.Job, handle func([]*kgo.Record) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(job.Brokers...), kgo.ConsumerGroup(job.Group), kgo.ConsumeTopics(job.Topic))
	if err != nil {
		return err
	}
	defer client.Close()

	for ctx.Err() == nil {
		fetches := client.PollFetches(ctx)
		err := fetches.Err()
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			if err == nil {
				err = handle(p.Records)
			}
		})
		if err != nil {
			return err
		}
	}
	return client.CommitUncommittedOffsets(context.WithoutCancel(ctx))
}
