package pulsar

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A letter's offset is its message's id, packed so that it keeps its order. Ledgers note these
// offsets, so the layout cannot change.
const (
	letterLedgerBits = 29
	letterEntryBits  = 24
	letterBatchBits  = 10
)

// readPatience is how long a reader waits for a message that the broker has said is there.
const readPatience = 30 * time.Second

var errReaderStalled = errors.New("the broker has stopped sending before the topic's end")

// letterOffset fails, rather than give two letters one id, for a message id that does not fit.
func letterOffset(id pulsar.MessageID) (int64, error) {
	ledger, entry, index := id.LedgerID(), id.EntryID(), int64(max(id.BatchIdx(), 0))
	if ledger>>letterLedgerBits != 0 || entry>>letterEntryBits != 0 || index>>letterBatchBits != 0 {
		return 0, fmt.Errorf("message id %v is too large for the id of a letter", id)
	}
	return (ledger<<letterEntryBits|entry)<<letterBatchBits | index, nil
}

// entryAt names the first message of the batch that holds a letter.
func entryAt(offset int64) pulsar.MessageID {
	if offset <= 0 {
		return pulsar.EarliestMessageID()
	}
	entry := offset >> letterBatchBits
	return pulsar.NewMessageID(entry>>letterEntryBits, entry&(1<<letterEntryBits-1), 0, 0)
}

// A span is the messages of one partition whose offsets lie from first to last.
type span struct {
	topic       string
	name        string // the partition's, in full
	partition   int32
	first, last int64
}

// spansOf returns the whole of each partition. It checks first, as a reader would create the topic.
func (a *archive) spansOf(ctx context.Context, topic string) ([]span, error) {
	if err := checkExists(ctx, a.client, topic); err != nil {
		return nil, fmt.Errorf("pulsar: looking up %s: %w", topic, err)
	}
	names, err := partitionsOf(ctx, a.client, topic)
	if err != nil {
		return nil, fmt.Errorf("pulsar: looking up %s: %w", topic, err)
	}
	spans := make([]span, len(names))
	for i, name := range names {
		spans[i] = span{topic: topic, name: wire.PulsarFullName(name), partition: int32(i), last: math.MaxInt64}
	}
	return spans, nil
}

// read calls fn for those of the span's messages that exist now.
func (s span) read(ctx context.Context, client pulsar.Client, fn func(driver.LetterID, *driver.Record) error) error {
	failed := func(err error) error { return fmt.Errorf("pulsar: reading %s: %w", s.name, err) }
	reader, err := openReader(ctx, client, s.name, entryAt(s.first))
	if err != nil {
		return failed(err)
	}
	defer closeWithin(ctx, reader.Close)
	end, err := lastOffset(ctx, reader)
	if err != nil {
		return failed(err)
	}

	for next, last := s.first, min(s.last, end); next <= last; {
		m, offset, err := nextLetter(ctx, reader)
		if err != nil {
			return failed(err)
		}
		if next <= offset && offset <= last {
			rec, _, _ := recordOf(m, s.topic, s.partition, offset, nil)
			rec.Time = m.PublishTime() // a client's own dead letter keeps the original's event time
			if err := fn(driver.LetterID{Partition: s.partition, Offset: offset}, &rec); err != nil {
				return err
			}
		}
		next = max(next, offset+1)
	}
	return nil
}

// lastOffset is -1 for an empty partition. The reader's HasNext would hide a failure.
func lastOffset(ctx context.Context, reader pulsar.Reader) (int64, error) {
	id, err := acquire(ctx, reader.GetLastMessageID, nil)
	if err != nil || id.EntryID() < 0 {
		return -1, err
	}
	return letterOffset(id)
}

func nextLetter(ctx context.Context, reader pulsar.Reader) (pulsar.Message, int64, error) {
	patient, cancel := context.WithTimeout(ctx, readPatience)
	defer cancel()
	m, err := reader.Next(patient)
	if err != nil {
		if patient.Err() != nil && ctx.Err() == nil {
			err = errReaderStalled
		}
		return nil, 0, err
	}
	offset, err := letterOffset(m.ID())
	return m, offset, err
}
