package hearkentest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/checkpoint"
	"github.com/hearken-go/hearken/internal/wire"
)

const defaultMaxRecordBytes = 1 << 20

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

type topic struct {
	logs    []*partitionLog
	keyless int // how many records without a key it has placed
}

// A partitionLog is one partition, with what each group has committed in it.
type partitionLog struct {
	topic     string
	topicID   [16]byte
	partition int32
	records   []driver.Record // indexed by offset, and never changed once appended
	commits   map[string]driver.Progress
}

// logs returns the partitions of a topic, and none if it does not exist.
func (b *Broker) logs(name string) []*partitionLog {
	if t := b.topics[name]; t != nil {
		return t.logs
	}
	return nil
}

// ensureTopic returns the named topic, which it creates if need be.
func (b *Broker) ensureTopic(name string) (*topic, error) {
	if t := b.topics[name]; t != nil {
		return t, nil
	}
	if !legalTopic.MatchString(name) || name == "." || name == ".." {
		return nil, fmt.Errorf("%w: %q is not a topic name; use 1 to 249 letters, digits, '.', '_' or '-'", driver.ErrRefused, name)
	}
	var id [16]byte
	rand.Read(id[:])
	t := &topic{}
	for partition := range int32(max(b.Partitions, 1)) {
		t.logs = append(t.logs, &partitionLog{topic: name, topicID: id, partition: partition, commits: map[string]driver.Progress{}})
	}
	b.topics[name] = t
	return t, nil
}

// storeAll stores the test's own records, up to the first that is refused.
func (b *Broker) storeAll(records []hearken.Outgoing) ([]hearken.Record, error) {
	defer b.changed.Broadcast()
	stored := make([]hearken.Record, len(records))
	for i, out := range records {
		w := driver.Write{Outgoing: driver.Outgoing(out)}
		log, err := b.admit(&w)
		if err != nil {
			return nil, fmt.Errorf("record %d: %w", i, err)
		}
		stored[i] = hearken.Record(log.append(&w.Outgoing))
	}
	return stored, nil
}

// admit returns the partition that would take the record, whose texts it may cut to fit.
func (b *Broker) admit(w *driver.Write) (*partitionLog, error) {
	if w.Exchange != "" {
		return nil, fmt.Errorf("%w: %w: Kafka has no exchanges; set Topic instead", driver.ErrRefused, errors.ErrUnsupported)
	}
	t, err := b.ensureTopic(w.Topic)
	if err != nil {
		return nil, err
	}
	limit := cmp.Or(b.MaxRecordBytes, defaultMaxRecordBytes)
	if w.Source != "" {
		limit += wire.HeaderBudget
		wire.Fit(&w.Outgoing, limit)
	}
	if size := w.Size(); size > limit {
		return nil, fmt.Errorf("%w: a record of %d bytes is too large for topic %q, which takes %d", driver.ErrRefused, size, w.Topic, limit)
	}
	return t.place(w)
}

// place chooses a record's partition.
func (t *topic) place(w *driver.Write) (*partitionLog, error) {
	switch {
	case w.Partition != nil && 0 <= *w.Partition && int(*w.Partition) < len(t.logs):
		return t.logs[*w.Partition], nil
	case w.Partition != nil && w.Source == "":
		return nil, fmt.Errorf("%w: topic %q has no partition %d, only %d from 0", driver.ErrRefused, w.Topic, *w.Partition, len(t.logs))
	case w.Key != nil:
		return t.logs[crc32.ChecksumIEEE(w.Key)%uint32(len(t.logs))], nil
	}
	log := t.logs[t.keyless%len(t.logs)]
	t.keyless++
	return log, nil
}

func (l *partitionLog) append(out *driver.Outgoing) driver.Record {
	rec := driver.Record{
		Topic:     l.topic,
		Partition: l.partition,
		Offset:    l.end(),
		Key:       cloneBytes(out.Key),
		Body:      cloneBytes(out.Body),
		Time:      time.Now().Truncate(time.Millisecond),
	}
	if len(out.Headers) > 0 {
		rec.Headers = make([]driver.Header, len(out.Headers))
		for i, header := range out.Headers {
			rec.Headers[i] = driver.Header{Key: header.Key, Value: cloneBytes(header.Value)}
		}
	}
	l.records = append(l.records, rec)
	return rec
}

// cloneBytes keeps nil apart from empty, and leaves no spare capacity for two
// readers to append into.
func cloneBytes(b []byte) []byte { return slices.Clip(bytes.Clone(b)) }

func (l *partitionLog) end() int64 { return int64(len(l.records)) }

// keep returns as much of p as Kafka's commit metadata would hold.
func (l *partitionLog) keep(p driver.Progress) (driver.Progress, error) {
	metadata := checkpoint.Encode(p, l.topicID, checkpoint.NoEpoch, checkpoint.DefaultLimit)
	kept, _, err := checkpoint.Decode(metadata, p.Offset, l.topicID)
	if err != nil {
		return driver.Progress{}, fmt.Errorf("%w: the progress of %s/%d is inconsistent: %w", driver.ErrRefused, l.topic, l.partition, err)
	}
	return kept, nil
}

func isDone(p driver.Progress, offset int64) bool {
	_, pending := slices.BinarySearchFunc(p.Pending, offset, func(p driver.Pending, offset int64) int {
		return cmp.Compare(p.Offset, offset)
	})
	return offset < p.Horizon && !pending
}
