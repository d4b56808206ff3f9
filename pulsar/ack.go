package pulsar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// acksPerList keeps a request far below the broker's limit on a frame.
const acksPerList = 10_000

// Commit acknowledges the partitions side by side, so that it takes one round trip.
func (c *consumer) Commit(ctx context.Context, commits []driver.Commit) error {
	errs := make([]error, len(commits))
	var acking sync.WaitGroup
	for i, commit := range commits {
		acking.Go(func() { errs[i] = c.commit(ctx, commit) })
	}
	acking.Wait()
	return errors.Join(errs...)
}

// commit forgets messages only once the broker has confirmed, so that it can be repeated.
func (c *consumer) commit(ctx context.Context, commit driver.Commit) error {
	c.mu.Lock()
	t := c.terms[commit.Assignment]
	if t == nil {
		c.mu.Unlock()
		return nil
	}
	ids := t.ledger.done(commit.Progress)
	c.mu.Unlock()

	if err := t.link.ack(ctx, ids); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t.ledger.forget(commit.Progress)
	return nil
}

func (l *link) ack(ctx context.Context, ids []pulsar.MessageID) error {
	for list := range slices.Chunk(ids, acksPerList) {
		_, err := acquire(ctx, func() (struct{}, error) {
			l.calling.Lock()
			defer l.calling.Unlock()
			return struct{}{}, l.native.AckIDList(list)
		}, nil)
		if err != nil {
			return fmt.Errorf("pulsar: acknowledging on %s: %w", l.feed.name, ackCause(err))
		}
	}
	return nil
}

// ackCause returns why a list failed. The client's own error spells out every id.
func ackCause(err error) error {
	each, _ := errors.AsType[pulsar.AckError](err)
	for _, cause := range each {
		return cause
	}
	return err
}
