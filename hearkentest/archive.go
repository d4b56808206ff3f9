package hearkentest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

var _ driver.Archivist = (*Broker)(nil)

// OpenArchive implements [driver.Archivist]. Tests use deadletter.Open.
func (b *Broker) OpenArchive(ctx context.Context) (driver.Archive, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &archive{producer{connection: connection{broker: b}}}, nil
}

// An archive keeps its entries as the Kafka driver does: in redrive topics and a ledger.
type archive struct{ producer }

// Topics implements [driver.Archive].
func (a *archive) Topics(ctx context.Context) (topics []driver.ArchiveTopic, err error) {
	b := a.broker
	b.lock()
	defer b.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(b.topics)) {
		if strings.HasSuffix(name, wire.DeadLetterTopic("")) {
			topics = append(topics, driver.ArchiveTopic{Name: name, Letters: b.countRecords(name)})
		}
	}
	return topics, a.check(ctx)
}

func (b *Broker) countRecords(topic string) (n int64) {
	for _, log := range b.logs(topic) {
		n += log.end()
	}
	return n
}

// partitions returns what a topic holds now, which can be read without the lock.
func (a *archive) partitions(ctx context.Context, topic string) (records [][]driver.Record, err error) {
	a.broker.lock()
	defer a.broker.mu.Unlock()
	for _, log := range a.broker.logs(topic) {
		records = append(records, log.records)
	}
	return records, a.check(ctx)
}

// follow calls fn for the records of a topic from the cursor on, and moves the cursor.
func (a *archive) follow(ctx context.Context, topic string, cursor driver.Cursor, fn func(driver.Record) error) (exists bool, err error) {
	partitions, err := a.partitions(ctx, topic)
	if err != nil {
		return false, err
	}
	for partition, records := range partitions {
		key := fmt.Sprintf("%s/%d", topic, partition)
		for _, rec := range records[min(cursor[key], int64(len(records))):] {
			if err := cmp.Or(ctx.Err(), fn(rec)); err != nil {
				return true, err
			}
		}
		cursor[key] = int64(len(records))
	}
	return partitions != nil, nil
}

func copyCursor(from driver.Cursor) driver.Cursor {
	cursor := driver.Cursor{}
	maps.Copy(cursor, from)
	return cursor
}

// Scan implements [driver.Archive].
func (a *archive) Scan(ctx context.Context, topic string, from driver.Cursor, fn func(driver.LetterID, *driver.Record) error) (driver.Cursor, error) {
	cursor := copyCursor(from)
	exists, err := a.follow(ctx, topic, cursor, func(rec driver.Record) error {
		return fn(driver.LetterID{Partition: rec.Partition, Offset: rec.Offset}, &rec)
	})
	if err == nil && !exists {
		err = fmt.Errorf("hearkentest: there is no topic %q", topic)
	}
	return cursor, err
}

// Read implements [driver.Archive].
func (a *archive) Read(ctx context.Context, topic string, ids []driver.LetterID, fn func(driver.LetterID, *driver.Record) error) error {
	partitions, err := a.partitions(ctx, topic)
	if err != nil {
		return err
	}
	byOffset := func(a, b driver.LetterID) int { return cmp.Compare(a.Offset, b.Offset) }
	for _, id := range slices.SortedFunc(slices.Values(ids), byOffset) {
		if id.Partition < 0 || int(id.Partition) >= len(partitions) || id.Offset < 0 || id.Offset >= int64(len(partitions[id.Partition])) {
			continue
		}
		if err := fn(id, new(partitions[id.Partition][id.Offset])); err != nil {
			return err
		}
	}
	return nil
}

// Entries implements [driver.Archive].
func (a *archive) Entries(ctx context.Context, topic string, routes []driver.Route, from driver.Cursor, fn func(driver.Entry)) (driver.Cursor, error) {
	sources, cursor := []string{wire.LedgerTopic(topic)}, copyCursor(from)
	for _, route := range routes {
		sources = append(sources, wire.RedriveTopic(route.Group, route.Topic))
	}
	for _, source := range sources {
		_, err := a.follow(ctx, source, cursor, func(rec driver.Record) error {
			if dlt, entry, ok := wire.EntryOf(&rec); ok && dlt == topic {
				fn(entry)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return cursor, nil
}

// Target implements [driver.Archive].
func (a *archive) Target(ctx context.Context, route driver.Route, toSource bool) (driver.Target, error) {
	b := a.broker
	b.lock()
	defer b.mu.Unlock()
	if err := a.check(ctx); err != nil {
		return driver.Target{}, err
	}
	if route.Topic == "" {
		return driver.Target{}, errors.New("hearkentest: their headers do not say where they came from; export them, or dismiss them")
	}
	if !toSource {
		if g := b.groups[route.Group]; g == nil || !g.sources[route.Topic] {
			return driver.Target{}, fmt.Errorf("hearkentest: no listener %q has read %q; start one, or redrive to the source", route.Group, route.Topic)
		}
		return driver.Target{Topic: wire.RedriveTopic(route.Group, route.Topic)}, nil
	}
	target := driver.Target{Topic: route.Topic}
	for _, name := range slices.Sorted(maps.Keys(b.groups)) {
		if name != route.Group && b.groups[name].sources[route.Topic] {
			target.OtherGroups = append(target.OtherGroups, name)
		}
	}
	return target, nil
}

// Redrive implements [driver.Archive].
func (a *archive) Redrive(ctx context.Context, topic string, letters []driver.Letter, toSource bool) (errs []error) {
	a.broker.update(func() {
		for i := range letters {
			taken, refused := a.admitAll(ctx, redriveWrites(topic, &letters[i], toSource))
			if refused == nil {
				taken.store()
				continue
			}
			if errs == nil {
				errs = make([]error, len(letters))
			}
			errs[i] = cmp.Or(refused...)
		}
		for _, g := range a.broker.groups {
			g.share()
		}
	})
	return errs
}

func redriveWrites(topic string, letter *driver.Letter, toSource bool) []driver.Write {
	if !toSource {
		return []driver.Write{{Outgoing: wire.Redrive(topic, letter.ID, &letter.Record), Source: letter.Route.Topic}}
	}
	return []driver.Write{
		{Outgoing: wire.ToSource(&letter.Record), Source: letter.Route.Topic},
		{Outgoing: wire.Note(topic, letter.ID, driver.RedrivenToSource)},
	}
}

// Dismiss implements [driver.Archive].
func (a *archive) Dismiss(ctx context.Context, topic string, ids []driver.LetterID) error {
	notes := make([]driver.Outgoing, len(ids))
	for i, id := range ids {
		notes[i] = wire.Note(topic, id, driver.Dismissed)
	}
	return a.Transact(ctx, notes)
}
