package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// Scan implements [driver.Archive].
func (a *archive) Scan(ctx context.Context, name string, from driver.Cursor, fn func(driver.LetterID, *driver.Record) error) (driver.Cursor, error) {
	log, err := a.openDeadLetters(ctx, name)
	if err != nil {
		return from, err
	}
	for key := range from {
		if !strings.HasPrefix(key, log.cursorPrefix()) {
			return from, fmt.Errorf("kafka: %w", driver.ErrReplaced)
		}
	}
	cursor := cloneCursor(from)
	if err := log.readOn(ctx, cursor, func(rec *driver.Record) error { return fn(letterID(rec), rec) }); err != nil {
		return from, err
	}
	return cursor, nil
}

// Read implements [driver.Archive].
func (a *archive) Read(ctx context.Context, name string, ids []driver.LetterID, fn func(driver.LetterID, *driver.Record) error) error {
	log, err := a.openDeadLetters(ctx, name)
	if err != nil {
		return err
	}
	offsets := map[int32][]int64{}
	for _, id := range ids {
		offsets[id.Partition] = append(offsets[id.Partition], id.Offset)
	}
	var stretches []stretch
	for _, whole := range log.stretches {
		if whole.only = offsets[whole.partition]; whole.only != nil {
			slices.Sort(whole.only)
			stretches = append(stretches, whole)
		}
	}
	return log.read(ctx, stretches, func(rec *driver.Record) error {
		kept := *rec
		detach(&kept)
		return fn(letterID(rec), &kept)
	})
}

func (a *archive) openDeadLetters(ctx context.Context, name string) (*topicLog, error) {
	if err := checkTopicName(name); err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	topics, err := a.admin.locate(ctx, false, name)
	if err == nil {
		err = topics[name].check("dead-letter topic", kmsg.ACLOperationRead)
	}
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	return openLog(ctx, a.admin.client, topics[name], readCommitted)
}

// Entries implements [driver.Archive].
func (a *archive) Entries(ctx context.Context, name string, routes []driver.Route, from driver.Cursor, fn func(driver.Entry)) (driver.Cursor, error) {
	names := []string{wire.LedgerTopic(name)}
	for _, route := range routes {
		names = append(names, wire.RedriveTopic(route.Group, route.Topic))
	}
	topics, err := a.admin.locate(ctx, false, slices.DeleteFunc(names, func(name string) bool { return checkTopicName(name) != nil })...)
	if err != nil {
		return from, fmt.Errorf("kafka: %w", err)
	}
	cursor := cloneCursor(from)
	for _, topic := range topics {
		if topic.missing() || topic.denies(kmsg.ACLOperationRead) {
			continue
		}
		// The end lies past any open transaction, which is waited out. An entry that
		// was missed behind one would have its letter sent twice.
		log, err := openLog(ctx, a.admin.client, topic, readUncommitted)
		if err == nil {
			err = log.readOn(ctx, cursor, func(rec *driver.Record) error {
				if dlt, entry, ok := wire.EntryOf(rec); ok && dlt == name {
					fn(entry)
				}
				return nil
			})
		}
		if err != nil && !isDenied(err) {
			return from, err
		}
	}
	return cursor, nil
}

// readOn reads what lies past the cursor, and moves it to the log's end.
func (l *topicLog) readOn(ctx context.Context, cursor driver.Cursor, fn func(*driver.Record) error) error {
	key := func(s stretch) string { return fmt.Sprint(l.cursorPrefix(), s.partition) }
	stretches := slices.Clone(l.stretches)
	for i, s := range stretches {
		stretches[i].start = max(s.start, cursor[key(s)])
	}
	if err := l.read(ctx, stretches, fn); err != nil {
		return err
	}
	for _, s := range stretches {
		cursor[key(s)] = max(s.start, s.end)
	}
	return nil
}

// cursorPrefix has the topic's id in it, so that a cursor is of no effect on the topic's namesake.
func (l *topicLog) cursorPrefix() string { return fmt.Sprintf("%s %x ", l.topic.name, l.topic.id) }

// cloneCursor is never nil.
func cloneCursor(from driver.Cursor) driver.Cursor {
	cursor := driver.Cursor{}
	maps.Copy(cursor, from)
	return cursor
}

func letterID(rec *driver.Record) driver.LetterID {
	return driver.LetterID{Partition: rec.Partition, Offset: rec.Offset}
}
