package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// committer stores progress, on a goroutine of its own. Commits are numbered in
// rounds: a round stores all that was true when it began.
type committer struct {
	commitWake  sync.Cond
	commitDue   bool
	commitAlarm *alarm
	echoAlarm   *alarm
	commitErr   error // of the last round

	roundsBegun, roundStored int
	inFlight                 []*partition
	abortInFlight            context.CancelFunc
	transaction              []driver.Write // scratch space
	transacting              bool
	budget                   budget

	parked []parkedLane // wait for their finished items to be stored
}

type parkedLane struct {
	claim
	round int // that stores its items; zero while they are unsettled
}

// touch notes that the partition has progress to store.
func (e *Engine) touch(p *partition) {
	p.dirty = true
	e.scheduleCommit()
	if len(e.parked) > 0 {
		e.commitSoon()
	}
}

// scheduleCommit makes sure that a round begins within the commit interval.
func (e *Engine) scheduleCommit() {
	if e.commitAlarm != nil || e.commitDue {
		return
	}
	every := e.CommitEvery
	if e.traits.AckEvery > 0 {
		every = min(every, e.traits.AckEvery)
	}
	if e.watched > 0 {
		every = min(every, watchInterval)
	}
	e.commitAlarm = e.after(every, func() { e.commitSoon() })
}

// commitSoon asks for a round at once, and returns its number.
func (e *Engine) commitSoon() int {
	e.commitDue = true
	e.commitWake.Signal()
	return e.roundsBegun + 1
}

func (e *Engine) committed(round int) bool { return e.roundStored >= round }

// abortCommit cancels a commit in flight that covers a partition which has gone, so
// that it cannot land on top of the next owner's (I3).
func (e *Engine) abortCommit(p *partition) {
	if slices.Contains(e.inFlight, p) {
		e.abortInFlight()
	}
}

func (e *Engine) commitLoop() {
	failures := 0
	for e.base.Err() == nil {
		if !e.commitDue {
			e.commitWake.Wait()
			continue
		}
		if e.commitErr = e.commitRound(); e.commitErr == nil {
			failures = 0
			continue
		}

		e.report(driver.NewEvent(driver.CommitFailed, "a commit failed", e.commitErr))
		if errors.Is(e.commitErr, driver.ErrRefused) {
			e.fail(fmt.Errorf("commit: %w", e.commitErr))
		}
		failures++
		leaving := e.leavingCount()
		e.await(&e.commitWake, time.Now().Add(brokerBackoff(failures)), func() bool {
			return e.base.Err() != nil || e.leavingCount() > leaving // a last commit does not wait (I5)
		})
		e.commitDue = true
	}
}

func (e *Engine) leavingCount() (n int) {
	for _, p := range e.parts {
		if p.leaving {
			n++
		}
	}
	return n
}

// A round is one commit.
type round struct {
	number  int
	parts   []*partition
	commits []driver.Commit // one for each of parts

	// Under ExactlyOnce:
	members []member
	bytes   int          // of their writes
	sharers int          // partitions that have yet to take their part of the budget
	behind  []*partition // those whose part was too small
}

func (e *Engine) commitRound() error {
	r := e.beginRound()
	if len(r.commits) > 0 {
		ctx, cancel := context.WithTimeout(e.base, brokerTimeout)
		defer cancel()
		e.inFlight, e.abortInFlight = r.parts, cancel
		var err error
		if len(r.members) > 0 {
			err = e.transact(ctx, r)
		} else {
			e.unlocked(func() { err = e.consumer.Commit(ctx, r.commits) })
		}
		e.inFlight = nil

		if err != nil {
			for _, p := range r.parts {
				p.dirty = true
			}
			// A driver may take partitions away because a transaction failed, which is no excuse for it.
			excused := errors.Is(ctx.Err(), context.Canceled) && (len(r.members) == 0 || errors.Is(err, context.Canceled))
			if excused && !errors.Is(err, driver.ErrRefused) {
				e.commitDue = true // for the partitions that remain
				return nil
			}
			return err
		}
	}

	e.roundStored = r.number
	for i, p := range r.parts {
		if !p.closed {
			if p.stored.Offset != r.commits[i].Offset {
				e.planEcho(p)
			}
			p.stored = r.commits[i].Progress
		}
	}
	e.followUp(r)
	e.noteStoredRound()
	e.unpark()
	e.changed.Broadcast()
	return nil
}

// beginRound returns a round of what has changed since the last.
func (e *Engine) beginRound() *round {
	streaming := false
	for _, p := range e.parts {
		e.harvest(p)
		streaming = streaming || p.stream != nil
	}
	e.roundsBegun++
	e.cancel(e.commitAlarm)
	e.commitAlarm, e.commitDue = nil, false
	if streaming {
		e.scheduleCommit()
	}
	for i := range e.parked {
		if parked := &e.parked[i]; parked.round == 0 && parked.lane.head == parked.lane.cursor {
			parked.round = e.roundsBegun
		}
	}

	r := &round{number: e.roundsBegun}
	for _, p := range e.roundOrder(r) {
		if !p.dirty && e.marker(p, p.stored.Offset) == p.stored.Marker {
			continue
		}
		p.dirty = p.frozen()
		var progress driver.Progress
		switch {
		case p.frozen():
			progress, p.behind = p.stored, false
		case e.ExactlyOnce:
			progress = e.enlist(p, r)
		default:
			progress = p.window.progress(p.backlog.offset(), nil)
		}
		progress.Marker = e.marker(p, progress.Offset)
		r.parts, r.commits = append(r.parts, p), append(r.commits, driver.Commit{Assignment: p.Assignment, Progress: progress})
	}
	return r
}

// releaseWhenStored releases a lane, under CommitEachRecord only once all that it has
// finished is confirmed and committed.
func (e *Engine) releaseWhenStored(l *lane) {
	if !e.CommitEachRecord {
		e.release(l)
		return
	}
	l.alarm = nil
	e.parked = append(e.parked, parkedLane{claim: claim{l, l.home.owner}})
	e.commitSoon()
}

func (e *Engine) unpark() {
	e.parked = slices.DeleteFunc(e.parked, func(parked parkedLane) bool {
		stored := parked.round > 0 && e.committed(parked.round) && !isBehind(parked.part)
		if stored && !parked.part.closed {
			e.release(parked.lane)
		}
		return stored || parked.part.closed
	})
}
