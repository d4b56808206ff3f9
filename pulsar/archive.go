package pulsar

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

var _ driver.Archivist = (*Broker)(nil)

// OpenArchive connects for looking at dead letters. Programs call deadletter.Open instead.
func (b *Broker) OpenArchive(ctx context.Context) (driver.Archive, error) {
	set, err := b.settings()
	if err != nil {
		return nil, err
	}
	client, err := set.connect(ctx)
	if err != nil {
		return nil, err
	}
	return &archive{client: client, publisher: newPublisher(set, client)}, nil
}

// An archive reads with Readers, which move no subscription.
type archive struct {
	client    pulsar.Client
	publisher *publisher
}

// Topics implements [driver.Archive].
func (*archive) Topics(context.Context) ([]driver.ArchiveTopic, error) {
	return nil, fmt.Errorf("pulsar: listing topics takes the admin API: %w", errors.ErrUnsupported)
}

// Scan implements [driver.Archive].
func (a *archive) Scan(ctx context.Context, topic string, from driver.Cursor, fn func(driver.LetterID, *driver.Record) error) (driver.Cursor, error) {
	cursor := resume(from)
	if err := a.follow(ctx, topic, cursor, fn); err != nil {
		return from, err
	}
	return cursor, nil
}

// Read implements [driver.Archive].
func (a *archive) Read(ctx context.Context, topic string, ids []driver.LetterID, fn func(driver.LetterID, *driver.Record) error) error {
	wanted := make(map[int32][]int64)
	for _, id := range ids {
		wanted[id.Partition] = append(wanted[id.Partition], id.Offset)
	}
	spans, err := a.spansOf(ctx, topic)
	if err != nil {
		return err
	}
	for _, s := range spans {
		offsets := slices.Sorted(slices.Values(wanted[s.partition]))
		if len(offsets) == 0 {
			continue
		}
		s.first, s.last = offsets[0], offsets[len(offsets)-1]
		err := s.read(ctx, a.client, func(id driver.LetterID, rec *driver.Record) error {
			if _, found := slices.BinarySearch(offsets, id.Offset); !found {
				return nil
			}
			return fn(id, rec)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Entries implements [driver.Archive].
func (a *archive) Entries(ctx context.Context, topic string, routes []driver.Route, from driver.Cursor, fn func(driver.Entry)) (driver.Cursor, error) {
	// A cursor goes by full names, so a topic that two routes spell differently is read once.
	logs := []string{wire.LedgerTopic(topic)}
	for _, route := range routes {
		if route.Group != "" && route.Topic != "" {
			logs = append(logs, wire.PulsarRedriveTopic(route.Group, route.Topic))
		}
	}
	cursor, full := resume(from), wire.PulsarFullName(topic)
	for _, log := range logs {
		err := a.follow(ctx, log, cursor, func(_ driver.LetterID, rec *driver.Record) error {
			if dlt, entry, ok := wire.EntryOf(rec); ok && wire.PulsarFullName(dlt) == full {
				fn(entry)
			}
			return nil
		})
		if err != nil && !errors.Is(err, errNoTopic) { // then nothing has been noted there
			return from, err
		}
	}
	return cursor, nil
}

// Close implements [driver.Archive].
func (a *archive) Close() error {
	defer closeSoon(a.client.Close)
	return a.publisher.Close()
}

// resume returns a cursor that may be moved. For each partition's name it holds the lowest
// offset that has not been read.
func resume(from driver.Cursor) driver.Cursor {
	cursor := make(driver.Cursor, len(from))
	maps.Copy(cursor, from)
	return cursor
}

// follow reads a topic from the cursor to its present end, and moves the cursor.
func (a *archive) follow(ctx context.Context, topic string, cursor driver.Cursor, fn func(driver.LetterID, *driver.Record) error) error {
	spans, err := a.spansOf(ctx, topic)
	if err != nil {
		return err
	}
	for _, s := range spans {
		s.first = cursor[s.name]
		err := s.read(ctx, a.client, func(id driver.LetterID, rec *driver.Record) error {
			cursor[s.name] = id.Offset + 1
			return fn(id, rec)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
