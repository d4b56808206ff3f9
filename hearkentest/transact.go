package hearkentest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/checkpoint"
)

// A transaction here is checked and stored under one hold of the broker's lock, so an
// aborted one leaves nothing in a log.

var (
	errFenced       = errors.New("hearkentest: the transaction is for a partition that has gone")
	errWriteRefused = errors.New("hearkentest: the broker refused a record of the transaction")
)

var _ driver.Transactor = (*consumer)(nil)

// Transact implements [driver.Producer].
func (p *producer) Transact(ctx context.Context, records []driver.Outgoing) error {
	b := p.broker
	b.lock()
	defer b.mu.Unlock()
	taken, errs := p.admitAll(ctx, asWrites(records))
	if errs != nil {
		return fmt.Errorf("aborted: %w", cmp.Or(errs...))
	}
	taken.store()
	b.changed.Broadcast()
	return nil
}

// Covers implements [driver.Transactor].
func (*consumer) Covers(p driver.Progress) int64 {
	return checkpoint.Covers(p, checkpoint.DefaultLimit)
}

// Transact implements [driver.Transactor].
func (c *consumer) Transact(ctx context.Context, writes []driver.Write, commits []driver.Commit) (refused []error, err error) {
	c.broker.update(func() {
		if refused, err = c.transact(ctx, writes, commits); err != nil {
			for _, cur := range c.cursors {
				cur.aborted = true
			}
		}
	})
	return refused, err
}

func (c *consumer) transact(ctx context.Context, writes []driver.Write, commits []driver.Commit) (refused []error, err error) {
	if err := cmp.Or(c.check(ctx), c.broker.commitErr); err != nil {
		return nil, err
	}
	kept := map[*partitionLog]driver.Progress{}
	for _, commit := range commits {
		cur := c.cursorOf(commit.Assignment)
		if cur == nil {
			return nil, errFenced
		}
		if kept[cur.claim.log], err = cur.claim.log.keep(commit.Progress); err != nil {
			return nil, err
		}
	}

	taken, errs := c.admitAll(ctx, writes)
	if errs != nil {
		return sortOut(errs)
	}
	taken.store()
	for log, progress := range kept {
		log.commits[c.sub.Group] = progress
	}
	return nil, nil
}

// sortOut leaves in errs only those of writes that are themselves at fault. err is never
// [driver.ErrRefused], which would end the listener.
func sortOut(errs []error) (refused []error, err error) {
	for i, cause := range errs {
		if !errors.Is(cause, driver.ErrRefused) {
			err, errs[i] = cmp.Or(err, cause), nil
		}
	}
	return errs, cmp.Or(err, errWriteRefused)
}
