package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// buffer bounds what the engine holds (I12). Fetching stops while the whole buffer
// is full, and a partition is paused while it holds its share.
type buffer struct {
	load    Load
	share   Load
	excess  Load         // open items beyond their partition's share, which has shrunk since
	crowded []*partition // have reached their share, and are not yet paused
	room    sync.Cond    // wakes intake

	// rewinds are for intake to make before its next fetch. Until it has, what arrives
	// for those assignments is from the old position.
	rewinds        map[*driver.Assignment]int64
	interruptFetch context.CancelFunc
}

const (
	// A pause may cost the driver a fetch that it already has, so a partition that
	// is merely busy gets a moment to make room first.
	pauseDelay = 20 * time.Millisecond

	// evictDelay is how long a partition may starve behind a full buffer.
	evictDelay = 250 * time.Millisecond
)

func (e *Engine) full() bool { return e.load.minus(e.excess).reaches(e.Buffer) }

// countExcess keeps what cannot be evicted from starving the other partitions. Until
// those items finish, the buffer is that much larger.
func (e *Engine) countExcess() {
	e.excess = Load{}
	for _, p := range e.parts {
		over := p.open.minus(e.share)
		e.excess = e.excess.plus(Load{max(over.Records, 0), max(over.Bytes, 0)})
	}
}

func (e *Engine) fetchLoop() {
	var segments []*segment
	var ctx context.Context
	for e.awaitRoom() {
		if ctx == nil || ctx.Err() != nil {
			ctx, e.interruptFetch = context.WithCancel(e.live)
		}
		if rewinds := e.rewinds; len(rewinds) > 0 {
			e.rewinds = map[*driver.Assignment]int64{}
			e.unlocked(func() { e.consumer.Rewind(rewinds) })
			continue
		}

		var fetched []driver.Fetched
		var err error
		e.unlocked(func() {
			fetched, err = e.consumer.Fetch(ctx)
			for i := range fetched {
				segments = append(segments, e.newSegment(&fetched[i]))
			}
		})
		for i := range fetched {
			e.accept(&fetched[i], segments[i])
		}
		clear(segments)
		segments = segments[:0]
		if err != nil && !e.stopping() && (ctx.Err() == nil || !errors.Is(err, ctx.Err())) {
			e.fail(err)
		}
	}
}

// newSegment prepares a run for the backlog, without the lock. It returns nil for
// a fetch with no records.
func (e *Engine) newSegment(f *driver.Fetched) *segment {
	if f.Records == nil || f.Records.Len() == 0 {
		return nil
	}
	n := f.Records.Len()
	seg := &segment{records: f.Records, end: n, bytes: f.Bytes + n*RecordOverhead}
	if e.Key == nil && e.Filter == nil && f.Histories == nil {
		return seg
	}

	seg.notes = make([]note, n)
	var rec driver.Record
	for i := range seg.notes {
		f.Records.Read(i, &rec)
		seg.notes[i] = e.noteOf(&rec, f.Records.Offset(i))
		if f.Histories != nil {
			n := &seg.notes[i]
			if n.history = &f.Histories[i]; n.filtered && n.history.Receipt != nil {
				n.lane, n.filtered, n.doom = e.laneOf(nil, f.Records.Offset(i)), false, errFiltered
			}
		}
	}
	return seg
}

// errFiltered takes a rejected record through its lane, for it has a receipt to write.
var errFiltered = fault.With(fault.Permanent, errors.New("filtered"))

func (e *Engine) noteOf(rec *driver.Record, offset int64) note {
	if e.Filter != nil {
		wanted := false
		if err := fault.Guard(func() error { wanted = e.Filter(rec); return nil }); err != nil {
			return note{lane: e.laneOf(nil, offset), doom: fault.With(fault.Permanent, fmt.Errorf("Listener.Filter: %w", err))}
		}
		if !wanted {
			return note{filtered: true}
		}
	}
	key, err := e.keyOf(rec)
	return note{lane: e.laneOf(key, offset), doom: err}
}

// keyOf returns the key that orders a record. It is called without the lock.
func (e *Engine) keyOf(rec *driver.Record) (key []byte, err error) {
	if e.Key == nil {
		return rec.Key, nil
	}
	if err := fault.Guard(func() error { key = e.Key(rec); return nil }); err != nil {
		return nil, fault.With(fault.BadKey, fmt.Errorf("Listener.Key: %w", err))
	}
	return key, nil
}

func (e *Engine) accept(f *driver.Fetched, seg *segment) {
	p := e.parts[f.Assignment]
	if _, stale := e.rewinds[f.Assignment]; p == nil || stale {
		return
	}
	moved := f.Next > p.backlog.next
	p.backlog.next = max(p.backlog.next, f.Next)
	if f.End >= 0 {
		p.end = f.End
	}
	if seg == nil {
		if moved {
			e.touch(p)
		}
		return
	}
	e.noteActivity()
	seg.age = e.epoch
	p.backlog.push(seg)
	e.load = e.load.plus(seg.load())
	if p.dormant {
		p.dormant = false
		e.reshare()
	}
	if _, holds := e.consumer.(driver.Holder); holds && p.held { // it was on its way at the pause
		e.cutBack(p, Load{})
		return
	}
	e.noteCrowding(p)
	e.noteArrival(p)
	e.suspectRecords(p, f)
	e.offer(p)
	e.tend()
}

func (e *Engine) noteCrowding(p *partition) {
	if !p.paused && !p.crowded && p.load().reaches(e.share) {
		p.crowded = true
		e.crowded = append(e.crowded, p)
	}
}

// free gives back room that the partition has already subtracted from its own load.
func (e *Engine) free(p *partition, freed Load) {
	wasFull := e.full()
	e.load = e.load.minus(freed)
	if wasFull && !e.full() || p.crowded && !p.load().reaches(e.share) {
		e.room.Broadcast()
	}
	e.resumeIfHungry(p)
}

// resumeIfHungry resumes a partition that is down to half its share, or has room
// and nothing left to start: the rest may be waiting behind one key for ever.
func (e *Engine) resumeIfHungry(p *partition) {
	if p.paused && !p.closed && (!p.load().reaches(e.share.over(2)) || e.starving(p)) {
		p.paused, p.keyReported = false, false
		e.steerFetching(p)
	}
}

func (e *Engine) starving(p *partition) bool {
	return p.backlog.empty() && !p.load().reaches(e.share)
}

// reshare divides the buffer among the partitions in use, and works out each one's pause
// anew (I4).
func (e *Engine) reshare() {
	sharers := 0
	for _, p := range e.parts {
		if !p.dormant {
			sharers++
		}
	}
	e.share = e.Buffer.over(max(sharers, 1))
	for _, p := range e.parts {
		e.resumeIfHungry(p)
		e.noteCrowding(p)
		e.offer(p)
	}
	e.room.Broadcast()
}

// awaitRoom waits until another fetch fits, and reports whether to make it.
func (e *Engine) awaitRoom() bool {
	if e.excess != (Load{}) {
		e.countExcess()
	}
	for e.full() && !e.stopping() {
		for _, p := range e.parts {
			e.flushBatch(p)
		}
		if !e.await(&e.room, time.Now().Add(evictDelay), func() bool { return !e.full() || e.stopping() }) {
			e.evict()
		}
	}

	e.await(&e.room, time.Now().Add(pauseDelay), func() bool {
		e.crowded = slices.DeleteFunc(e.crowded, func(p *partition) bool {
			p.crowded = !p.closed && p.load().reaches(e.share)
			return !p.crowded
		})
		return len(e.crowded) == 0 || e.stopping()
	})
	for _, p := range e.crowded {
		p.crowded, p.paused = false, true
		e.steerFetching(p)
		e.flushBatch(p)
	}
	e.crowded = nil
	return !e.stopping()
}

// evict cuts partitions back to their share when their excess keeps another from
// being fetched at all. What is dropped has never run, and is fetched again.
func (e *Engine) evict() {
	starving := false
	for _, p := range e.parts {
		starving = starving || !p.draining && !p.held && e.starving(p)
	}
	if !starving {
		return
	}

	e.countExcess()
	for _, p := range e.parts {
		if !p.load().reaches(e.share) {
			continue
		}
		if e.cutBack(p, e.share.minus(p.open)) && !p.backlog.empty() {
			p.paused = true // it may now be just below its share, and would be fetched straight back
			e.steerFetching(p)
			e.resumeIfHungry(p)
		}
	}
}

// cutBack drops the end of a partition's backlog, to be fetched again, and reports whether
// there was any to drop.
func (e *Engine) cutBack(p *partition, keep Load) bool {
	e.haltStream(p)
	atLeast := 0
	if p.stream != nil || p.open.Records == 0 && !p.held { // it is running, or else could never run
		atLeast = 1
	}
	dropped := p.backlog.trim(keep, atLeast)
	if dropped.Records == 0 {
		return false
	}
	e.rewinds[p.Assignment] = p.backlog.next
	e.free(p, dropped)
	e.tend()
	return true
}
