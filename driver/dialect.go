package driver

import "time"

// A Dialect writes and reads the headers and names that other programs expect
// on a broker. Its methods do no I/O and leave their arguments' bytes unchanged.
type Dialect interface {
	// DeadLetter builds the dead letter of a record, addressed to the default
	// destination for the record's topic.
	DeadLetter(rec *Record, fault *Fault) Outgoing

	// Retry builds the record that brings rec back to the group after the delay
	// Later[fault.History.Stage] of the [Subscription].
	Retry(rec *Record, fault *Fault) Outgoing

	// Reply addresses and correlates a reply as the request asks. If the request names
	// no address, the reply keeps its own. It may replace the reply's header slice.
	Reply(request *Record, reply *Outgoing)
}

// A Fault describes a failure as text. No field is empty. The texts have no
// bound and may be invalid UTF-8: a dialect cuts and cleans them.
type Fault struct {
	Group   string
	Class   string // the error's Go type
	Cause   string // the Go type of the error's root cause
	Message string
	Trace   string // a panic's stack, or the chain of errors

	// Key says that the record's key, not its value, is at fault.
	Key bool

	// Attempts is how many calls the record has had, and Since when the first failed.
	Attempts int
	Since    time.Time

	// History is what the record arrived with.
	History History
}
