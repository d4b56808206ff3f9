package engine

import (
	"time"

	"github.com/hearken-go/hearken/driver"
)

// Where a partition has many lanes, a handler that takes a microsecond costs less than giving
// each record to a worker. While calls are that quick, a worker streams through the records
// that have no lane waiting. If one turns out slow, it is left with that record alone, and the
// other workers take the rest.
type sprinter struct {
	quick bool // the last window of calls was

	timedCalls int // of the window that is filling
	timedTotal time.Duration

	stallAlarm *alarm
	scanned    driver.Record
}

const (
	speedWindow = 1024 // calls

	// quickCall is the mean at which one stream keeps up with any number of workers. Each
	// further partition adds a stream.
	quickCall, mostStreams = time.Microsecond, 16

	longestSprint = 256 // records
	stallAfter    = time.Millisecond
)

func (e *Engine) maySprint() bool { return e.Order != ByPartition && e.Shape.Batch == nil }

// noteSpeed takes the time that so many calls have needed.
func (e *Engine) noteSpeed(calls int, took time.Duration) {
	s := &e.sprinter
	if s.timedCalls, s.timedTotal = s.timedCalls+calls, s.timedTotal+took; s.timedCalls >= speedWindow {
		s.quick = s.timedTotal <= time.Duration(s.timedCalls*min(e.sharers, mostStreams))*quickCall
		s.timedCalls, s.timedTotal = 0, 0
	}
}

// sprintLength returns how many of the backlog's first n records a stream may run: none of their
// lanes exists, and none can come to while the stream has the backlog.
func (e *Engine) sprintLength(p *partition, seg *segment, n int) int {
	if !e.quick || p.slot.ready.len() > 0 {
		return 0
	}
	if len(p.slot.byKey) == 0 {
		return n
	}
	defer func() { e.scanned = driver.Record{} }()
	for i := range n {
		if p.slot.byKey[e.laneAt(seg, seg.at+i)] != nil {
			return i
		}
	}
	return n
}

func (e *Engine) laneAt(seg *segment, i int) laneKey {
	if seg.notes != nil {
		return seg.notes[i].lane
	}
	seg.records.Read(i, &e.scanned)
	return e.laneOf(e.scanned.Key, seg.records.Offset(i))
}

// watchSprints detaches the streams that stand still.
func (e *Engine) watchSprints() {
	if e.stallAlarm != nil {
		return
	}
	e.stallAlarm = e.after(stallAfter, func() {
		e.stallAlarm = nil
		for _, p := range e.parts {
			c := p.stream
			if c == nil {
				continue
			}
			if next := c.outbox.sequence() + 1; c.stream.watched != next {
				c.stream.watched = next
				e.watchSprints()
				continue
			}
			e.haltStream(p)
			e.quick, e.timedCalls, e.timedTotal = false, 0, 0
		}
	})
}

// detach frees the backlog of a stream that is halted, and has its job hold only the lane of
// the record that it is on.
func (e *Engine) detach(c *Call) {
	p, j := c.stream.part, c.job
	p.stream = nil
	e.openCurrent(c)
	p.slot.release(j.claims[0].lane)
	j.claims = j.claims[:0]
	j.hold(p.slot.claim(), p) // a new lane is first in line
	e.offer(p)
}
