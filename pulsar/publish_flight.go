package pulsar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
	"github.com/hearken-go/hearken/internal/wire"
)

// largeRecord is the size from which a record may be near the broker's limit. Such a record
// joins no batch, since the client never answers for the batches behind one that is too large.
const largeRecord = 32 << 10

// receiptPatience is how long a flight waits while the broker answers for none of its records.
const receiptPatience = 30 * time.Second

var errNoReceipt = errors.New("the broker has not answered in time")

// A flight is the writes of one call that go to one destination.
type flight struct {
	to      destination
	parcels []parcel
}

// A parcel is a write, and the place for its result.
type parcel struct {
	*driver.Write
	err *error
}

// flightsOf groups the writes, and notes in errs those that have no possible destination.
func flightsOf(writes []driver.Write, errs []error) map[destination]*flight {
	flights := make(map[destination]*flight)
	for i := range writes {
		to, err := destinationOf(&writes[i])
		if err != nil {
			errs[i] = err
			continue
		}
		if flights[to] == nil {
			flights[to] = &flight{to: to}
		}
		flights[to].parcels = append(flights[to].parcels, parcel{&writes[i], &errs[i]})
	}
	return flights
}

// batchable reports whether batching is safe and keeps the order. A batch must hold one key for
// KeyShared's sake, so it would move a record ahead of those of other keys that lie between.
func (f *flight) batchable() bool {
	if f.to.forwarded || len(f.parcels) < 2 {
		return false
	}
	seen, last := make(map[string]bool), ""
	for _, p := range f.parcels {
		if p.Size() >= largeRecord {
			return false
		}
		key := batchKeyOf(p.Write)
		if seen[key] && key != last {
			return false
		}
		seen[key], last = true, key
	}
	return len(seen) < len(f.parcels) // else each batch would hold one record
}

// send gives every parcel its result.
func (f *flight) send(ctx context.Context, producers *producerCache) {
	f.to.batched = f.batchable()
	lease, err := producers.acquire(ctx, f.to)
	if err != nil {
		for _, p := range f.parcels {
			p.settle(err)
		}
		return
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := time.AfterFunc(receiptPatience, func() { cancel(errNoReceipt) })
	defer patience.Stop()
	// The client may close the producer by itself, and a send that is under way then panics.
	if err := fault.Guard(func() error {
		f.pipeline(ctx, lease.producer, func() { patience.Reset(receiptPatience) })
		return nil
	}); err != nil {
		for _, p := range f.parcels {
			*p.err = fmt.Errorf("%w: %w", pulsar.ErrProducerClosed, err)
		}
	}

	// Closing a silent producer drops what it holds, which would pile up with each new attempt.
	producers.release(lease, slices.ContainsFunc(f.parcels, func(p parcel) bool {
		return errors.Is(*p.err, pulsar.ErrProducerClosed) || errors.Is(*p.err, errNoReceipt)
	}))
}

func (f *flight) pipeline(ctx context.Context, producer pulsar.Producer, progressed func()) {
	type answer struct {
		at  int
		err error
	}
	answers := make(chan answer, len(f.parcels))
	for i, p := range f.parcels {
		if f.to.forwarded && p.Size() >= largeRecord {
			answers <- answer{i, sendToFit(ctx, producer, *p.Write)}
			progressed()
			continue
		}
		m, err := messageOf(p.Write)
		if err != nil {
			answers <- answer{i, err}
			continue
		}
		producer.SendAsync(ctx, m, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			progressed()
			answers <- answer{i, err}
		})
	}
	if f.to.batched {
		_ = producer.FlushWithCtx(ctx) // each record has its own answer
	}

	answered := make([]bool, len(f.parcels))
	note := func(a answer) {
		answered[a.at] = true
		f.parcels[a.at].settle(a.err)
	}
	for left := len(f.parcels); left > 0 && ctx.Err() == nil; left-- {
		select {
		case a := <-answers:
			note(a)
		case <-ctx.Done():
		}
	}
	for len(answers) > 0 {
		note(<-answers)
	}
	for i, p := range f.parcels {
		if !answered[i] || ctx.Err() != nil && isInterruption(*p.err) {
			*p.err = whyEnded(ctx)
		}
	}
}

// sendToFit waits for the answer, so that no later record overtakes one that has to be cut.
func sendToFit(ctx context.Context, producer pulsar.Producer, w driver.Write) error {
	for {
		m, err := messageOf(&w)
		if err != nil {
			return err
		}
		if _, err = producer.Send(ctx, m); err == nil || !isTooLarge(err) || !wire.ShortenPulsar(&w.Outgoing) {
			return err
		}
	}
}

func (p parcel) settle(err error) {
	if err != nil && (isTooLarge(err) || isFinalAnswer(err) || p.Reply && saysAny(err, "TopicNotFound")) {
		err = fmt.Errorf("%w: %w", driver.ErrRefused, err)
	}
	*p.err = err
}

func isInterruption(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, pulsar.ErrContextExpired)
}

func isTooLarge(err error) bool { return saysAny(err, "exceeds MaxMessageSize") }

// isFinalAnswer reports whether the broker or the client will never accept the destination.
func isFinalAnswer(err error) bool {
	return saysAny(err, "AuthorizationError", "NotAllowedError", "IncompatibleSchema", "TopicTerminated",
		"InvalidTopicName", "Invalid topic", "Invalid short topic name", "strconv.Atoi") // the last is of a partition's number
}
