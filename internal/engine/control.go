package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// Pauses are the user's. They outlast assignments (I4), and runs.
type Pauses struct {
	Version    int // rises with each change
	All        bool
	Partitions map[driver.Partition]bool // exceptions to All
}

func (ps Pauses) hold(p *partition) bool { return ps.All != ps.Partitions[p.id()] }

// SetPauses replaces the user's pauses. It takes the lock, and keeps the map.
func (e *Engine) SetPauses(pauses Pauses) {
	e.Lock()
	defer e.Unlock()
	if pauses.Version < e.Pauses.Version {
		return
	}
	e.Pauses = pauses
	for _, p := range e.parts {
		e.applyPause(p)
	}
}

func (e *Engine) applyPause(p *partition) {
	held := e.Pauses.hold(p)
	if held == p.held {
		return
	}
	if p.held = held; held {
		e.haltStream(p)
		e.flushBatch(p) // which dissolves it
		e.report(p.event(driver.Paused, p.backlog.offset(), "partition paused"))
	} else {
		e.offer(p)
		e.report(p.event(driver.Resumed, p.backlog.offset(), "partition resumed"))
	}
	e.steerFetching(p)

	if holder, ok := e.consumer.(driver.Holder); ok {
		if holder.Hold(p.Assignment, held); held {
			e.cutBack(p, Load{})
			e.interruptFetch()
		}
	}
}

// steerFetching pauses the partition at the driver while it has any reason to be paused.
func (e *Engine) steerFetching(p *partition) {
	switch pause := p.held || p.paused; {
	case pause == p.unfetched:
	case pause:
		p.unfetched = true
		e.consumer.Pause(p.Assignment)
	default:
		p.unfetched = false
		e.consumer.Resume(p.Assignment)
	}
}

// ErrNotRunning is the error of a call that needs a running listener.
var ErrNotRunning = errors.New("the listener is not running")

// Seek moves partitions, or with none given all that hold the listener's own topics. No
// record from an old position starts once it returns. It is called without the lock.
func (e *Engine) Seek(ctx context.Context, to driver.Position, ids []driver.Partition) error {
	e.Lock()
	defer e.Unlock()
	if !e.started || e.stopping() {
		return ErrNotRunning
	}
	seeker, ok := e.consumer.(driver.Seeker)
	if !ok {
		return fmt.Errorf("this broker keeps no log to seek in: %w", errors.ErrUnsupported)
	}
	assignments, err := e.assignmentsOf(ids)
	if err != nil {
		return err
	}
	var offsets []int64
	if e.unlocked(func() { offsets, err = seeker.Locate(ctx, assignments, to) }); err != nil {
		return err
	}

	parts := e.partitionsOf(assignments)
	if len(parts) < len(assignments) || e.stopping() {
		return errors.New("the assignment changed meanwhile, so nothing was moved: try again")
	}
	for i, p := range parts {
		p.seekTo, p.draining = &offsets[i], true
		e.haltStream(p)
		e.flushBatch(p)
	}
	// The caller may be a handler, which the drain would wait for.
	e.spawn(func() { e.drain(parts, time.Now().Add(e.Grace), false) })
	return nil
}

func (e *Engine) assignmentsOf(ids []driver.Partition) ([]*driver.Assignment, error) {
	var assignments []*driver.Assignment
	for a, p := range e.parts {
		if slices.Contains(ids, p.id()) || len(ids) == 0 && !a.Internal {
			assignments = append(assignments, a)
		}
	}
	for _, id := range ids {
		if home := e.slots[id]; home == nil || home.owner.closed {
			return nil, fmt.Errorf("%s partition %d is not assigned to this member", id.Topic, id.ID)
		}
	}
	return assignments, nil
}

// reopen starts a partition that a seek has drained anew, at its new position.
func (e *Engine) reopen(old *partition) {
	p := e.adopt(old.Assignment, driver.At(*old.seekTo))
	p.newcomer = old.newcomer // it is the same assignment
	p.stored, p.unfetched, p.held, p.end = old.stored, old.unfetched, old.held, old.end
	p.callbacks, p.draining = old.callbacks, old.revoking
	e.report(p.event(driver.Seeked, *old.seekTo, "position moved by Seek"))
	if p.called = old.called; !p.called {
		p.ownMarker = old.ownMarker
		e.inheritMarker(p) // nothing has run, so the last owner's death still counts
	} else {
		e.startMarker(p)
	}
	e.applyPause(p)
	e.steerFetching(p)
	e.touch(p)
	e.commitSoon()

	e.rewinds[p.Assignment] = *old.seekTo
	e.interruptFetch()
	e.reshare()
}
