package main

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// A backlog is the fixture of workloads that consume a topic of orders.
type backlog struct {
	cluster *cluster
	topic   orderTopic
	ledger  ledger
	faulty  map[string]position // by body
}

type position struct {
	partition int32
	offset    int64
}

func consume(ctx context.Context, b *bench, w workload) (fixture, error) {
	return newBacklog(ctx, b, w)
}

func newBacklog(ctx context.Context, b *bench, w workload) (*backlog, error) {
	topic, err := b.orderTopic(ctx, w.data)
	if err != nil {
		return nil, err
	}
	f := &backlog{cluster: b.cluster, topic: topic, faulty: make(map[string]position)}
	for _, n := range topic.records {
		f.ledger = append(f.ledger, make([]entry, n))
	}
	err = f.cluster.read(ctx, topic.name, func(r *kgo.Record) error {
		value, err := w.value(r.Value)
		e := entry{customer: int32(trial.Customer(r.Key)), value: int32(value)}
		if trial.Faulty(r.Value) {
			f.faulty[string(r.Value)] = position{r.Partition, r.Offset}
		}
		e.retried = w.retried != nil && w.retried(r.Value)
		f.ledger[r.Partition][r.Offset] = e
		return err
	})
	if err == nil && len(f.faulty) == 0 {
		err = errors.New("the topic has no faulty orders: change -topic")
	}
	return f, err
}

func (f *backlog) stage(context.Context) (trial.Job, error) { return f.job(), nil }

// job reads the topic in a new group. The page cache is warm from the making of the ledger.
func (f *backlog) job() trial.Job {
	return trial.Job{
		Brokers: f.cluster.brokers,
		Topic:   f.topic.name,
		Group:   f.cluster.newName(),
		Records: f.topic.records,
	}
}

func (f *backlog) verify(ctx context.Context, job trial.Job, r trial.Report) error {
	committed, err := f.cluster.committed(ctx, job.Group, job.Topic)
	if err != nil {
		return err
	}
	return f.ledger.audit(job, r, committed)
}
