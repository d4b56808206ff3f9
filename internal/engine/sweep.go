package engine

import (
	"math"
	"time"
)

// A fetch is memory that the records of one Fetch point into. Any one of them keeps all of it,
// though the buffer counts only that record (I12).
type fetch struct {
	bytes int // that its records were charged when they came
	sweep int // the number of sweeps before it

	// As of the last sweep:
	counted int  // bytes of its records that the buffer still holds
	pinned  bool // by a long call
	seen    int  // that sweep's number
}

// overgrown stands for memory that is worth freeing at the next sweep.
func overgrown() *fetch { return &fetch{bytes: math.MaxInt / 4, sweep: -1} }

// sweeper copies the records that wait long out of their fetches.
type sweeper struct {
	sweeps  int
	pinning bool // some record may still point into a fetch

	// callsCopy is set while long calls keep much uncounted memory. Records are then copied
	// before they run, so that calls which get stuck later add nothing to it.
	callsCopy bool
}

// A fetch that seems whole may not be: the driver leaves out aborted records, and those of
// paused partitions. So it is given up at lastSweep anyway, and calls may keep few.
const lastSweep, mostPins = 10, 4

func (e *Engine) sweep(now time.Time) {
	e.sweeps++
	e.weighFetches(now)
	e.pinning = false
	wasteful := func(f *fetch) bool {
		if f == nil {
			return false
		}
		age := e.sweeps - f.sweep
		give := !f.pinned && age > 1 && (f.counted < f.bytes/4*3 || age > lastSweep)
		e.pinning = e.pinning || !give
		return give
	}
	for _, p := range e.parts {
		if !p.backlog.empty() && wasteful(p.backlog.head().from) {
			e.haltStream(p)
		}
		for i := range p.backlog.segments.len() {
			if seg := *p.backlog.segments.at(i); wasteful(seg.from) {
				seg.own()
			}
		}
		for it := p.window.first; it != nil; it = it.next {
			if it.busy {
				e.pinning = true // it may come back to wait
			} else if wasteful(it.from) {
				it.own()
			}
		}
		e.reportBlockingKey(p)
	}
}

// weighFetches works out how much of each fetch is still counted, and which a long call keeps.
func (e *Engine) weighFetches(now time.Time) {
	count := func(f *fetch, bytes int) {
		if f == nil {
			return
		}
		if f.seen != e.sweeps {
			f.seen, f.counted, f.pinned = e.sweeps, 0, false
		}
		f.counted += bytes
	}
	for _, p := range e.parts {
		for i := range p.backlog.segments.len() {
			seg := *p.backlog.segments.at(i)
			count(seg.from, seg.bytes)
		}
		for it := p.window.first; it != nil; it = it.next {
			count(it.from, it.bytes)
		}
	}

	pins, uncounted := 0, 0
	pin := func(f *fetch) {
		if count(f, 0); f != nil && !f.pinned {
			f.pinned, pins = true, pins+1
			uncounted += min(max(f.bytes-f.counted, 0), e.Buffer.Bytes)
		}
	}
	for _, c := range e.workers {
		if !c.job.running || c.watch.since.IsZero() || now.Sub(c.watch.since) < tickInterval {
			continue
		}
		pin(c.stream.from)
		for _, it := range c.job.items {
			pin(it.from)
		}
	}
	e.callsCopy = uncounted > e.Buffer.Bytes/8 || pins >= mostPins
}
