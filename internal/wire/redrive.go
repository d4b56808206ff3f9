package wire

import (
	"bytes"
	"fmt"

	"github.com/hearken-go/hearken/driver"
)

// A redrive topic holds the records that were sent back to one group, each of which is also the
// entry that says so, and the group's receipts for them. A ledger holds a dead-letter topic's
// other entries.

// RedriveTopic names the topic through which a topic's dead letters return to one group.
func RedriveTopic(group, topic string) string {
	return Chain{Group: group, Topic: topic}.stem() + ".redrive"
}

// LedgerTopic names the topic that notes dismissals and redrives to the source.
func LedgerTopic(dlt string) string { return dlt + ".ledger" }

// Redrive builds the record that takes a dead letter back to the group that failed on it. It
// shares the letter's bytes. Its Partition is that of the original, and only a preference.
func Redrive(dlt string, id driver.LetterID, rec *driver.Record) driver.Outgoing {
	from, m := readOrigin(rec.Headers), mark{dlt: dlt, letter: id}
	if from.partition >= 0 && from.offset >= 0 {
		m.origin = &driver.LetterID{Partition: from.partition, Offset: from.offset}
	}
	if !from.time.IsZero() {
		m.time = from.time.UnixMilli()
	}
	out := ToSource(rec)
	out.Topic = RedriveTopic(string(from.group), out.Topic)
	out.Headers = append(out.Headers, driver.Header{Key: RedriveHeader, Value: m.bytes()})
	return out
}

// ToSource rebuilds the record that a dead letter came from, for its topic and, if that is
// known, its partition. It shares the letter's bytes.
func ToSource(rec *driver.Record) driver.Outgoing {
	from := readOrigin(rec.Headers)
	out := driver.Outgoing{Topic: string(from.topic), Key: rec.Key, Body: rec.Body}
	out.Headers = without(rec.Headers, func(key string) bool { return roleOf(key) != foreign })
	if from.partition >= 0 {
		out.Partition = &from.partition
	}
	return out
}

// RestoreRedriven turns a record of the chain's redrive topic back into the one that was first
// received, as [Chain.Restore] does, and returns a history with no attempts. A receipt is left
// as it is, and is not for a handler.
func (c Chain) RestoreRedriven(rec *driver.Record) (history driver.History, isReceipt bool) {
	value := driver.LastHeader(rec.Headers, RedriveHeader)
	if value == nil && lastIndex(rec.Headers, NoteHeader) >= 0 {
		return driver.History{}, true
	}
	if m, _ := parseMark(value); m.origin != nil {
		rec.Partition, rec.Offset, rec.Time = m.origin.Partition, m.origin.Offset, timeAt(m.time)
	} else {
		rec.Offset = -1 - rec.Offset
	}
	rec.Topic = c.Topic
	if rec.Headers = without(rec.Headers, func(key string) bool { return key == RedriveHeader }); len(rec.Headers) == 0 {
		rec.Headers = nil
	}
	history.Redriven = true
	c.recallRedrive(&history, value)
	return history, false
}

// recallRedrive adds to a history what the value of a [RedriveHeader] says, if it says anything.
func (c Chain) recallRedrive(history *driver.History, value []byte) {
	m, ok := parseMark(value)
	if !ok {
		return
	}
	receipts := RedriveTopic(c.Group, c.Topic)
	history.Redriven = true
	history.Receipt = func(outcome string) driver.Outgoing {
		return note(receipts, mark{dlt: m.dlt, letter: m.letter, kind: driver.Ended, outcome: outcome})
	}
	if lastIndex(history.Trail, RedriveHeader) < 0 {
		history.Trail = append(history.Trail, driver.Header{Key: RedriveHeader, Value: bytes.Clone(value)})
	}
}

// addRedrive passes on the header of a redriven record that has failed again.
func (l *headerList) addRedrive(fault *driver.Fault) {
	if value := driver.LastHeader(fault.History.Trail, RedriveHeader); fault.History.Redriven && value != nil {
		l.headers = append(l.headers, driver.Header{Key: RedriveHeader, Value: value})
	}
}

// Note builds the ledger's record of what was done about a letter.
func Note(dlt string, id driver.LetterID, kind driver.EntryKind) driver.Outgoing {
	return note(LedgerTopic(dlt), mark{dlt: dlt, letter: id, kind: kind})
}

// note keys the record by its letter, so that one letter's notes keep their order.
func note(topic string, m mark) driver.Outgoing {
	return driver.Outgoing{
		Topic:   topic,
		Key:     fmt.Appendf(nil, "%d:%d", m.letter.Partition, m.letter.Offset),
		Body:    []byte{},
		Headers: []driver.Header{{Key: NoteHeader, Value: m.bytes()}},
	}
}

// EntryOf reads a record of a redrive topic or a ledger, and reports false if it notes nothing.
func EntryOf(rec *driver.Record) (dlt string, entry driver.Entry, ok bool) {
	if lastIndex(rec.Headers, RedriveHeader) >= 0 {
		dlt, id, ok := RedrivenFrom(rec.Headers)
		return dlt, driver.Entry{Letter: id, Kind: driver.Redriven, Time: rec.Time}, ok
	}
	m, ok := parseMark(driver.LastHeader(rec.Headers, NoteHeader))
	return m.dlt, driver.Entry{Letter: m.letter, Kind: m.kind, Time: rec.Time, Outcome: m.outcome}, ok && m.kind != 0
}

// RedrivenFrom names the letter that a redriven record, or the dead letter of one, came from.
func RedrivenFrom(headers []driver.Header) (dlt string, id driver.LetterID, ok bool) {
	m, ok := parseMark(driver.LastHeader(headers, RedriveHeader))
	return m.dlt, m.letter, ok
}

// FormatRedrive returns the value of [RedriveHeader] for a broker whose messages have no place.
func FormatRedrive(dlt string, id driver.LetterID) string {
	return string(mark{dlt: dlt, letter: id}.bytes())
}
