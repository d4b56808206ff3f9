// Package driver is the interface between Hearken's engine and a broker.
//
// A driver moves bytes and knows its broker's acknowledgements and topology. It
// never retries a handler, orders records or sees a handler's error: the engine
// does that once, for every broker. Package drivertest checks a driver.
//
// This package is unstable: it may change in any release. Programs need not
// import it.
package driver

import (
	"context"
	"errors"
	"regexp"
	"time"
)

// ErrRefused marks, through [errors.Is], a request that the broker will never
// accept: too large, invalid or unauthorised. The engine retries all else.
var ErrRefused = errors.New("refused by the broker")

// A Broker opens connections. It holds settings only, and may be shared.
type Broker interface {
	// Subscribe connects, checks the subscription, and creates what is missing.
	// It consumes nothing. Its error names every problem and its fix, and wraps
	// [errors.ErrUnsupported] for what the broker cannot do. ctx bounds the call
	// alone.
	Subscribe(ctx context.Context, sub Subscription) (Consumer, error)

	// NewProducer connects for publishing. ctx bounds the call alone.
	NewProducer(ctx context.Context) (Producer, error)
}

// A Subscription is what one listener asks of the broker.
type Subscription struct {
	Group  string
	Topics []string

	// Pattern, if not nil, adds the topics that it matches, now and later, but none that
	// a listener writes its failures to. Partitions, if not nil, replaces Topics: they are
	// read with no membership, and their progress is stored under Group. Start is where to
	// read if none is stored. A driver that has no such notion refuses each.
	Pattern    *regexp.Regexp
	Partitions []Partition
	Start      Position

	// DeadLetter is where all dead letters go. Empty means the driver's default
	// for each topic, or nowhere if NoDeadLetter is set.
	DeadLetter   string
	NoDeadLetter bool

	// Later lists the delays of retries out of line. The driver prepares a way back
	// to this group for each, and also reads what earlier settings left waiting.
	Later []time.Duration

	// ExactlyOnce asks for a Consumer that is a [Transactor].
	ExactlyOnce bool

	// Workers is the user's setting, zero if there is none, and Serial says that each
	// partition runs one call at a time. BatchSize is the most records in a call.
	Workers, BatchSize int
	Serial             bool

	// Unordered says that the listener asks for no order, so members may share a partition.
	Unordered bool

	// Attempts and Crashes are the policy's, zero for no limit. Timeout is that of an attempt.
	Attempts, Crashes int
	Timeout           time.Duration

	// Grace is how long [Sink.Revoke] lets running handlers finish.
	Grace time.Duration

	// BufferRecords and BufferBytes bound what the engine holds. A driver sizes
	// its fetches well below them.
	BufferRecords, BufferBytes int

	// Report takes the driver's events, from Subscribe until [Consumer.Close]
	// returns. It runs the user's observer, so the driver holds no lock over it.
	Report func(Event)

	// Fail ends the listener, also while the engine is too full to fetch. The driver
	// holds no lock over it.
	Fail func(error)

	// NoteEnd updates [Fetched.End] between fetches. A driver calls it every few seconds,
	// with no lock held, so that lag stays current while nothing is fetched.
	NoteEnd func(a *Assignment, end int64)

	// Appetite is how many unsettled records of the assignment the engine has a use
	// for now: those that it has begun, and those that idle workers could begin. It is
	// for a broker that pushes. The driver holds no lock over it.
	Appetite func(*Assignment) int
}

// A Consumer is one listener's connection. Its methods are safe for concurrent
// use. Given an assignment that has ended, they do nothing for it.
type Consumer interface {
	Dialect

	// Start joins the group and begins to call sink. It is called at most once.
	Start(sink Sink) error

	// Fetch waits for records, or for a position to move. The result is valid
	// until the next call. An error other than ctx's own ends the listener, so a
	// driver reports and retries what may pass. A cancelled Fetch loses nothing.
	Fetch(ctx context.Context) ([]Fetched, error)

	// Pause stops fetching for the assignment and Resume continues it. A pause
	// ends with its assignment. The engine calls both with its lock held: they
	// must not block, report or call the sink.
	Pause(*Assignment)
	Resume(*Assignment)

	// Rewind makes each assignment's next fetch start at the offset given, that
	// of a fetched record which the engine dropped unhandled to make room, or one
	// from [Seeker.Locate]. It is called between calls of Fetch, on the same goroutine.
	Rewind(map[*Assignment]int64)

	// Commit stores progress, and returns by ctx's end. A driver may store less
	// than it is told, never more. Calls do not overlap. The engine repeats a
	// failed commit unless the error is [ErrRefused], which ends the listener.
	Commit(ctx context.Context, commits []Commit) error

	// Write publishes as [Producer.Publish] does.
	Write(ctx context.Context, writes []Write) []error

	// Close leaves the group, commits nothing, and stops every goroutine of the
	// driver. Once ctx ends it waits for the broker no longer.
	Close(ctx context.Context) error
}

// Traits are the ways in which brokers differ that the engine must allow for. A
// [Consumer] states them with a method Traits() Traits; the zero value suits a log.
type Traits struct {
	// AckEvery caps the interval between commits, for a broker that stops delivering
	// until it has acknowledgements. Zero leaves it to the user.
	AckEvery time.Duration

	// NoMarker says that a commit is a set of acks, with no checkpoint or [Marker] for the
	// next owner. The driver may point out suspects by [History.Suspect] instead; a commit's
	// Marker then names only the one that is about to run alone.
	NoMarker bool

	// OwnBytes says that to copy a fetched record would free nothing, since it shares its memory
	// with no other or the driver keeps it anyway.
	OwnBytes bool
}

// A Transactor is a [Consumer] that can publish and commit as one.
type Transactor interface {
	// Covers returns the Horizon up to which a commit would store the progress. It
	// is called with the engine's lock held. Once a Horizon has been stored, no
	// later commit of the partition, in a transaction or not, stores a lower one.
	Covers(Progress) int64

	// Transact publishes the writes and stores the commits, all or nothing, and
	// returns by ctx's end. It never overlaps [Consumer.Commit], and keeps no slice.
	//
	// After an error the engine forgets every assignment. The driver then makes
	// new ones, from what the broker has committed once the outcome is certain.
	// refused is nil, or has an entry for each write: [ErrRefused] only for one that
	// is itself at fault. If err is ErrRefused, it ends the listener.
	Transact(ctx context.Context, writes []Write, commits []Commit) (refused []error, err error)
}

// A Sink is the engine's side of a [Consumer]. Calls for different partitions may overlap,
// and Lose may overtake a Revoke. A driver holds no lock over a call that the Consumer's methods need.
type Sink interface {
	// Assign announces partitions whose position is known, before any of their
	// records is fetched. The first call, which may be empty, says that the
	// listener has joined.
	Assign([]*Assignment)

	// Revoke ends assignments in good order. It lets running handlers finish,
	// calls [Consumer.Commit], and returns within Grace and a few seconds.
	Revoke([]*Assignment)

	// Lose ends assignments at once, with no commit.
	Lose([]*Assignment)
}

// A Producer publishes. Its methods are safe for concurrent use.
type Producer interface {
	// Publish sends the records, pipelined and in order, and returns when the
	// broker has answered for each or ctx has ended. The result is nil if all
	// were confirmed, and otherwise has one entry for each record. Only a record
	// that is itself at fault gets [ErrRefused]. The slice is not kept.
	Publish(ctx context.Context, records []Outgoing) []error

	// Transact publishes all of the records or none, or returns an error that wraps
	// [errors.ErrUnsupported]. With no records it only answers that, with no I/O.
	Transact(ctx context.Context, records []Outgoing) error

	// Request publishes a record with a reply address and a correlation id, and waits
	// for the first reply or for ctx's end. It leaves the record's headers unchanged.
	Request(ctx context.Context, request Outgoing) (Record, error)

	// Close fails what is unconfirmed and stops every goroutine of the producer.
	Close() error
}
