package wire

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// PulsarMessageID is the header in which a received record has its message's id. It is
// never published.
const PulsarMessageID = "pulsar_message_id"

// The properties with which Pulsar's own clients, and Spring, describe a dead letter.
const (
	pulsarRealTopic    = "REAL_TOPIC"
	pulsarSubscription = "REAL_SUBSCRIPTION"
	pulsarOriginID     = "ORIGIN_MESSAGE_ID"
	pulsarOldOriginID  = "ORIGIN_MESSAGE_IDY_TIME" // sic
	pulsarReconsumed   = "RECONSUMETIMES"
	pulsarDelay        = "DELAY_TIME"
	pulsarSpringCause  = "exception-thrown-cause"
)

// The properties that say what theirs do not. The version of [failureHeader] covers them.
const (
	pulsarTopic   = "hearken_topic" // as the listener names it
	pulsarClass   = amqpClass
	pulsarCause   = amqpCause
	pulsarMessage = "hearken_exception_message"
	pulsarTrace   = "hearken_exception_trace"

	// pulsarFirstID keeps [PulsarMessageID] for a record on its way back.
	pulsarFirstID = "hearken_message_id"
)

// isPulsarTransit reports whether a header belongs to one delivery, and not to the record.
func isPulsarTransit(key string) bool {
	return key == PulsarMessageID || key == pulsarFirstID || key == RetryHeader || key == RedriveHeader
}

// isPulsarFailure reports whether a dead letter has the header and its original had not.
func isPulsarFailure(key string) bool {
	switch key {
	case pulsarRealTopic, pulsarSubscription, pulsarOriginID, pulsarOldOriginID, pulsarSpringCause,
		failureHeader, pulsarTopic, pulsarClass, pulsarCause, pulsarMessage, pulsarTrace:
		return true
	}
	return isPulsarTransit(key)
}

// PulsarDeadLetter builds a record's dead letter, whose added headers are all text and
// replace those of an earlier failure. It shares the record's bytes.
func PulsarDeadLetter(dlt string, rec *driver.Record, fault *driver.Fault, now time.Time) driver.Outgoing {
	t := pulsarTicket(rec, fault)
	t.failed = now.UnixMilli()
	if fault.Key {
		t.badKey = 1
	}
	list := headerList{headers: without(rec.Headers, isPulsarFailure)}
	list.add(pulsarRealTopic, []byte(PulsarFullName(rec.Topic)))
	list.add(pulsarSubscription, []byte(fault.Group))
	if id := driver.LastHeader(rec.Headers, PulsarMessageID); id != nil {
		list.headers = append(list.headers, driver.Header{Key: pulsarOriginID, Value: id}, driver.Header{Key: pulsarOldOriginID, Value: id})
	}
	list.add(failureHeader, t.appendTo(nil))
	list.add(pulsarTopic, []byte(rec.Topic))
	list.addText(pulsarClass, newText(fault.Class, maxName))
	list.addText(pulsarCause, newText(fault.Cause, maxName))
	list.addText(pulsarMessage, newText(fault.Message, maxMessage))
	list.addText(pulsarTrace, newText(fault.Trace, maxTrace))
	list.addRedrive(fault)
	return driver.Outgoing{Topic: dlt, Key: rec.Key, Body: rec.Body, Headers: list.headers, Partition: new(rec.Partition)}
}

func pulsarTicket(rec *driver.Record, fault *driver.Fault) ticket {
	return ticket{
		attempts: int64(fault.Attempts), since: fault.Since.UnixMilli(),
		partition: int64(rec.Partition), offset: rec.Offset, time: timestamp(rec),
	}
}

// place is where and when the record was first received.
func (t ticket) place() (partition int32, offset int64, at time.Time) {
	return int32(min(t.partition, math.MaxInt32)), t.offset, timeAt(t.time)
}

// ShortenPulsar cuts some of the least useful text that a dead letter has left, and reports false
// if it has none. It works by steps, since Pulsar's client does not tell the broker's limit.
// It writes to neither the old header slice nor its values.
func ShortenPulsar(out *driver.Outgoing) bool {
	const leastCut = 512
	for _, key := range [...]string{pulsarTrace, pulsarMessage, pulsarCause, pulsarClass} {
		if i := lastIndex(out.Headers, key); i >= 0 && len(out.Headers[i].Value) > len(cutMark) {
			long := string(out.Headers[i].Value)
			out.Headers = slices.Clone(out.Headers)
			out.Headers[i].Value = []byte(Shorten(long, max(len(long)/2, leastCut)))
			return true
		}
	}
	return false
}

// ExplainPulsar is [Explain] for a dead letter of Hearken, of Spring or of Pulsar's own clients.
func ExplainPulsar(headers []driver.Header) (Explanation, bool) {
	g, ok := glancePulsar(headers)
	return g.Explanation(), ok
}

func glancePulsar(headers []driver.Header) (Glimpse, bool) {
	get := func(key string) []byte { return driver.LastHeader(headers, key) }
	g := Glimpse{source: source{partition: -1, offset: -1, topic: get(pulsarTopic), group: get(pulsarSubscription)}}
	if len(g.topic) == 0 {
		if name := get(pulsarRealTopic); len(name) > 0 {
			topic, partition := cutPartition(string(name))
			g.topic, g.partition = name[:len(topic)], partition
		}
		g.Message = get(pulsarSpringCause)
		return g, cmp.Or(len(g.topic), len(g.Message)) > 0
	}

	if t := parseTicket(get(failureHeader)); t.failed > 0 {
		g.partition, g.offset, g.time = t.place()
		g.KeyAtFault, g.Failed = t.badKey == 1, timeAt(t.failed)
	}
	g.Class, g.Cause, g.Message, g.Trace = get(pulsarClass), get(pulsarCause), get(pulsarMessage), get(pulsarTrace)
	return g, true
}
