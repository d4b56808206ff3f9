package wire

import (
	"bytes"
	"math"
	"strconv"
)

// A ticket is the value of [RetryHeader] or [failureHeader]. It is ASCII: a version, and
// then the fields that are not zero.
//
//	v1 attempts=2 stage=1 due=1767225660000 delay=60000 since=1767225599900
//
// A reader skips fields that it does not know, so adding one needs no new version.
type ticket struct {
	attempts int64 // calls that the record has had
	stage    int64 // delays that it has been sent to, this one included
	due      int64 // in Unix milliseconds
	delay    int64 // in milliseconds
	since    int64 // its first failure, in Unix milliseconds

	// extra is the only field under Spring's names: the calls that its header does not count.
	extra int64

	// Only in a [failureHeader].
	failed int64 // its last failure, in Unix milliseconds
	badKey int64 // 1 if its key is at fault

	// Only on Pulsar: where and when, in Unix milliseconds, the record was first received.
	partition, offset, time int64
}

const ticketVersion = "v1"

var ticketFields = [...]string{"attempts", "stage", "due", "delay", "since", "extra", "failed", "badkey", "partition", "offset", "time"}

// values lists the fields in the order of ticketFields.
func (t *ticket) values() [len(ticketFields)]*int64 {
	return [...]*int64{&t.attempts, &t.stage, &t.due, &t.delay, &t.since, &t.extra, &t.failed, &t.badKey, &t.partition, &t.offset, &t.time}
}

func (l *headerList) addTicket(t ticket) { l.add(RetryHeader, t.appendTo(l.free)) }

func (t ticket) appendTo(value []byte) []byte {
	value = append(value, ticketVersion...)
	for i, n := range t.values() {
		if *n > 0 {
			value = append(append(append(value, ' '), ticketFields[i]...), '=')
			value = strconv.AppendInt(value, *n, 10)
		}
	}
	return value
}

// parseTicket leaves at zero each field that is missing or damaged, and all of them
// for a version that it does not know.
func parseTicket(value []byte) (t ticket) {
	fields, known := bytes.CutPrefix(value, []byte(ticketVersion+" "))
	for known && len(fields) > 0 {
		var field []byte
		field, fields, _ = bytes.Cut(fields, []byte(" "))
		name, digits, _ := bytes.Cut(field, []byte("="))
		for i, into := range t.values() {
			if string(name) != ticketFields[i] {
				continue
			}
			if n, err := strconv.ParseInt(string(digits), 10, 64); err == nil && n > 0 {
				*into = n
			}
		}
	}
	return t
}

// asCount keeps a number from a header far from overflow.
func asCount(n int64) int { return int(min(n, math.MaxInt32/2)) }
