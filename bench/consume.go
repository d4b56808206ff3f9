package main

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// A backlog is the fixture of workloads that consume the order topic to its end.
type backlog struct {
	topic    *orderTopic
	checksum int64
}

// consumeOrders prepares a backlog. value returns what the workload's handler
// adds to its checksum for a record.
func consumeOrders(value func(body []byte) (int64, error)) func(context.Context, *bench) (fixture, error) {
	return func(ctx context.Context, b *bench) (fixture, error) {
		topic, err := b.orderTopic(ctx)
		if err != nil {
			return nil, err
		}
		f := &backlog{topic: topic}
		return f, topic.read(ctx, func(body []byte) error {
			v, err := value(body)
			f.checksum += v
			return err
		})
	}
}

func (f *backlog) stage(ctx context.Context) (trial.Job, error) {
	if err := f.topic.read(ctx, func([]byte) error { return nil }); err != nil {
		return trial.Job{}, fmt.Errorf("warm the page cache: %w", err)
	}
	debug.FreeOSMemory() // now, so that our collector does not compete with the contender
	return trial.Job{Brokers: f.topic.brokers, Topic: f.topic.name, Group: f.topic.newGroup(), Records: f.topic.records}, nil
}

func (f *backlog) verify(ctx context.Context, job trial.Job, r trial.Report) error {
	switch {
	case r.Handled != job.Total():
		return fmt.Errorf("handled %d records, not %d", r.Handled, job.Total())
	case r.OutOfOrder != 0:
		return fmt.Errorf("handled %d records out of order", r.OutOfOrder)
	case r.Checksum != f.checksum:
		return fmt.Errorf("the checksum is %d, not %d", r.Checksum, f.checksum)
	}
	return f.topic.checkCommitted(ctx, job.Group)
}
