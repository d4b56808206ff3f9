package hearken

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"time"

	"github.com/hearken-go/hearken/internal/engine"
)

// A Listener runs a handler on the records of some topics. Name, Handler and what to read
// are required. Set its fields before [Listener.Run], which reads them once. Its methods are safe
// for concurrent use, and a copy is a separate listener with the same settings.
type Listener struct {
	// Name is the consumer group: listeners with one name share the records. On RabbitMQ
	// it is a label, and all listeners on a queue share its messages.
	Name string

	// Topics are the topics or queues to read. A queue counts as one partition.
	Topics []string

	// Pattern adds the topics whose whole name it matches, now and later. It never matches
	// the listener's own retry, redrive or dead-letter topics.
	Pattern *regexp.Regexp

	// Partitions, instead of Topics, are read with no group to share them: each process that
	// runs the listener reads all. Progress is still stored under Name.
	Partitions []Partition

	// Start is where a partition with no stored offset is read from. Zero means [Earliest].
	Start Position

	// Handler comes from [Each], [Batch] or [Async].
	Handler Handler

	// Filter, if not nil, says which records are wanted. The rest are acknowledged without being
	// decoded. It is called as records are fetched, and may be called for one more than once.
	Filter func(Record) bool

	// Middleware runs around each attempt, the first outermost.
	Middleware []Middleware

	// Policy says what happens when the handler fails.
	Policy Policy

	// Order says which records must be handled one after another.
	Order Order

	// Key gives the key that [ByKey] orders by, within each partition. Nil means the
	// record's own. It must depend on the record alone.
	Key func(Record) []byte

	// Workers is the most handler calls at once. Zero means one for each partition, and
	// at least 64 under [ByKey] and [Unordered].
	Workers int

	// RateLimit is the most records a second that this listener starts, retries included. Zero
	// means no limit.
	RateLimit float64

	// Timeout ends the context of one attempt. Zero means none; a call that runs for
	// five minutes is then reported.
	Timeout time.Duration

	// Grace is how long running handlers get to finish when the listener stops or a
	// partition is revoked. Zero means 20 s.
	Grace time.Duration

	// Buffer bounds all that the listener holds.
	Buffer Buffer

	// Commit says how often progress is stored.
	Commit Commit

	// ExactlyOnce puts outputs, retries, dead letters and offsets in shared Kafka
	// transactions, so that a read_committed reader sees what each record gave exactly once.
	// The handler may still run more than once.
	ExactlyOnce bool

	// IdleAfter makes the listener report [EventIdle] each time it has gone this long with no record
	// arriving or running. Zero means never.
	IdleAfter time.Duration

	// OnAssign is called with new partitions, which start when it has returned. It may load their
	// state, or [Listener.Seek] to offsets kept elsewhere. An error ends Run.
	OnAssign func(context.Context, []Partition) error

	// OnRevoke is called when partitions are given up, at a stop too: after their calls have finished
	// and before their last commit, within what is left of Grace. After an error that commit stores
	// nothing new. If lost is set they are gone already, and calls may still be running.
	// Callbacks for different partitions may overlap.
	OnRevoke func(ctx context.Context, partitions []Partition, lost bool) error

	// Logger gets events and failures, at a bounded rate and with no keys or bodies. Nil
	// means [slog.Default].
	Logger *slog.Logger

	// Observer is told of attempts, outcomes and events.
	Observer Observer

	control *control
}

// An Order says which records must be handled one after another. A record that waits
// for a retry holds up only those.
type Order uint8

// The orders.
const (
	// ByPartition handles each partition in order, and partitions side by side.
	ByPartition = Order(engine.ByPartition)

	// ByKey handles each key of a partition in order, and keys side by side. Records
	// with no key, or an empty one, have no order.
	ByKey = Order(engine.ByKey)

	// Unordered handles any records side by side.
	Unordered = Order(engine.Unordered)
)

// A Buffer bounds the records that a listener holds, from fetch until they are finished,
// with their unconfirmed dead letters and outputs. Partitions share it equally. One
// fetch may come on top.
type Buffer struct {
	// Records is zero for 250,000.
	Records int

	// Bytes counts keys, bodies, headers, and 256 for each record. Zero means 64 MiB.
	Bytes int
}

// Commit says how often progress is stored. After a crash, what was finished but not
// stored runs again. A stop or a revoke always commits.
type Commit struct {
	// Every is the longest that finished work waits for a commit. Zero means 250 ms, or
	// 100 ms under ExactlyOnce, where outputs wait for it too. RabbitMQ and Pulsar get their
	// acknowledgements within milliseconds anyway.
	Every time.Duration

	// EachRecord makes a partition or key wait, after each call, until its writes are
	// confirmed and its progress is stored. It costs a round trip for each call.
	EachRecord bool
}

// Run consumes until ctx is cancelled. It then lets running handlers finish, commits,
// leaves the group and returns nil.
//
// It returns an error, with nothing lost, if the settings are wrong, the broker cannot
// be reached at the start, or the listener cannot go on: see [Stop], [ErrRefused] and
// [ErrAbandoned]. Once it has returned, it may be called again.
func (l *Listener) Run(ctx context.Context, broker Broker) error {
	c := l.controlled()
	e, err := c.begin(ctx, l, broker)
	if err != nil {
		return err
	}
	err = l.wrap(e.Run(ctx, broker))

	c.mu.Lock()
	defer c.mu.Unlock()
	c.engine, c.err = nil, err
	return err
}

// begin makes the engine for a run.
func (c *control) begin(ctx context.Context, l *Listener, broker Broker) (*engine.Engine, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.engine != nil {
		return nil, l.wrap(errors.New("it is running already: for another member of the group, run a copy"))
	}
	if c.ran, c.err = true, l.wrap(l.check(broker)); c.err != nil {
		return nil, c.err
	}
	cfg := l.config(ctx)
	cfg.Pauses = c.pauses
	c.engine = engine.New(cfg)
	return c.engine, nil
}

func (l *Listener) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("hearken: listener %q: %w", l.Name, err)
}
