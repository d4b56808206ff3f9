package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"
)

// endure feeds a fault's records, and strikes while they flow.
func (t *trial) endure(ctx context.Context, f fault) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var feeding sync.WaitGroup
	var feedErr error
	feeding.Go(func() { feedErr = t.feeder.feed(ctx, f.end, f.span) })
	victim, err := t.aim(ctx, f)
	if victim != nil {
		t.journal.note(event(f.name), victim.id)
		t.struck[f.kind]++
		err = t.strike(ctx, f, victim)
	}
	if err != nil {
		cancel()
	}
	feeding.Wait()
	return cmp.Or(err, feedErr, t.follower.catchUp(t.tally.take))
}

// aim waits for a worker that is inside a call. It returns nil if the fault's records end first.
func (t *trial) aim(ctx context.Context, f fault) (victim *worker, err error) {
	if err := sleep(ctx, f.delay); err != nil {
		return nil, err
	}
	start := time.Now()
	err = t.await(ctx, func() bool {
		busy := slices.DeleteFunc(t.crew.members(), func(w *worker) bool { return t.tally.running[w.id] == 0 })
		if len(busy) > 0 {
			victim = busy[f.pick%len(busy)]
		}
		return victim != nil || t.tally.ended == f.end || time.Since(start) > patience
	})
	if err == nil && victim == nil && t.tally.ended < f.end {
		err = fmt.Errorf("no handler was called for %v, with %d records waiting", patience, t.tally.published-t.tally.ended)
	}
	return victim, err
}

// strike returns when the crew and the broker are whole again, though not yet caught up.
func (t *trial) strike(ctx context.Context, f fault, victim *worker) error {
	switch f.kind {
	case kill:
		t.crew.kill(victim)
		return t.hire(ctx)
	case freeze:
		return errors.Join(victim.signal(syscall.SIGSTOP), sleep(ctx, f.span), victim.signal(syscall.SIGCONT))
	case cut:
		return t.sever(ctx, victim)
	case restart:
		return t.server.restart(ctx, f.pick)
	default:
		return t.roll(ctx)
	}
}

// sever has a worker cut its connections, and waits for its word that some broke.
func (t *trial) sever(ctx context.Context, victim *worker) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("worker %d had no connection to cut for %v", victim.id, patience))
	defer cancel()
	before := t.tally.cuts
	if err := victim.signal(cutSignal); err != nil {
		return err
	}
	return t.await(ctx, func() bool { return t.tally.cuts > before })
}

// roll replaces each worker, as a rolling deploy does: the old one stops once the new one runs.
func (t *trial) roll(ctx context.Context) error {
	for _, old := range t.crew.members() {
		if err := t.hire(ctx); err != nil {
			return err
		}
		if err := t.crew.retire(ctx, old); err != nil {
			return err
		}
	}
	return nil
}
