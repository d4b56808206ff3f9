package hearkentest

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/engine"
)

// A Broker is an in-memory [hearken.Broker] that behaves as Kafka does: it has
// partitions, consumer groups, committed offsets and checkpoints, retry topics and
// transactions, and its records carry the same headers. Topics come into being on first use.
//
// The zero Broker is ready to use. Its methods are safe for concurrent use. Do not
// copy it or set its fields after first use, or use it both inside and outside a
// [testing/synctest] bubble.
type Broker struct {
	// Partitions is how many each topic has. Zero means 1.
	Partitions int

	// MaxRecordBytes bounds a record's key, body and headers together. A larger one
	// is refused; a dead letter has extra room for its headers. Zero means 1 MiB.
	MaxRecordBytes int

	// Patience is how long a [Run] waits for its listener's next step before it
	// fails the test. Zero means 30 seconds, or a day in a bubble's virtual time.
	// [Run.Deliver] adds the delays of the listener's policy.
	Patience time.Duration

	// One lock and one condition serve the broker, its consumers and its runs.
	// Nothing calls a listener with the lock held.
	mu      sync.Mutex
	changed sync.Cond

	topics      map[string]*topic
	names       []string // of the topics, oldest first
	groups      map[string]*group
	publishErrs map[string]error
	commitErr   error

	// process keeps one test's crash quarantine from holding up another's listeners.
	process engine.Process
}

var _ hearken.Broker = (*Broker)(nil)

// Publish stores copies of the records, and returns them with their partitions
// and offsets. It is the test's own way in, so [Broker.FailPublish] does not
// affect it. It panics if Kafka would refuse a record.
//
// Equal keys share a partition, though not the one that Kafka would choose.
// Records with no key take the partitions in turn.
func (b *Broker) Publish(records ...hearken.Outgoing) []hearken.Record {
	b.lock()
	defer b.mu.Unlock()
	stored, err := b.storeAll(records)
	if err != nil {
		panic(fmt.Errorf("hearkentest: Publish: %w", err))
	}
	return stored
}

// Records returns all that a topic holds, by partition and then by offset.
func (b *Broker) Records(topic string) []hearken.Record {
	b.lock()
	defer b.mu.Unlock()
	var records []hearken.Record
	for _, log := range b.logs(topic) {
		for _, rec := range log.records {
			records = append(records, hearken.Record(rec))
		}
	}
	return records
}

// Committed returns the group's offset in a partition, which is that of its first
// unfinished record, or -1 if the group has committed none.
func (b *Broker) Committed(group, topic string, partition int32) int64 {
	b.lock()
	defer b.mu.Unlock()
	if logs := b.logs(topic); 0 <= partition && int(partition) < len(logs) {
		if progress, ok := logs[partition].commits[group]; ok {
			return progress.Offset
		}
	}
	return -1
}

// Unfinished returns the records of a topic that the group would be given after a
// crash: those that neither its offsets nor its checkpoints show as done.
func (b *Broker) Unfinished(group, topic string) []hearken.Record {
	b.lock()
	defer b.mu.Unlock()
	var records []hearken.Record
	for _, log := range b.logs(topic) {
		progress := log.commits[group]
		for _, rec := range log.records {
			if !isDone(progress, rec.Offset) {
				records = append(records, hearken.Record(rec))
			}
		}
	}
	return records
}

// FailPublish makes every write to the topic by a listener or a publisher fail
// with err, until it is called with nil. A listener retries such a write, unless
// err wraps [hearken.ErrRefused].
func (b *Broker) FailPublish(topic string, err error) {
	b.update(func() { b.publishErrs[topic] = err })
}

// FailCommit makes every commit fail with err, until it is called with nil. A
// listener retries such a commit, unless err wraps [hearken.ErrRefused]. Under
// ExactlyOnce it aborts the transaction, so a record with outputs has no outcome.
func (b *Broker) FailCommit(err error) {
	b.update(func() { b.commitErr = err })
}

// lock takes the lock, and readies a zero Broker.
func (b *Broker) lock() {
	b.mu.Lock()
	if b.changed.L == nil {
		b.changed.L = &b.mu
		b.topics = map[string]*topic{}
		b.groups = map[string]*group{}
		b.publishErrs = map[string]error{}
	}
}

// update runs change under the lock, and wakes all that wait.
func (b *Broker) update(change func()) {
	b.lock()
	defer b.mu.Unlock()
	change()
	b.changed.Broadcast()
}

// await blocks until ready or ctx's end, and reports whether it was ready. The
// caller holds the lock, and so does each call of ready.
func (b *Broker) await(ctx context.Context, ready func() bool) bool {
	if ready() {
		return true
	}
	stop := context.AfterFunc(ctx, func() { b.update(func() {}) })
	defer stop()
	for ctx.Err() == nil {
		b.changed.Wait()
		if ready() {
			return true
		}
	}
	return false
}
