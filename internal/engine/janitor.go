package engine

import (
	"bytes"
	"fmt"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// janitor does what would cost too much for each record: it times calls, shares out scarce
// workers, dismisses spare ones, and copies records that wait long. It runs only while there is
// something to look at.
type janitor struct {
	tending bool
	ticks   int
	sweeper
}

const (
	tickInterval  = 100 * time.Millisecond
	ticksPerSweep = 5

	// stuckAfter is how long a call with no Timeout runs before it is reported.
	stuckAfter = 5 * time.Minute
)

// A watch times one attempt, by seeing its sequence number stand still.
type watch struct {
	sequence uint64
	since    time.Time
	reported bool
}

func (e *Engine) tend() {
	e.pinning = true
	if !e.tending {
		e.tending = true
		e.after(tickInterval, e.tick)
	}
}

func (e *Engine) tick() {
	now := time.Now()
	scarce := e.running >= e.workerLimit() && e.ready.len() > 0 || e.yieldsProcess()
	for _, p := range e.parts {
		if scarce {
			e.haltStream(p)
		}
		e.harvest(p)
		e.reviewSuspicion(p, now)
	}
	e.releaseProcess()
	for _, c := range e.workers {
		if c.job.running && !e.noting {
			e.timeCall(c, now)
		}
	}
	if e.ticks++; e.ticks%ticksPerSweep == 0 {
		e.sweep(now)
		e.dismissSpares()
	}

	if e.tending = e.running > 0 || len(e.idle) > 1 || e.pinning || e.watched > 0; e.tending {
		e.after(tickInterval, e.tick)
	}
}

func (e *Engine) timeCall(c *Call, now time.Time) {
	w := &c.watch
	if sequence := c.outbox.sequence(); w.since.IsZero() || w.sequence != sequence {
		*w = watch{sequence: sequence, since: now}
	}
	limit := stuckAfter
	if e.Timeout > 0 {
		limit = e.Timeout + lastCall
	}
	if w.reported || now.Sub(w.since) < limit {
		return
	}

	w.reported = true
	p := c.job.claims[0].part
	offset := p.backlog.offset()
	if len(c.job.items) > 0 {
		p, offset = c.job.items[0].part, c.job.items[0].offset
	}
	if c.awaitsAck.Load() {
		e.report(p.event(driver.AckForgotten, offset, fmt.Sprintf("Ack.Done has not been called for %v; set Timeout to fail such attempts", limit)))
	} else {
		e.report(p.event(driver.HandlerStuck, offset, fmt.Sprintf("a handler has been running for over %v, and holds its lane", limit)))
	}
}

// reportBlockingKey names the key whose records fill a partition's share.
func (e *Engine) reportBlockingKey(p *partition) {
	if !p.open.reaches(e.share) {
		p.keyReported = false
	}
	if e.Order != ByKey || p.keyReported || !p.open.reaches(e.share) {
		return
	}
	for _, l := range p.slot.byKey {
		if l.length < 2 || l.length*2 <= p.open.Records {
			continue
		}
		p.keyReported = true
		rec := l.head.rec
		blocking := p.event(driver.KeyBlocking, l.head.offset, "one key's records fill the partition's share of Buffer, so the partition waits for that key")
		blocking.Count = int64(l.length)
		e.later(func() {
			key, _ := e.keyOf(&rec)
			blocking.Key = bytes.Clone(key)
			e.Report(blocking)
		})
	}
}
