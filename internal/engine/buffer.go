package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// buffer bounds what the engine holds (I12). Fetching stops while the whole buffer
// is full, and a partition is paused while it holds its share.
type buffer struct {
	load    Load
	share   Load
	sharers int          // partitions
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
	e.sharers = 0
	for _, p := range e.parts {
		if !p.dormant {
			e.sharers++
		}
	}
	e.share = e.Buffer.over(max(e.sharers, 1))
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
