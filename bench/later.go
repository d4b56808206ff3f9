package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// A deferringBacklog is a backlog of which a tenth goes through a retry topic.
type deferringBacklog struct {
	*forwardedBacklog
	delay time.Duration
}

func consumeDeferring(ctx context.Context, b *bench, w workload) (fixture, error) {
	f, err := newForwardedBacklog(ctx, b, w, w.retried)
	return deferringBacklog{f, w.backoff}, err
}

func (f deferringBacklog) stage(ctx context.Context) (trial.Job, error) {
	job := f.job()
	job.Retries = fmt.Sprintf("%s.%s.retry.%d", job.Group, job.Topic, f.delay.Milliseconds()) // as Hearken names it
	err := f.cluster.createTopics(ctx, &job.Retries, &job.Scratch)
	return job, err
}

func (f deferringBacklog) verify(ctx context.Context, job trial.Job, r trial.Report) error {
	if err := f.backlog.verify(ctx, job, r); err != nil {
		return err
	}
	if err := f.checkForwarded(ctx, job.Retries, r.Reached); err != nil {
		return err
	}
	sizes, err := f.cluster.sizes(ctx, job.Retries)
	if err != nil {
		return err
	}
	committed, err := f.cluster.committed(ctx, job.Group, job.Retries)
	if err != nil {
		return err
	}
	if !slices.Equal(committed, sizes) {
		return fmt.Errorf("the retry topic is committed to %v, not %v", committed, sizes)
	}
	return f.cluster.discard(ctx, job.Retries, job.Scratch)
}
