package wire

import (
	"bytes"
	"cmp"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// PulsarRetry builds the record that brings rec back after a delay. It says nothing of the
// failure, since properties cannot repeat and rec may be a dead letter that has its own.
func PulsarRetry(rec *driver.Record, fault *driver.Fault, delay time.Duration, now time.Time) driver.Outgoing {
	t := pulsarTicket(rec, fault)
	t.stage, t.delay, t.due = int64(fault.History.Stage)+1, millis(delay), unixMilliUp(now.Add(delay))
	list := headerList{headers: without(rec.Headers, isPulsarTransit)}
	list.addTicket(t)
	list.addFirstID(driver.LastHeader(rec.Headers, PulsarMessageID))
	list.addRedrive(fault)
	return driver.Outgoing{Topic: PulsarRetryTopic(fault.Group, rec.Topic, delay), Key: rec.Key, Body: rec.Body, Headers: list.headers}
}

func (l *headerList) addFirstID(id []byte) {
	if id != nil {
		l.headers = append(l.headers, driver.Header{Key: pulsarFirstID, Value: id})
	}
}

// PulsarDue is when a record of [PulsarRetry] is due, and zero for any other.
func PulsarDue(headers []driver.Header) time.Time {
	return timeAt(parseTicket(driver.LastHeader(headers, RetryHeader)).due)
}

// PulsarRedrive builds the record that takes a dead letter back along a route.
func PulsarRedrive(dlt string, letter *driver.Letter) driver.Outgoing {
	headers := letter.Record.Headers
	from, _ := glancePulsar(headers)
	m := mark{dlt: dlt, letter: letter.ID}
	if from.offset >= 0 {
		m.origin, m.time = &driver.LetterID{Partition: from.partition, Offset: from.offset}, from.time.UnixMilli()
	}
	out := PulsarToSource(letter)
	list := headerList{headers: out.Headers}
	list.add(RedriveHeader, m.bytes())
	list.addFirstID(driver.LastHeader(headers, pulsarOriginID))
	out.Topic, out.Headers = PulsarRedriveTopic(letter.Route.Group, letter.Route.Topic), list.headers
	return out
}

// PulsarToSource rebuilds the record that a dead letter came from. It shares the letter's bytes.
func PulsarToSource(letter *driver.Letter) driver.Outgoing {
	rec := &letter.Record
	return driver.Outgoing{Topic: letter.Route.Topic, Key: rec.Key, Body: rec.Body, Headers: without(rec.Headers, func(key string) bool {
		return isPulsarFailure(key) || key == pulsarReconsumed || key == pulsarDelay // a client's count starts again
	})}
}

// A PulsarReturn is a topic through which one source's records come back to a group.
type PulsarReturn struct {
	Group, Source string
	Redrive       bool // or else it is a retry topic
}

// Restore turns a record of the topic back into the one that was first received, as
// [Chain.Restore] does. It reports false for a receipt, which is not for a handler.
func (r PulsarReturn) Restore(rec *driver.Record, fetched time.Time) (history driver.History, ok bool) {
	get := func(key string) []byte { return driver.LastHeader(rec.Headers, key) }
	redrive := get(RedriveHeader)
	if r.Redrive && redrive == nil && get(NoteHeader) != nil {
		return driver.History{}, false
	}

	m, redriven := parseMark(redrive)
	t := parseTicket(get(RetryHeader))
	if !r.Redrive {
		history.Attempts, history.Stage = asCount(t.attempts), cmp.Or(asCount(t.stage), 1)
		history.Since = cmp.Or(timeAt(t.since), rec.Time)
		delay := time.Duration(min(t.delay, maxMillis)) * time.Millisecond
		history.Due = dueAt(timeAt(t.due), rec.Time, fetched, RetryTopic{Delay: delay, first: history.Stage})
	}
	history.Redriven = redriven || r.Redrive
	if redriven {
		history.Trail = []driver.Header{{Key: RedriveHeader, Value: bytes.Clone(redrive)}}
		history.Receipt = func(outcome string) driver.Outgoing {
			return note(PulsarRedriveTopic(r.Group, r.Source), mark{dlt: m.dlt, letter: m.letter, kind: driver.Ended, outcome: outcome})
		}
	}

	switch {
	case t.stage > 0:
		rec.Partition, rec.Offset, rec.Time = t.place()
	case m.origin != nil:
		rec.Partition, rec.Offset, rec.Time = m.origin.Partition, m.origin.Offset, timeAt(m.time)
	default:
		rec.Offset = -1 - rec.Offset
	}
	id := get(pulsarFirstID)
	if id == nil {
		id = get(PulsarMessageID)
	}
	rec.Topic = r.Source
	rec.Headers = append(without(rec.Headers, isPulsarTransit), driver.Header{Key: PulsarMessageID, Value: id})
	return history, true
}
