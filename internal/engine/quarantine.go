package engine

import (
	"time"

	"github.com/hearken-go/hearken/driver"
)

// quarantine finds a record that kills the process. Every owner of a partition stores
// a marker before its first call, saying how the next must start if this one dies:
//
//  1. After a death, the partition is watched: it commits in small steps, which
//     brings the committed offset up to a killer.
//  2. After a death with no progress, it is isolated: its next records run one at a
//     time, with nothing else running, each noted in the marker first.
//  3. A record that is found noted Policy.Crashes times is convicted.
type quarantine struct {
	watched    int    // partitions
	isolating  int    // partitions
	isolated   bool   // a suspect is running
	noting     bool   // it is still waiting for its note to be stored
	noteStored bool   // the marker may still name a suspect that has passed
	noteRound  int    // the round that clears that note
	control    *alarm // nothing runs until it has passed
	convicted  bool   // and no record has succeeded since

	trying       bool // the suspect that is running is on trial
	trialRound   int  // the round that clears its note
	countedBusy  bool // in Process.busy
	processAlarm *alarm
}

// A suspicion is the quarantine's state for one partition.
type suspicion struct {
	unproven bool // it follows a death, and has yet to make progress

	watched   bool
	allowance int       // records that may start before the next commit
	refill    int       // the round that renews it, once it is used up
	spentAt   time.Time // when it was used up
	until     time.Time // when watching ends; zero before the first record
	lastBusy  time.Time

	suspects int           // records still to run alone
	passed   int           // records that have
	aloneFor time.Duration // how long they took
	startsAt time.Time     // of the one that is running
	again    bool          // it has run alone before

	suspectsEnd int64 // where the driver points them out: the offset after the last

	accusedEnd int64 // the offset after the last record that was noted at a death, or zero

	// note names the record that is running alone, and prior the one that was when
	// the last owner died.
	note, prior driver.Marker
}

const (
	watchStep     = 256                    // records between commits
	watchInterval = 20 * time.Millisecond  // short, so that a death at random finds progress stored
	isolateFor    = 100 * time.Millisecond // of running time, for each record in flight

	// controlPeriod is how long the process must live with nothing running before a noted
	// suspect gets its next run. A death in that time shows another cause, and clears the note.
	controlPeriod = time.Second

	watchIdle = 5 * time.Second // with no new record to run, a partition is above suspicion
)

func (e *Engine) usesMarkers() bool { return e.Policy.Crashes > 0 && !e.traits.NoMarker }

// startMarker holds a partition that follows no death until its marker is stored.
func (e *Engine) startMarker(p *partition) {
	if e.usesMarkers() {
		p.awaitsMarker, p.suspicion.refill = true, e.commitSoon()
	}
}

// inheritMarker starts a new assignment as its stored marker asks.
func (e *Engine) inheritMarker(p *partition) {
	if !e.usesMarkers() {
		return
	}
	p.awaitsMarker = true

	found := p.Stored.Marker
	if found.Caution == driver.Trust || p.ownMarker {
		e.startMarker(p)
		return
	}
	s := &p.suspicion
	s.unproven, s.watched, s.lastBusy = true, true, time.Now()
	e.watched++
	e.convicted = e.convicted || found.Convicted
	e.tend()
	if found.Caution == driver.Isolate {
		s.suspects, s.prior = max(watchStep, e.inFlightWidth()), found
		e.isolating++
		e.accuse(p, found.Suspect, found.Runs)
		e.report(p.event(driver.Quarantine, p.Stored.Offset, "the process died twice with no progress here, so the next records run one at a time"))
	}
}

// inFlightWidth is how many records of one partition can be running at once.
func (e *Engine) inFlightWidth() int {
	if e.Order == ByPartition {
		return e.batchSize()
	}
	return e.batchSize() * e.workerLimit()
}

// marker is what to store with the partition's progress up to offset.
func (e *Engine) marker(p *partition, offset int64) driver.Marker {
	if e.Policy.Crashes == 0 || p.leaving {
		return driver.Marker{}
	}
	s := &p.suspicion
	if e.traits.NoMarker {
		return s.note // which lets the driver count a suspect's deaths
	}
	if p.awaitsMarker && s.refill == 0 {
		return p.Stored.Marker // with no record to run yet, a death would say nothing new
	}
	m := driver.Marker{Caution: driver.Watch, Convicted: e.convicted}
	if s.suspects > 0 || s.unproven && offset == p.start {
		m.Caution = driver.Isolate
	}
	if s.note.Runs > 0 {
		m.Suspect, m.Runs = s.note.Suspect, s.note.Runs
	} else if s.suspects > 0 && s.prior.Runs >= e.Policy.Crashes && s.prior.Suspect >= offset {
		m.Suspect, m.Runs = s.prior.Suspect, s.prior.Runs
	}
	return m
}

// allows reports whether the partition may start another record before a commit.
func (e *Engine) allows(p *partition) bool {
	s := &p.suspicion
	if !s.watched || s.allowance > 0 {
		return true
	}
	if s.spentAt.IsZero() {
		s.spentAt = time.Now()
	}
	if s.refill == 0 && !e.writing(p) { // or the commit would fall behind the records that run
		s.refill = e.commitSoon()
	}
	return false
}

// noteArrival starts the clock of a watched partition. The last owner got at most one
// commit interval past its progress, so twice that at full speed clears the partition.
func (e *Engine) noteArrival(p *partition) {
	if s := &p.suspicion; s.watched && s.until.IsZero() {
		s.until = time.Now().Add(2 * max(e.CommitEvery, watchInterval))
		if p.awaitsMarker {
			s.refill, s.spentAt = e.commitSoon(), time.Now()
		}
	}
}

// noteStoredRound lets go what was waiting for a commit.
func (e *Engine) noteStoredRound() {
	if e.noteStored && e.committed(e.noteRound) {
		e.noteStored, e.mayHaveWork = false, true
	}
	for _, p := range e.parts {
		s := &p.suspicion
		if s.refill == 0 || !e.committed(s.refill) {
			continue
		}
		if !s.spentAt.IsZero() && !s.until.IsZero() {
			s.until = s.until.Add(time.Since(s.spentAt))
		}
		p.awaitsMarker = false
		s.refill, s.spentAt, s.allowance = 0, time.Time{}, max(watchStep, e.batchSize())
		e.reviewSuspicion(p, time.Now())
		e.offer(p)
	}
}

// reviewSuspicion ends the watch of a partition that has been cleared.
func (e *Engine) reviewSuspicion(p *partition, now time.Time) {
	s := &p.suspicion
	if !s.watched || s.refill > 0 {
		return
	}
	e.offer(p) // its writes may have begun to fail, and be no longer worth waiting for
	if p.calls > 0 && s.suspects == 0 || s.note.Runs > 0 && !s.again || e.hasWork(p) {
		s.lastBusy = now
	}
	switch {
	case now.Sub(s.lastBusy) >= watchIdle:
		if s.unproven = false; p.awaitsMarker {
			s.refill = e.commitSoon()
		}
	case s.suspects > 0 || !s.spentAt.IsZero() || s.until.IsZero() || now.Before(s.until):
		return
	}
	e.clearSuspicion(p)
	e.touch(p)
	e.offer(p)
}

func (e *Engine) clearSuspicion(p *partition) {
	s := &p.suspicion
	if s.watched {
		e.watched--
	}
	if s.suspects > 0 {
		e.isolating--
		e.mayHaveWork = true
	}
	s.watched, s.suspects = false, 0
}
