package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// Status is a snapshot of a running engine.
type Status struct {
	Started, Stopping bool
	Calls             int
	Buffered          Load
	Stalls            []Stall
	Partitions        []PartitionStatus
}

// PartitionStatus is a snapshot of one assignment.
type PartitionStatus struct {
	driver.Partition
	Committed, Lag int64
	InFlight       int
	Oldest         *Unfinished
	Stalls         []Stall
}

// Unfinished has the fields of hearken.Unfinished.
type Unfinished struct {
	Offset   int64
	Time     time.Time
	Attempts int
}

// A Stall is a reason why work waits.
type Stall struct {
	Reason Reason
	Err    error
}

// A Reason is a kind of [Stall]. Package hearken documents each.
type Reason string

// The reasons.
const (
	ByUser        Reason = "paused"
	BufferFull    Reason = "buffer-full"
	RateLimited   Reason = "rate-limited"
	BackingOff    Reason = "backing-off"
	NotDue        Reason = "not-due"
	Draining      Reason = "draining"
	Starting      Reason = "starting"
	Quarantined   Reason = "quarantined"
	BreakerOpen   Reason = "breaker-open"
	BrokerDown    Reason = "broker-down"
	CommitFailing Reason = "commit-failing"
	WriteFailing  Reason = "write-failing"
	HandlerStuck  Reason = "handler-stuck"
)

type stalls []Stall

func (s *stalls) when(stalled bool, reason Reason, err error) {
	if stalled {
		*s = append(*s, Stall{reason, err})
	}
}

// NoteEnd is [driver.Subscription.NoteEnd]. It takes the lock.
func (e *Engine) NoteEnd(a *driver.Assignment, end int64) {
	e.Lock()
	defer e.Unlock()
	if p := e.parts[a]; p != nil {
		p.end = end
	}
}

// Status takes the lock, and returns a snapshot.
func (e *Engine) Status() Status {
	e.Lock()
	defer e.Unlock()
	if e.live == nil {
		return Status{}
	}
	status := Status{Started: e.started && e.greetings == 0, Stopping: e.stopping(), Calls: e.running}

	stuck, anyStuck := map[*slot]bool{}, false
	for _, c := range e.workers {
		if c.job.running && c.watch.reported && c.watch.sequence == c.outbox.sequence() {
			stuck[c.job.claims[0].part.slot], anyStuck = true, true
		}
	}
	failing := map[*partition]error{}
	for _, d := range e.destinations {
		for i := 0; d.failures > 0 && i < len(d.queue); i++ {
			failing[d.queue[i].item.part] = d.err
		}
	}
	for _, p := range e.parts {
		e.harvest(p)
		status.Partitions = append(status.Partitions, e.statusOf(p, stuck[p.slot], failing[p]))
	}
	slices.SortFunc(status.Partitions, func(a, b PartitionStatus) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.ID, b.ID))
	})

	var s stalls
	outage := e.outage.Load()
	if outage != nil {
		s.when(true, BrokerDown, outage.Err)
	}
	s.when(e.commitErr != nil, CommitFailing, e.commitErr)
	s.when(e.breaker.open, BreakerOpen, e.breaker.cause)
	s.when(anyStuck, HandlerStuck, nil)
	s.when(e.Pauses.All, ByUser, nil)
	s.when(e.full(), BufferFull, nil)
	s.when(e.paceAlarm != nil && e.ready.len()+e.due.len() > 0, RateLimited, nil)
	s.when(e.isolating > 0 || e.yieldsProcess(), Quarantined, nil)
	status.Stalls, status.Buffered = s, e.load
	return status
}

func (e *Engine) statusOf(p *partition, stuck bool, writeErr error) PartitionStatus {
	status := PartitionStatus{Partition: p.id(), Committed: p.stored.Offset, InFlight: p.open.Records, Lag: -1}
	if p.stream != nil {
		status.InFlight++
	}
	if p.end >= 0 {
		status.Lag = int64(p.load().Records) + max(p.end-p.backlog.next, 0)
	}

	var s stalls
	if it := p.window.first; it != nil {
		status.Oldest = &Unfinished{Offset: it.offset, Time: it.rec.Time, Attempts: it.attempts}
		s.when(!it.finished && !it.busy && it.lastErr != nil, BackingOff, it.lastErr)
	} else if !p.backlog.empty() {
		var rec driver.Record
		p.backlog.head().records.Read(p.backlog.head().at, &rec)
		status.Oldest = &Unfinished{Offset: p.backlog.offset(), Time: rec.Time}
	}
	s.when(stuck, HandlerStuck, nil)
	s.when(writeErr != nil, WriteFailing, writeErr)
	s.when(p.held, ByUser, nil)
	s.when(p.paused || p.load().reaches(e.share), BufferFull, nil)
	s.when(!p.backlog.empty() && time.Now().Before(p.backlog.due()), NotDue, nil)
	s.when(p.draining, Draining, nil)
	s.when(p.greeting != nil || p.awaitsMarker && !p.backlog.empty(), Starting, nil)
	s.when(p.suspicion.suspects > 0, Quarantined, nil)
	status.Stalls = s
	return status
}
