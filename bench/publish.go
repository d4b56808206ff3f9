package main

import (
	"context"
	"fmt"

	"github.com/goccy/go-json"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// samples is so many different orders that no batch has one twice, which would help it compress.
const samples = 10_000

// An outlet is the fixture of workloads that publish orders to an empty topic.
type outlet struct {
	cluster *cluster
	job     trial.Job
	want    census
}

func publish(perCall int) func(context.Context, *bench, workload) (fixture, error) {
	return func(_ context.Context, b *bench, w workload) (fixture, error) {
		f := &outlet{cluster: b.cluster, job: trial.Job{
			Brokers: b.cluster.brokers, Records: []int64{b.size(w.data)}, Keys: w.workers, PerCall: perCall,
		}}
		for order := range randomOrders(samples, w.data.customers) {
			body, err := json.Marshal(order)
			if err != nil {
				return nil, err
			}
			f.job.Samples = append(f.job.Samples, trial.Sample{Key: []byte(order.Customer), Body: body})
		}
		for i := range f.job.Total() {
			s := f.job.Samples[i%samples]
			f.want.add(digest(s.Key, s.Body))
		}
		return f, nil
	}
}

func (f *outlet) stage(ctx context.Context) (trial.Job, error) {
	job := f.job
	err := f.cluster.createTopics(ctx, &job.Output)
	return job, err
}

func (f *outlet) verify(ctx context.Context, job trial.Job, r trial.Report) error {
	if r.Handled != job.Total() {
		return fmt.Errorf("counted %d records, not %d", r.Handled, job.Total())
	}
	if err := f.cluster.checkHolds(ctx, job.Output, f.want); err != nil {
		return err
	}
	return f.cluster.discard(ctx, job.Output)
}
