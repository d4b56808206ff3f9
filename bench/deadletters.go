package main

import (
	"context"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// A poisonedBacklog is a backlog whose faulty orders must end as dead letters.
type poisonedBacklog struct{ *backlog }

func consumePoisoned(ctx context.Context, b *bench, w workload) (fixture, error) {
	f, err := newBacklog(ctx, b, w)
	return poisonedBacklog{f}, err
}

func (f poisonedBacklog) stage(ctx context.Context) (trial.Job, error) {
	job := f.job()
	err := f.cluster.createTopics(ctx, &job.DeadLetters, &job.Scratch)
	return job, err
}

func (f poisonedBacklog) verify(ctx context.Context, job trial.Job, r trial.Report) error {
	if err := f.backlog.verify(ctx, job, r); err != nil {
		return err
	}
	if err := f.checkDeadLetters(ctx, job); err != nil {
		return err
	}
	return f.cluster.discard(ctx, job.DeadLetters, job.Scratch)
}

// checkDeadLetters wants one for each faulty order that is committed, and none for a sound one.
func (f poisonedBacklog) checkDeadLetters(ctx context.Context, job trial.Job) error {
	unseen := maps.Clone(f.faulty)
	err := f.cluster.read(ctx, job.DeadLetters, func(r *kgo.Record) error {
		if _, ok := unseen[string(r.Value)]; !ok {
			return fmt.Errorf("a dead letter is repeated or not faulty: %s", r.Value)
		}
		delete(unseen, string(r.Value))
		return nil
	})
	if err != nil {
		return err
	}
	committed, err := f.cluster.committed(ctx, job.Group, job.Topic)
	if err != nil {
		return err
	}
	for _, at := range unseen {
		if at.offset < committed[at.partition] {
			return fmt.Errorf("offset %d of partition %d is committed with no dead letter", at.offset, at.partition)
		}
	}
	return nil
}
