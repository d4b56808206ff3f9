package engine

import (
	"fmt"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// A breaker tells an outage from poison. While it is open, only probes run.
type breaker struct {
	after int // records in a row that open it; zero: never
	run   int

	open     bool
	cause    error
	probes   int // made since it opened
	probeDue bool
	alarm    *alarm
}

func (b *breaker) admits() bool     { return !b.open || b.probeDue }
func (b *breaker) wantsFresh() bool { return b.open && b.probes%2 == 1 }

// countFailure counts a record's first failure, and reports whether it opened the breaker.
func (e *Engine) countFailure(it *item, err error) bool {
	b := &e.breaker
	it.counted = true
	if b.after == 0 || b.open {
		return false
	}
	if b.run+1 >= b.after {
		for _, p := range e.parts {
			e.harvest(p) // a stream's successes end the run too
		}
	}
	if b.run++; b.run < b.after {
		return false
	}

	b.open, b.cause, b.probes = true, err, 0
	for _, p := range e.parts {
		if p.stream != nil {
			p.stream.outbox.halt()
		}
		e.flushBatch(p)
	}
	opened := driver.NewEvent(driver.BreakerOpened, fmt.Sprintf("%d records in a row failed, which looks like an outage: only probes run until one succeeds", b.run), err)
	opened.Count = int64(b.run)
	e.report(opened)
	e.scheduleProbe()
	return true
}

// noteSuccess is called when a record has succeeded.
func (e *Engine) noteSuccess() {
	e.convicted = false
	b := &e.breaker
	b.run = 0
	if b.open {
		e.cancel(b.alarm)
		*b = breaker{after: b.after}
		e.mayHaveWork = true
		e.report(driver.NewEvent(driver.BreakerClosed, "a record succeeded, so work resumes", nil))
	}
}

// openAhead puts a fresh lane from well down the backlog first in line, for every other probe.
// The waiting records may all be poison, and so may the next: what failed for the last owner comes first.
func (e *Engine) openAhead(p *partition) {
	const lanes = 256
	for fresh := 0; fresh < lanes && e.canOpen(p); {
		if it := e.open(p); it != nil && it.lane.cursor == it && it.lane.queued {
			fresh++
		}
	}
}

// markProbe makes a job that is about to run the breaker's probe, if that is open.
func (e *Engine) markProbe(j *job) {
	if e.breaker.open {
		j.probe, e.breaker.probeDue = true, false
	}
}

// endProbe schedules the probe after one that failed with err, or was not tried.
func (e *Engine) endProbe(err error) {
	b := &e.breaker
	switch {
	case !b.open:
	case err == nil || fault.Has(fault.Permanent, err):
		b.probeDue, e.mayHaveWork = true, true // it said nothing about the outage
	default:
		b.probes++
		e.scheduleProbe()
	}
}

func (e *Engine) scheduleProbe() {
	b := &e.breaker
	probe := b.probes + 1
	e.later(func() { // Probe is the user's code
		var wait time.Duration
		err := fault.Guard(func() error { wait = e.Policy.Probe(probe); return nil })
		e.Lock()
		defer e.Unlock()
		if err != nil {
			e.fail(fmt.Errorf("Breaker.Probe: %w", err))
		} else if b.open && !e.stopping() {
			e.cancel(b.alarm)
			b.alarm = e.after(wait, func() { b.probeDue, e.mayHaveWork = true, true })
		}
	})
}
