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

// Assign implements [driver.Sink].
func (e *Engine) Assign(assignments []*driver.Assignment) {
	e.Lock()
	defer e.Unlock()
	if e.stopping() {
		return
	}
	for _, a := range assignments {
		id := slotID{a.Topic, a.Partition}
		if e.slots[id] == nil {
			e.slots[id] = &slot{lanes: newLanes(&e.spareLanes)}
		}
		if old := e.slots[id].owner; old != nil && !old.closed {
			e.close(old) // its transaction has failed, and the driver was quicker to act on that
		}
		p := &partition{Assignment: a, slot: e.slots[id], stored: a.Stored, newcomer: e.transacting}
		p.ctx, p.interrupt = context.WithCancel(e.base)
		p.backlog.next = a.Stored.Offset
		p.window.inherited = a.Stored

		e.report(p.event(driver.Assigned, a.Stored.Offset, "partition assigned"))
		e.inheritMarker(p)
		p.slot.owner = p
		e.parts[a] = p
		p.dirty = true // the driver may have chosen the start, such as the log's end, just now
	}
	e.commitSoon()
	e.reshare()
	if !e.started {
		e.started = true
		e.report(driver.NewEvent(driver.Started, "started", nil))
	}
}

// Revoke implements [driver.Sink].
func (e *Engine) Revoke(assignments []*driver.Assignment) {
	e.Lock()
	defer e.Unlock()
	e.drain(e.partitionsOf(assignments), time.Now().Add(e.Grace))
}

// Lose implements [driver.Sink].
func (e *Engine) Lose(assignments []*driver.Assignment) {
	e.Lock()
	defer e.Unlock()
	for _, p := range e.partitionsOf(assignments) {
		e.report(p.event(driver.Lost, p.stored.Offset, "partition lost: what was not committed will be read again"))
		e.close(p)
	}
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
	if p.draining || e.breaker.open && !e.breaker.probeDue {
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
// closes them. It waits for no back-off (I5), and reports whether a call overran.
func (e *Engine) drain(parts []*partition, graceEnd time.Time) (overran bool) {
	if len(parts) == 0 {
		return false
	}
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

	for _, p := range parts {
		p.leaving = true
	}
	round := e.commitSoon()
	if !e.await(&e.changed, farewell(graceEnd), func() bool { return e.committed(round) && !slices.ContainsFunc(parts, isBehind) }) {
		e.report(driver.NewEvent(driver.CommitFailed, "gave up on the last commit: some finished records will be read again", e.commitErr))
	}

	for _, p := range parts {
		if !p.closed {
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
