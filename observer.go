package hearken

import (
	"context"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// An Observer is told what a listener does. Every function is optional, and costs
// nothing when nil. They are called concurrently, on the listener's own
// goroutines, so they should be quick. They cannot change an outcome: a panic in
// one is logged and ignored.
type Observer struct {
	// Attempted is called after each attempt at a record, with a context that has
	// the values of Run's. A batch has one call for each record that it tried.
	Attempted func(context.Context, Attempt)

	// Finished is called when a record has its outcome and the broker has confirmed
	// all that was written for it. The commit follows.
	Finished func(Result)

	// Event is called for all else that an operator may need to know.
	Event func(Event)
}

// And returns an observer that tells o and then other.
func (o Observer) And(other Observer) Observer {
	both := Observer{
		Attempted: o.Attempted,
		Finished:  inTurn(o.Finished, other.Finished),
		Event:     inTurn(o.Event, other.Event),
	}
	if o.Attempted == nil {
		both.Attempted = other.Attempted
	} else if other.Attempted != nil {
		both.Attempted = func(ctx context.Context, a Attempt) {
			defer other.Attempted(ctx, a)
			o.Attempted(ctx, a)
		}
	}
	return both
}

// inTurn calls second even if first panics.
func inTurn[T any](first, second func(T)) func(T) {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func(v T) {
		defer second(v)
		first(v)
	}
}

// An Attempt is one call for one record.
type Attempt struct {
	Record
	Listener string
	Number   int           // as [Message.Attempt]
	Err      error         // nil for a success
	Took     time.Duration // to decode and handle; for a batch, all of it
}

// A Result is how a record ended.
type Result struct {
	Record
	Listener    string
	Outcome     Outcome
	Attempts    int
	Err         error      // the last failure; nil if the record succeeded
	Destination string     // where a failed record was forwarded
	Sent        []Outgoing // what the handler or [Policy.Decide] sent
}

// An Outcome is a way for a record to end.
type Outcome string

// The outcomes.
const (
	Succeeded    Outcome = "succeeded"
	DeadLettered Outcome = "dead-lettered"
	Delayed      Outcome = "delayed"   // by [Policy.Later]: it will return, and have another Result
	Recovered    Outcome = "recovered" // by [Recover]
	Filtered     Outcome = "filtered"  // by [Listener.Filter]
	Skipped      Outcome = "skipped"   // by [Skip]
)

// An Event is a change in a listener's life, or trouble that it is dealing with.
// Events are also logged, without their Key.
type Event struct {
	Kind     EventKind
	Listener string

	// Topic is empty, and Partition and Offset are -1, where they do not apply.
	Topic     string
	Partition int32
	Offset    int64

	Count   int64  // of the records or offsets concerned, where known
	Key     []byte // of the record concerned, for [EventKeyBlocking]
	Message string // what happened, and the fix if there is one
	Err     error
}

// EventKind names a kind of [Event]. Later releases may add kinds.
type EventKind string

// The life of a listener and of its partitions.
const (
	// EventStarted: the listener has joined its group and knows its positions.
	EventStarted = EventKind(driver.Started)
	// EventStopping: intake has stopped, and running handlers are finishing.
	EventStopping = EventKind(driver.Stopping)
	// EventStopped: Run is about to return Err.
	EventStopped = EventKind(driver.Stopped)
	// EventAssigned: the listener owns the partition, and starts at Offset.
	EventAssigned = EventKind(driver.Assigned)
	// EventRevoked: the partition was drained, committed and given up.
	EventRevoked = EventKind(driver.Revoked)
	// EventLost: the partition was taken away with no chance to commit.
	EventLost = EventKind(driver.Lost)
	// EventPaused: the partition was paused by [Listener.Pause].
	EventPaused = EventKind(driver.Paused)
	// EventResumed: that pause has ended.
	EventResumed = EventKind(driver.Resumed)
	// EventIdle: there has been no record for [Listener.IdleAfter].
	EventIdle = EventKind(driver.Idle)
	// EventTopicCreated: the listener created Topic.
	EventTopicCreated = EventKind(driver.TopicCreated)
	// EventCheckpointLeft: records past the committed offset are done, which only
	// Hearken will know. Another client would run them again.
	EventCheckpointLeft = EventKind(driver.CheckpointLeft)
)

// Changes of position.
const (
	// EventNoStoredOffset: the group has no offset, so reading starts at Offset.
	EventNoStoredOffset = EventKind(driver.NoStoredOffset)
	// EventSeeked: [Listener.Seek] has moved the partition to Offset.
	EventSeeked = EventKind(driver.Seeked)
	// EventRecordsLost: Count offsets from Offset on were deleted before they were read.
	EventRecordsLost = EventKind(driver.RecordsLost)
	// EventPositionReset: the log no longer reaches the position, so reading goes on at Offset.
	EventPositionReset = EventKind(driver.PositionReset)
	// EventCheckpointDiscarded: the stored checkpoint does not fit the log, so some
	// finished records may run again.
	EventCheckpointDiscarded = EventKind(driver.CheckpointDiscarded)
)

// Trouble.
const (
	// EventRiskySetting: a setting on the broker may lose records, such as a dead-letter topic's retention.
	EventRiskySetting = EventKind(driver.RiskySetting)
	// EventBrokerDown: the broker cannot be reached or read. The listener keeps trying.
	EventBrokerDown = EventKind(driver.BrokerDown)
	// EventBrokerUp: the trouble of EventBrokerDown has passed.
	EventBrokerUp = EventKind(driver.BrokerUp)
	// EventCommitFailed: a commit failed. It is retried while the partition is owned.
	EventCommitFailed = EventKind(driver.CommitFailed)
	// EventAborted: a transaction did not commit, so its records are read again.
	EventAborted = EventKind(driver.Aborted)
	// EventWriteFailed: a dead letter, an output or a [Recover] function failed, and
	// its record is still unacknowledged.
	EventWriteFailed = EventKind(driver.WriteFailed)
	// EventHandlerStuck: a call is past its Timeout or Grace, or with no Timeout has run for five minutes.
	EventHandlerStuck = EventKind(driver.HandlerStuck)
	// EventAckForgotten: an [Async] handler has not called [Ack.Done] in time.
	EventAckForgotten = EventKind(driver.AckForgotten)
	// EventMisuse: the program broke a rule, such as a Send after its attempt ended.
	EventMisuse = EventKind(driver.Misuse)
	// EventKeyBlocking: Count records of one Key fill their partition's share of the
	// [Buffer], so the partition is paused.
	EventKeyBlocking = EventKind(driver.KeyBlocking)
	// EventBreakerOpened: the [Breaker] has opened.
	EventBreakerOpened = EventKind(driver.BreakerOpened)
	// EventBreakerClosed: a record succeeded, and work has resumed.
	EventBreakerClosed = EventKind(driver.BreakerClosed)
	// EventQuarantine: the process keeps dying, so the partition's next records run one at a time.
	EventQuarantine = EventKind(driver.Quarantine)
)
