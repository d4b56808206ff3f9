package hearken

import (
	"context"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/engine"
)

// A Policy says what happens when a handler fails. The zero Policy makes five attempts
// over about 1.5 seconds and then writes the record to "<topic>-dlt".
type Policy struct {
	// Attempts is how many calls a record gets in place, the first included. While it
	// waits it holds only its own partition or key. Zero means 5; [Forever] has no limit.
	Attempts int

	// Backoff is the wait between those calls. Nil means 100 ms, doubling to at most
	// 30 s, less up to a fifth for jitter.
	Backoff Backoff

	// Later gives a record one more call after each of these delays, once its Attempts are
	// used up. It waits on the broker, in a retry topic or queue, and holds nothing up: it leaves
	// its order, and later records of its partition or key overtake it.
	Later []time.Duration

	// DeadLetter is where a record goes when its attempts are used up or its error is
	// [Permanent]. Empty means "<topic>-dlt". With [NoDeadLetter], giving up means [Stop].
	DeadLetter string

	// Breaker keeps an outage from dead-lettering the whole topic.
	Breaker Breaker

	// Crashes is how many times a record may kill the process, while running alone, before
	// it fails for good with [ErrCrashed]. Zero means 2. [Never] turns the search for
	// such records off, and so does Attempts: [Forever].
	Crashes int

	// Decide overrides the fields above, for each failure. It is called concurrently.
	// For a batch error that names no message, it is asked about one message on behalf
	// of all, and giving up means halving the batch. A panic in it ends Run.
	Decide func(context.Context, Failure) Action

	// Forward has the last word on the destination, partition and headers of a dead letter
	// or a delayed retry. [Failure.Delay] tells them apart.
	// Changes to the key or body are ignored, and an empty destination ends Run.
	Forward func(Failure, *Outgoing)
}

const (
	// Forever is the [Policy.Attempts] that never gives up on a retryable error.
	Forever = -1

	// Never turns off [Breaker.After] or [Policy.Crashes].
	Never = -1

	// NoDeadLetter is the [Policy.DeadLetter] of a listener that stops instead.
	NoDeadLetter = "(no dead letter)"
)

// A Breaker tells an outage from bad records. When After records in a row fail for the
// first time, with retryable errors and no success between, it opens: one record at a
// time probes, using up its own attempts, and no other is charged. One success closes it.
type Breaker struct {
	// After is zero for 5, or [Never].
	After int

	// Probe is the wait before each probe. Nil means 1 s, doubling to 30 s.
	Probe Backoff
}

// A Failure is a failed attempt at one record.
type Failure struct {
	Record
	Listener string
	Err      error
	Attempt  int
	Since    time.Time // of the first failure; a restart forgets it, a retry topic does not
	Final    bool      // the Policy's fields prescribe giving up now

	// Delay is set for [Policy.Forward] alone: how long a delayed retry will wait, and zero
	// for a dead letter.
	Delay time.Duration

	ticket engine.Ticket
}

// Send publishes a record along with the action that [Policy.Decide] returns, as
// [Message.Send] does for a success.
func (f Failure) Send(out Outgoing) {
	f.ticket.Send((*driver.Record)(&f.Record), driver.Outgoing(out))
}

// Reply is [Failure.Send], addressed and correlated as the request asks. With it a request
// that ends as a dead letter can still be answered.
func (f Failure) Reply(out Outgoing) {
	f.ticket.Reply((*driver.Record)(&f.Record), driver.Outgoing(out))
}

// An Action is what [Policy.Decide] wants done. The zero Action means "as the Policy's
// fields prescribe".
type Action struct{ action engine.Action }

// Retry runs the record again in place, after a wait, however many attempts it has had.
func Retry(after time.Duration) Action {
	return Action{engine.Action{Verb: engine.Retry, Wait: after}}
}

// Later sends the record on to its next delay in [Policy.Later], or to the dead letter if
// none is left.
func Later() Action { return Action{engine.Action{Verb: engine.Later}} }

// DeadLetter gives up and writes the record to topic. The empty topic is the policy's own.
func DeadLetter(topic string) Action {
	return Action{engine.Action{Verb: engine.DeadLetter, Topic: topic}}
}

// Recover gives up and calls store in place of writing a dead letter. The record is
// acknowledged when store returns nil. Each call has 30 seconds; after an error it is
// repeated with back-off, and a [Permanent] one ends Run.
func Recover(store func(context.Context) error) Action {
	return Action{engine.Action{Verb: engine.Recover, Recover: store}}
}

// Skip gives up and acknowledges the record. It is the only way to drop one.
func Skip() Action { return Action{engine.Action{Verb: engine.Skip}} }

// Stop leaves the record unacknowledged and stops the listener. Run returns an error that
// wraps the failure's.
func Stop() Action { return Action{engine.Action{Verb: engine.Stop}} }
