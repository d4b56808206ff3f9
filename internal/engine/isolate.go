package engine

import (
	"fmt"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// accuse takes note of a record that was running at some deaths. If they are too few to
// convict it, the control period begins.
func (e *Engine) accuse(p *partition, offset int64, deaths int) {
	if deaths == 0 {
		return
	}
	if p.suspicion.accusedEnd = offset + 1; deaths < e.Policy.Crashes {
		e.cancel(e.control)
		e.control = e.after(controlPeriod, func() { e.control, e.mayHaveWork = nil, true })
	}
}

// suspectRecords isolates a partition up to the last record of a fetch that the driver
// points out. It is the way in for a broker that counts deliveries and stores no marker.
func (e *Engine) suspectRecords(p *partition, f *driver.Fetched) {
	s := &p.suspicion
	for i := range f.Histories {
		if !f.Histories[i].Suspect || e.Policy.Crashes == 0 {
			continue
		}
		offset := f.Records.Offset(i)
		if s.suspects == 0 {
			e.isolating++
		}
		if s.suspectsEnd == 0 {
			e.report(p.event(driver.Quarantine, offset, "records have come back unfinished more than once, so they run one at a time"))
		}
		s.suspects, s.suspectsEnd = 1, offset+1
		e.accuse(p, offset, f.Histories[i].Deaths)
		e.mayHaveWork = true
	}
}

// nextSuspect returns an isolated partition that has a record to run, or nil. One whose
// record was noted at the last death comes first.
func (e *Engine) nextSuspect() *partition {
	if e.isolating == 0 {
		return nil
	}
	var next *partition
	for _, p := range e.parts {
		if p.suspicion.suspects > 0 && e.hasWork(p) && (next == nil || e.onTrial(p)) {
			next = p
		}
	}
	return next
}

// onTrial reports whether a death in the partition's next run could convict a record. Only
// that is worth holding up the process's other listeners, whose calls may be long.
func (e *Engine) onTrial(p *partition) bool {
	return p.suspicion.accusedEnd > 0 || e.Policy.Crashes == 1
}

// isolate makes the partition's next record the job, once nothing else is running and
// all that ran before can be stored as done.
func (e *Engine) isolate(p *partition, j *job) bool {
	trial := e.onTrial(p)
	quiet := (!trial || e.holdProcess()) && e.running == 0 && e.control == nil
	for _, other := range e.parts {
		e.haltStream(other)
		quiet = quiet && !e.writing(other)
	}
	if !quiet {
		return false
	}
	j.limit, p.suspicion.allowance, p.suspicion.spentAt = 1, watchStep, time.Time{}
	if e.gather(p, j); len(j.items) == 0 {
		e.commitSoon() // all that it had was done already; the round wakes the others
		e.noteStored, e.noteRound = true, e.roundsBegun+1
		return false
	}
	j.alone, e.isolated, e.trying = true, true, trial
	return true
}

// noteSuspect convicts a suspect, or stores that it is about to run. It reports
// whether the call may go ahead.
func (e *Engine) noteSuspect(it *item) bool {
	p, s := it.part, &it.part.suspicion
	deaths := 0
	if it.history != nil && it.history.Suspect {
		deaths = it.history.Deaths
	} else if s.prior.Suspect == it.offset {
		deaths = s.prior.Runs
	}
	// Processes die of other causes too, so one conviction must be followed by a success.
	if deaths >= e.Policy.Crashes && !e.convicted {
		e.convicted = true
		it.doom = fault.With(fault.Permanent, fmt.Errorf("%w %d times while it ran alone", fault.ErrCrashed, deaths))
	} else {
		s.note = driver.Marker{Suspect: it.offset, Runs: deaths + 1}
		e.noting = true
		for round := e.commitSoon(); !e.committed(round) && !p.draining; {
			e.changed.Wait()
		}
		e.noting = false
	}
	s.startsAt, s.again = time.Now(), it.ranAlone
	if it.ranAlone = true; !s.again {
		s.lastBusy = s.startsAt
	}
	return !p.draining
}

// endIsolation is called when a suspect's call is over, and the process is alive.
func (e *Engine) endIsolation(it *item, ran bool) {
	p, s := it.part, &it.part.suspicion
	s.note = driver.Marker{}
	if ran && s.prior.Suspect == it.offset {
		s.prior = driver.Marker{}
	}
	e.isolated, e.mayHaveWork = false, true
	e.noteStored, e.noteRound = true, e.commitSoon()
	if e.trying {
		e.trying, e.trialRound = false, e.noteRound
	}
	if ran && it.offset+1 >= s.accusedEnd {
		s.accusedEnd = 0
	}
	if s.suspectsEnd > 0 && p.backlog.offset() >= s.suspectsEnd {
		e.clearSuspicion(p)
	}
	if s.suspects == 0 || s.suspectsEnd > 0 || !it.finished {
		return // one that is waiting would come first again after each restart
	}

	// A killer started before the dead owner's first commit, so slow records are
	// cleared in fewer than watchStep.
	s.passed++
	s.aloneFor += time.Since(s.startsAt)
	width := e.inFlightWidth()
	if s.suspects--; s.suspects == 0 || s.passed >= width && s.aloneFor >= time.Duration(width)*isolateFor {
		s.suspects, s.until = 0, time.Time{}
		e.isolating--
		e.noteArrival(p)
	}
}
