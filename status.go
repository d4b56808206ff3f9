package hearken

import (
	"time"

	"github.com/hearken-go/hearken/internal/engine"
)

// Status is a snapshot of a listener.
type Status struct {
	State State
	Err   error // what ended Run, in the state [StateFailed]

	Calls      int     // of the handler, running now
	Buffered   Buffer  // how much of its Buffer is in use
	Stalls     []Stall // why the listener as a whole waits
	Partitions []PartitionStatus
}

// A State is a stage in a listener's life.
type State string

// The states.
const (
	StateNew      State = "new"      // Run has not been called
	StateStarting State = "starting" // connecting, joining, finding its positions
	StateRunning  State = "running"
	StateStopping State = "stopping"
	StateStopped  State = "stopped" // Run returned nil
	StateFailed   State = "failed"  // Run returned an error
)

// PartitionStatus is a snapshot of one partition that the listener owns.
type PartitionStatus struct {
	Partition

	// Committed is the stored offset. Lag is how many records are unfinished, here or still on
	// the broker, or -1 until that is known. Gaps in the offsets may make it too high, never too low.
	Committed, Lag int64

	// InFlight is how many records have begun and are not yet settled.
	InFlight int

	Oldest *Unfinished // nil if every fetched record is finished
	Stalls []Stall
}

// Unfinished describes the oldest record of a partition that is not finished.
type Unfinished struct {
	Offset   int64
	Time     time.Time // the record's own
	Attempts int       // so far
}

// A Stall is a reason why work is paused or waiting.
type Stall struct {
	Reason Reason
	Err    error // the cause, if there is one
}

// A Reason is a kind of [Stall]. Later releases may add reasons.
type Reason string

// The reasons.
const (
	ReasonPaused        = Reason(engine.ByUser)        // by [Listener.Pause]
	ReasonBufferFull    = Reason(engine.BufferFull)    // fetching waits for the handler
	ReasonRateLimited   = Reason(engine.RateLimited)   // by [Listener.RateLimit]
	ReasonBackingOff    = Reason(engine.BackingOff)    // the oldest record has failed, and waits
	ReasonNotDue        = Reason(engine.NotDue)        // the next record is serving its delay
	ReasonStarting      = Reason(engine.Starting)      // [Listener.OnAssign], or the first commit, is under way
	ReasonDraining      = Reason(engine.Draining)      // for a stop, a revoke or a seek
	ReasonQuarantined   = Reason(engine.Quarantined)   // records run one at a time, after crashes
	ReasonBreakerOpen   = Reason(engine.BreakerOpen)   // see [Breaker]
	ReasonBrokerDown    = Reason(engine.BrokerDown)    // see [EventBrokerDown]
	ReasonCommitFailing = Reason(engine.CommitFailing) // see [EventCommitFailed]
	ReasonWriteFailing  = Reason(engine.WriteFailing)  // see [EventWriteFailed]
	ReasonHandlerStuck  = Reason(engine.HandlerStuck)  // see [EventHandlerStuck] and [EventAckForgotten]
)

// Status returns a snapshot of the listener. It does no I/O, and may be called at any time,
// also from a handler or an [Observer].
func (l *Listener) Status() Status {
	e, ran, err := l.controlled().current()
	switch {
	case e != nil:
		return statusOf(e.Status())
	case err != nil:
		return Status{State: StateFailed, Err: err}
	case ran:
		return Status{State: StateStopped}
	default:
		return Status{State: StateNew}
	}
}

func statusOf(s engine.Status) Status {
	stall := func(s engine.Stall) Stall { return Stall{Reason(s.Reason), s.Err} }
	status := Status{State: StateStarting, Calls: s.Calls, Buffered: Buffer(s.Buffered), Stalls: convert(s.Stalls, stall)}
	if s.Stopping {
		status.State = StateStopping
	} else if s.Started {
		status.State = StateRunning
	}
	status.Partitions = convert(s.Partitions, func(p engine.PartitionStatus) PartitionStatus {
		return PartitionStatus{
			Partition: Partition(p.Partition), Committed: p.Committed, Lag: p.Lag, InFlight: p.InFlight,
			Oldest: (*Unfinished)(p.Oldest), Stalls: convert(p.Stalls, stall),
		}
	})
	return status
}
