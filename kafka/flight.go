package kafka

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// errBystander is the fate of a record through no fault of its own.
var errBystander = errors.New("dropped with the batch of a call that gave up")

// A flight is records that are with the client together.
type flight struct {
	failed atomic.Bool
	landed chan struct{}

	mu      sync.Mutex
	waiting int
	answers []kgo.ProduceResult
}

// fly sends the parcels and waits for their answers, or for ctx to end: the client
// does not give up on a record that it has sent. The result is nil if all were confirmed.
func (p *producer) fly(ctx context.Context, client *kgo.Client, parcels []parcel) []error {
	records, size := pack(ctx, parcels)
	f := &flight{landed: make(chan struct{}), waiting: len(records), answers: make([]kgo.ProduceResult, 0, len(records))}
	p.handOver(ctx, client, records, size, f.answer)
	select {
	case <-f.landed:
		if !f.failed.Load() {
			return nil
		}
	case <-ctx.Done():
	}
	return f.results(ctx, records)
}

func (p *producer) handOver(ctx context.Context, client *kgo.Client, records []kgo.Record, size int, answer func(*kgo.Record, error)) {
	if len(records) > 1 && p.hasRoom(len(records), size) {
		defer p.boarding.begin()()
	}
	for i := range records {
		if err := ctx.Err(); err != nil {
			answer(&records[i], err)
		} else {
			client.Produce(ctx, &records[i], answer)
		}
	}
}

// hasRoom reports whether the client can take the records without waiting for an answer.
func (p *producer) hasRoom(records, size int) bool {
	return p.conn.BufferedProduceRecords()+int64(records) <= p.maxRecords &&
		(p.maxBytes == 0 || p.conn.BufferedProduceBytes()+int64(size) <= p.maxBytes)
}

func (f *flight) answer(record *kgo.Record, err error) {
	if err != nil {
		f.failed.Store(true)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answers = append(f.answers, kgo.ProduceResult{Record: record, Err: err})
	if f.waiting--; f.waiting == 0 {
		close(f.landed)
	}
}

func (f *flight) results(ctx context.Context, records []kgo.Record) []error {
	f.mu.Lock()
	defer f.mu.Unlock()
	answers := make(map[*kgo.Record]error, len(f.answers))
	for _, answer := range f.answers {
		answers[answer.Record] = answer.Err
	}
	errs := make([]error, len(records))
	for i := range records {
		switch err, answered := answers[&records[i]]; {
		case !answered:
			errs[i] = ctx.Err()
		case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
			errs[i] = errBystander
		default:
			errs[i] = err
		}
	}
	return errs
}

// pack makes the client's records, in three allocations at most. It copies the
// bytes, because the client may send them after the caller has moved on.
func pack(ctx context.Context, parcels []parcel) (records []kgo.Record, size int) {
	var headerCount int
	for i := range parcels {
		size += parcels[i].Size()
		headerCount += len(parcels[i].Headers)
	}
	records = make([]kgo.Record, len(parcels))
	headers := make([]kgo.RecordHeader, 0, headerCount)
	bytes := make(arena, 0, size)
	now := time.Now()
	var pinned context.Context

	for i := range parcels {
		parcel, record := &parcels[i], &records[i]
		record.Topic, record.Partition, record.Timestamp = parcel.Topic, -1, now
		record.Key, record.Value = bytes.clone(parcel.Key), bytes.clone(parcel.Body)
		first := len(headers)
		for _, header := range parcel.Headers {
			headers = append(headers, kgo.RecordHeader{Key: header.Key, Value: bytes.clone(header.Value)})
		}
		record.Headers = headers[first:len(headers):len(headers)] // a hook may append
		if parcel.Partition != nil {
			if pinned == nil {
				pinned = pin(ctx)
			}
			record.Partition, record.Context = *parcel.Partition, pinned
		}
	}
	return records, size
}

// An arena holds many small copies in one allocation.
type arena []byte

// clone keeps nil apart from empty, as Kafka does.
func (a *arena) clone(b []byte) []byte {
	if b == nil {
		return nil
	}
	start := len(*a)
	*a = append(*a, b...)
	return (*a)[start:len(*a):len(*a)]
}
