package hearkentest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

// A Result is what became of a delivered record.
type Result struct {
	hearken.Record

	// Outcome is the final one, after any delays. It is empty if the listener ended before
	// the record did, and [hearken.Delayed] only if [hearken.Policy.Forward] sent a retry
	// where the listener does not read.
	Outcome hearken.Outcome

	// Errs has the error of each attempt that failed, oldest first, and then any
	// other that ended the record, such as the refusal of an output.
	Errs []error

	// Sent is what the handler or [hearken.Policy.Decide] sent, even if the broker refused it.
	Sent []hearken.Outgoing

	// Destination is where a failed record was forwarded.
	Destination string
}

// A delivery is a result in the making.
type delivery struct {
	Result
	lastFailed bool // the latest attempt's error is in Errs

	places  []position         // where it was published, and where its retries lie
	carried []hearken.Outgoing // sent along with its retries
}

// A position is where a record is stored.
type position struct {
	topic     string
	partition int32
	offset    int64
}

func positionOf(rec hearken.Record) position { return position{rec.Topic, rec.Partition, rec.Offset} }

// JSON returns a record whose body is the JSON encoding of value. An empty key
// means none. It panics if value cannot be encoded.
func JSON[T any](topic, key string, value T) hearken.Outgoing {
	body, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Errorf("hearkentest: JSON: %w", err))
	}
	out := hearken.Outgoing{Topic: topic, Body: body}
	if key != "" {
		out.Key = []byte(key)
	}
	return out
}

// Deliver publishes records to the listener's topics, and returns their results
// in the same order. It waits until each has its outcome, all that was written for
// it is stored, and it is committed; under [Broker.FailCommit] it does not wait for
// the commit. It follows a record through the delays of [hearken.Policy.Later]. Any
// member of the group that [Broker.Start] began may handle a record.
//
// A topic that [hearken.Listener.Pattern] matches need not exist yet. Under
// [hearken.Listener.Partitions], a record that names no partition goes to the first
// that is listed for its topic.
//
// If the listener ends first, Deliver returns what is known, and [Run.Stop] has
// the reason.
func (r *Run) Deliver(records ...hearken.Outgoing) []Result {
	r.t.Helper()
	b := r.broker
	b.lock()
	defer b.mu.Unlock()

	records = slices.Clone(records)
	for i := range records {
		r.address(&records[i])
	}
	stored, err := b.storeAll(records)
	if err != nil {
		r.t.Fatalf("hearkentest: Deliver: %v", err)
	}

	awaited := r.consumer.group.awaited
	deliveries := make([]delivery, len(stored))
	for i, rec := range stored {
		deliveries[i].Record, deliveries[i].places = rec, []position{positionOf(rec)}
		awaited[positionOf(rec)] = &deliveries[i]
	}
	for i := range deliveries {
		d := &deliveries[i]
		if !r.delivered(d) && !r.await(r.consumer.totalDelay(), func() bool { return r.delivered(d) }) {
			r.giveUp(fmt.Sprintf("to finish offset %d of %s/%d", d.Offset, d.Topic, d.Partition), ": "+d.state())
		}
	}

	results := make([]Result, len(deliveries))
	for i, d := range deliveries {
		results[i] = d.Result
		delete(awaited, positionOf(d.Record))
	}
	return results
}

// address makes sure that the record will land where the listener reads.
func (r *Run) address(out *hearken.Outgoing) {
	r.t.Helper()
	c := r.consumer
	switch {
	case c.sub.Partitions != nil:
		i := slices.IndexFunc(c.sub.Partitions, func(p driver.Partition) bool {
			return p.Topic == out.Topic && (out.Partition == nil || p.ID == *out.Partition)
		})
		if i < 0 {
			r.t.Fatalf("hearkentest: Deliver: listener %q reads %v, not that partition of %q; for others use Broker.Publish", r.name, c.sub.Partitions, out.Topic)
		}
		out.Partition = new(c.sub.Partitions[i].ID)
	case !slices.Contains(c.sources, out.Topic) && !c.pattern.Adds(out.Topic):
		r.t.Fatalf("hearkentest: Deliver: listener %q reads %q, not %q; for other topics use Broker.Publish", r.name, c.sources, out.Topic)
	}
}

func (r *Run) delivered(d *delivery) bool {
	uncommitted := func(at position) bool {
		return !isDone(r.broker.logs(at.topic)[at.partition].commits[r.name], at.offset)
	}
	return d.Outcome != "" && (r.broker.commitErr != nil || !slices.ContainsFunc(d.places, uncommitted))
}

// state says how far an unfinished delivery has come.
func (d *delivery) state() string {
	switch {
	case d.Outcome != "":
		return fmt.Sprintf("it has the outcome %q, but is not committed", d.Outcome)
	case len(d.Errs) > 0:
		return fmt.Sprintf("it has failed %d times, last with: %v", len(d.Errs), d.Errs[len(d.Errs)-1])
	}
	return "it has not failed; its handler has not returned or acknowledged it, an output is unconfirmed, or it waits behind another record"
}

func (r *Run) attempted(_ context.Context, attempt hearken.Attempt) {
	r.observeRecord(attempt.Record, func(d *delivery) {
		if d.lastFailed = attempt.Err != nil; d.lastFailed {
			d.Errs = append(d.Errs, attempt.Err)
		}
	})
}

func (r *Run) finished(result hearken.Result) {
	r.observeRecord(result.Record, func(d *delivery) {
		if result.Err != nil && !d.lastFailed {
			d.Errs = append(d.Errs, result.Err)
		}
		d.Sent = slices.Concat(d.carried, result.Sent)
		if result.Outcome == hearken.Delayed && r.consumer.retries[result.Destination] != nil {
			d.carried = d.Sent
			return
		}
		d.Outcome, d.Destination = result.Outcome, result.Destination
		r.broker.changed.Broadcast()
	})
}

func (r *Run) observeRecord(rec hearken.Record, note func(*delivery)) {
	r.observe(func() {
		if d := r.consumer.group.awaited[positionOf(rec)]; d != nil {
			note(d)
		}
	})
}
