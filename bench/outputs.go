package main

import (
	"context"
	"fmt"
	"hash/maphash"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

var digestSeed = maphash.MakeSeed()

// A census stands for a set of records. Two are equal if they have the same records, each as often.
type census struct {
	records int64
	digests uint64
}

func digest(key, body []byte) uint64 {
	return maphash.Comparable(digestSeed, [2]uint64{maphash.Bytes(digestSeed, key), maphash.Bytes(digestSeed, body)})
}

func (c *census) add(digest uint64) {
	c.records++
	c.digests += digest
}

// checkHolds returns an error unless the topic has just the wanted records.
func (c *cluster) checkHolds(ctx context.Context, topic string, want census) error {
	var got census
	err := c.read(ctx, topic, func(r *kgo.Record) error {
		got.add(digest(r.Key, r.Value))
		return nil
	})
	switch {
	case err != nil:
		return err
	case got.records != want.records:
		return fmt.Errorf("%s has %d records, not %d", topic, got.records, want.records)
	case got != want:
		return fmt.Errorf("%s has the wrong records", topic)
	}
	return nil
}

// A forwardedBacklog is a backlog of which some orders must be written to another topic.
type forwardedBacklog struct {
	*backlog
	forwarded []forwardedOrder
}

type forwardedOrder struct {
	position
	digest uint64
}

func newForwardedBacklog(ctx context.Context, b *bench, w workload, forwards func(body []byte) bool) (*forwardedBacklog, error) {
	orders, err := newBacklog(ctx, b, w)
	if err != nil {
		return nil, err
	}
	f := &forwardedBacklog{backlog: orders}
	err = f.cluster.read(ctx, f.topic.name, func(r *kgo.Record) error {
		if forwards(r.Value) {
			f.forwarded = append(f.forwarded, forwardedOrder{position{r.Partition, r.Offset}, digest(r.Key, r.Value)})
		}
		return nil
	})
	return f, err
}

// checkForwarded wants in topic each forwarded order that is before its partition's offset, once, and no other.
func (f *forwardedBacklog) checkForwarded(ctx context.Context, topic string, offsets []int64) error {
	var want census
	for _, order := range f.forwarded {
		if order.offset < offsets[order.partition] {
			want.add(order.digest)
		}
	}
	return f.cluster.checkHolds(ctx, topic, want)
}

// A relayedBacklog has every committed order sent on, exactly once.
type relayedBacklog struct{ *forwardedBacklog }

func consumeRelaying(ctx context.Context, b *bench, w workload) (fixture, error) {
	f, err := newForwardedBacklog(ctx, b, w, func([]byte) bool { return true })
	return relayedBacklog{f}, err
}

func (f relayedBacklog) stage(ctx context.Context) (trial.Job, error) {
	job := f.job()
	err := f.cluster.createTopics(ctx, &job.Output, &job.Scratch)
	return job, err
}

// verify waits for the last transaction, which takes effect after its commit has returned.
func (f relayedBacklog) verify(ctx context.Context, job trial.Job, r trial.Report) error {
	err := eventually(ctx, func() error {
		committed, err := f.cluster.committed(ctx, job.Group, job.Topic)
		if err != nil {
			return err
		}
		if err := f.ledger.audit(job, r, committed); err != nil {
			return err
		}
		return f.checkForwarded(ctx, job.Output, committed)
	})
	if err != nil {
		return err
	}
	return f.cluster.discard(ctx, job.Output, job.Scratch)
}
