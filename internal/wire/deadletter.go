package wire

import (
	"encoding/binary"
	"slices"

	"github.com/hearken-go/hearken/driver"
)

// Bounds on what a dead letter says, in bytes.
const (
	maxName    = 256 // a type, a topic or a group
	maxMessage = 2 << 10
	maxTrace   = 8 << 10

	// maxHops is how many sets of origin headers a record keeps: its first and its latest.
	maxHops = 5
)

const (
	exceptionHeaders = 4
	originHeaders    = 6
	originNumbers    = 4 + 8 + 8

	// perHeader is the longest header name, and the two lengths that frame a header
	// in Kafka's record format.
	perHeader = len(KeyExceptionTrace) + 2*binary.MaxVarintLen16
)

// HeaderBudget is the most bytes that [DeadLetter] adds to a record, framing
// included, however often that record is dead-lettered.
const HeaderBudget = exceptionHeaders*perHeader + 2*maxName + maxMessage + maxTrace +
	maxHops*(originHeaders*perHeader+originNumbers+2*maxName+len(NoTimestampType))

// DeadLetter builds a record's dead letter as Spring's
// DeadLetterPublishingRecoverer does, for the same partition of the default
// topic. It shares the key, the body and the values of inherited headers with rec.
//
// Unlike Spring it bounds its texts and the history of origins, and leaves no
// header of an earlier failure to be mistaken for this one.
func DeadLetter(rec *driver.Record, fault *driver.Fault, timestampType string) driver.Outgoing {
	classText, causeText := newText(fault.Class, maxName), newText(fault.Cause, maxName)
	messageText, traceText := newText(fault.Message, maxMessage), newText(fault.Trace, maxTrace)
	topicText, groupText := newText(rec.Topic, maxName), newText(fault.Group, maxName)
	typeText := newText(timestampType, len(NoTimestampType))

	list := headerList{
		headers: inherit(rec.Headers),
		free: make([]byte, 0, classText.size()+causeText.size()+messageText.size()+traceText.size()+
			topicText.size()+originNumbers+typeText.size()+groupText.size()),
	}

	classKey, messageKey, traceKey := ExceptionClass, ExceptionMessage, ExceptionTrace
	if fault.Key {
		classKey, messageKey, traceKey = KeyExceptionClass, KeyExceptionMessage, KeyExceptionTrace
	}
	list.addText(classKey, classText)
	list.addText(ExceptionCause, causeText)
	list.addText(messageKey, messageText)
	list.addText(traceKey, traceText)

	list.addText(OriginalTopic, topicText)
	list.addInt32(OriginalPartition, rec.Partition)
	list.addInt64(OriginalOffset, rec.Offset)
	list.addInt64(OriginalTimestamp, timestamp(rec))
	list.addText(OriginalTimestampType, typeText)
	if fault.Group != "" { // Spring omits it for a consumer outside any group
		list.addText(OriginalGroup, groupText)
	}

	return driver.Outgoing{
		Topic:     DeadLetterTopic(rec.Topic),
		Partition: new(rec.Partition),
		Key:       rec.Key,
		Body:      rec.Body,
		Headers:   list.headers,
	}
}

// inherit copies the headers that a dead letter keeps, with room for its own.
func inherit(headers []driver.Header) []driver.Header {
	hops := 1 // the one being added
	for _, header := range headers {
		if header.Key == OriginalTopic {
			hops++
		}
	}

	kept := make([]driver.Header, 0, len(headers)+exceptionHeaders+originHeaders)
	hop := 0
	for _, header := range headers {
		if header.Key == OriginalTopic {
			hop++
		}
		firstOrRecent := hop <= 1 || hops-hop < maxHops-1
		if role := roleOf(header.Key); role == foreign || role == origin && firstOrRecent {
			kept = append(kept, header)
		}
	}
	return kept
}

// timestamp is the record's time as Kafka counts it, which is -1 for none.
func timestamp(rec *driver.Record) int64 {
	if rec.Time.IsZero() {
		return -1
	}
	return rec.Time.UnixMilli()
}

// A headerList carves the values of new headers out of one allocation.
type headerList struct {
	headers []driver.Header
	free    []byte // empty, with the capacity that is left
}

func (l *headerList) addText(key string, t text) { l.add(key, t.appendTo(l.free)) }

func (l *headerList) addInt32(key string, n int32) {
	l.add(key, binary.BigEndian.AppendUint32(l.free, uint32(n)))
}

func (l *headerList) addInt64(key string, n int64) {
	l.add(key, binary.BigEndian.AppendUint64(l.free, uint64(n)))
}

// add takes a value that was appended to l.free.
func (l *headerList) add(key string, value []byte) {
	l.headers = append(l.headers, driver.Header{Key: key, Value: slices.Clip(value)})
	l.free = value[len(value):]
}
