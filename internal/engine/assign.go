package engine

import (
	"context"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// lastCall is how long a handler gets to return once its context has ended.
const lastCall = time.Second

// farewell is the deadline of a last request to the broker. It keeps within the
// grace period where that leaves a fair chance, and does not wait it out for a
// broker that is down.
func farewell(graceEnd time.Time) time.Time {
	return time.Now().Add(min(max(time.Until(graceEnd), time.Second), 4*time.Second))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Assign implements [driver.Sink].
func (e *Engine) Assign(assignments []*driver.Assignment) {
	e.Lock()
	defer e.Unlock()
	if e.stopping() {
		return
	}
	var parts []*partition
	for _, a := range assignments {
		var last *partition
		if home := e.slots[driver.Partition{Topic: a.Topic, ID: a.Partition}]; home != nil {
			last = home.owner
		}
		if last != nil && !last.closed {
			e.drop([]*partition{last}) // its transaction has failed, and the driver was quicker to act on that
		}
		p := e.adopt(a, a.Stored)
		p.dirty = true // the driver may have chosen the start, such as the log's end, just now
		e.report(p.event(driver.Assigned, a.Stored.Offset, "partition assigned"))
		p.ownMarker = last != nil && last.stored.Marker == a.Stored.Marker
		e.inheritMarker(p)
		e.applyPause(p)
		parts = append(parts, p)
	}
	e.greet(parts)
	e.commitSoon()
	e.reshare()
	if !e.started {
		e.started = true
		e.noteActivity()
		e.report(driver.NewEvent(driver.Started, "started", nil))
	}
}

// adopt makes the state for reading an assignment from the progress given.
func (e *Engine) adopt(a *driver.Assignment, from driver.Progress) *partition {
	p := &partition{Assignment: a, stored: from, start: from.Offset, end: -1, dormant: a.Internal, newcomer: e.transacting}
	if e.slots[p.id()] == nil {
		e.slots[p.id()] = &slot{lanes: newLanes(&e.spareLanes)}
	}
	p.slot = e.slots[p.id()]
	p.ctx, p.interrupt = context.WithCancel(e.base)
	p.backlog.next, p.window.inherited = from.Offset, from
	p.slot.owner, e.parts[a] = p, p
	return p
}

// Revoke implements [driver.Sink].
func (e *Engine) Revoke(assignments []*driver.Assignment) {
	e.Lock()
	defer e.Unlock()
	e.giveUpAll(assignments, time.Now().Add(e.Grace))
}

// giveUpAll drains assignments for good, and reports whether a call overran. One that was
// being moved by a seek is reopened by its drain, and so takes another.
func (e *Engine) giveUpAll(assignments []*driver.Assignment, graceEnd time.Time) (overran bool) {
	for _, p := range e.partitionsOf(assignments) {
		p.endGreeting()
	}
	for parts := e.partitionsOf(assignments); len(parts) > 0; parts = e.partitionsOf(assignments) {
		overran = e.drain(parts, graceEnd, true) || overran
	}
	return overran
}

// Lose implements [driver.Sink].
func (e *Engine) Lose(assignments []*driver.Assignment) {
	e.Lock()
	defer e.Unlock()
	parts := e.partitionsOf(assignments)
	for _, p := range parts {
		e.report(p.event(driver.Lost, p.stored.Offset, "partition lost: what was not committed will be read again"))
	}
	e.drop(parts)
}

// drop closes partitions with no commit.
func (e *Engine) drop(parts []*partition) {
	for _, p := range parts {
		if p.seekTo != nil {
			e.report(p.event(driver.PositionReset, p.stored.Offset, "the partition was lost before a Seek was stored, so reading goes on from the committed offset"))
		}
		p.endGreeting()
		e.close(p)
	}
	e.takeLeave(parts, true, time.Now().Add(e.Grace))
}

// Appetite is [driver.Subscription.Appetite]. It takes the lock.
func (e *Engine) Appetite(a *driver.Assignment) int {
	e.Lock()
	defer e.Unlock()
	p := e.parts[a]
	if p == nil {
		return 0
	}
	begun, idle := p.open.Records, e.workerLimit()-e.running
	if p.stream != nil {
		begun++
	}
	if e.Order == ByPartition {
		if first := p.window.first; first != nil {
			// Records that were streamed behind an unconfirmed write cannot be settled either.
			begun = max(begun, int(p.backlog.offset()-first.offset))
		}
		if idle = min(idle, 1); !e.laneTakesMore(p) {
			idle = 0
		}
	}
	if p.draining || p.held || e.breaker.open && !e.breaker.probeDue {
		idle = 0
	}
	return min(begun+min(idle, e.share.Records)*e.batchSize(), e.share.Records)
}

func (e *Engine) partitionsOf(assignments []*driver.Assignment) []*partition {
	var parts []*partition
	for _, a := range assignments {
		if p := e.parts[a]; p != nil {
			parts = append(parts, p)
		}
	}
	return parts
}

// drain lets the partitions' running calls and healthy writes finish, commits, and
// closes them, for good or for a seek. It waits for no back-off (I5), and reports whether a call overran.
func (e *Engine) drain(parts []*partition, graceEnd time.Time, forGood bool) (overran bool) {
	for _, p := range parts {
		p.draining = true
		e.haltStream(p)
		e.flushBatch(p)
	}
	e.changed.Broadcast() // a suspect may be waiting for its note

	calling := func() bool { return slices.ContainsFunc(parts, func(p *partition) bool { return p.calls > 0 }) }
	quiet := func() bool { return !calling() && !e.flushing(parts) && !slices.ContainsFunc(parts, e.writing) }
	if !e.await(&e.changed, graceEnd, quiet) {
		for _, p := range parts {
			e.interrupt(p)
		}
		if calling() {
			e.await(&e.changed, time.Now().Add(lastCall), quiet)
		}
	}
	overran = calling()

	leaving := slices.DeleteFunc(slices.Clone(parts), func(p *partition) bool { return !forGood || p.closed || p.seekTo != nil })
	e.takeLeave(leaving, false, later(graceEnd, time.Now().Add(lastCall)))
	for _, p := range leaving {
		p.leaving = true
	}
	round := e.commitSoon()
	stored := func() bool {
		return e.committed(round) && !slices.ContainsFunc(parts, isBehind) || !slices.ContainsFunc(parts, func(p *partition) bool { return !p.closed })
	}
	if !e.await(&e.changed, farewell(graceEnd), stored) {
		e.report(driver.NewEvent(driver.CommitFailed, "gave up on the last commit: some finished records will be read again", e.commitErr))
	}

	for _, p := range parts {
		switch {
		case p.closed:
		case p.seekTo != nil:
			e.close(p)
			e.reopen(p)
		default:
			e.reportLeaving(p)
			p.slot.refusals = nil
			e.close(p)
		}
	}
	return overran
}

func (e *Engine) reportLeaving(p *partition) {
	if p.calls > 0 {
		e.report(p.event(driver.HandlerStuck, p.stored.Offset, "a handler is still running after Grace; its record will be read again"))
	}
	if done := p.stored.Horizon - p.stored.Offset - int64(len(p.stored.Pending)); done > 0 && !e.traits.NoMarker {
		left := p.event(driver.CheckpointLeft, p.stored.Offset, "records past the committed offset are done; a client other than Hearken would run them again")
		left.Count = done
		e.report(left)
	}
	e.report(p.event(driver.Revoked, p.stored.Offset, "partition released"))
}

// interrupt ends the context of every call that holds a record of the partition.
func (e *Engine) interrupt(p *partition) {
	p.interrupt()
	for _, c := range e.workers {
		if c.interrupt != nil && c.job.involves(p) {
			c.interrupt()
		}
	}
}

// close forgets a partition. Whatever still refers to it finds it closed, and does
// nothing (I3).
func (e *Engine) close(p *partition) {
	e.haltStream(p)
	e.flushBatch(p)
	e.cancel(p.dueAlarm)
	e.interrupt(p)
	p.closed, p.draining = true, true
	delete(e.parts, p.Assignment)
	delete(e.rewinds, p.Assignment)

	e.load = e.load.minus(p.load())
	for !p.backlog.empty() {
		p.backlog.segments.popFront().release()
	}
	p.backlog, p.window, p.open = backlog{}, window{}, Load{}
	p.slot.clear(func(l *lane) bool {
		e.cancel(l.alarm)
		return l.job != nil && l.job.running
	})

	e.abortCommit(p)
	e.clearSuspicion(p)
	e.reshare()
	e.changed.Broadcast()
}
