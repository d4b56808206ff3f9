package wire

import (
	"time"

	"github.com/hearken-go/hearken/driver"
)

// An Explanation is what a dead letter's headers say. What they lack, or give in a
// damaged form, is -1 for a number and otherwise zero.
type Explanation struct {
	Topic     string
	Partition int32
	Offset    int64
	Time      time.Time
	Group     string

	Class, Cause, Message, Trace string
	KeyAtFault                   bool
}

// Explain reads the latest failure from Kafka headers of either family. It reports false if
// they name neither an origin nor a failure.
func Explain(headers []driver.Header) (Explanation, bool) {
	from := readOrigin(headers)
	e := Explanation{Topic: string(from.topic), Partition: from.partition, Offset: from.offset, Time: from.time, Group: string(from.group)}

	// Spring replaces texts name by name, so those of an earlier failure may remain. The
	// texts of one failure are adjacent, and start with a class.
	described, previous := false, foreign
	for _, header := range headers {
		role := roleOf(header.Key)
		if role == class && !previous.isText() {
			e.Class, e.Cause, e.Message, e.Trace, e.KeyAtFault = "", "", "", "", false
		}
		if into := e.text(role); into != nil {
			*into, described = string(header.Value), true
			e.KeyAtFault = e.KeyAtFault || role != cause && (deadLetterFamily.key.has(header.Key) || retryFamily.key.has(header.Key))
		}
		previous = role
	}
	return e, described || e.Topic != ""
}

func (e *Explanation) text(r role) *string {
	switch r {
	case class:
		return &e.Class
	case cause:
		return &e.Cause
	case message:
		return &e.Message
	case trace:
		return &e.Trace
	default:
		return nil
	}
}

// A source is where a record failed. It shares the headers' memory.
type source struct {
	topic, group []byte
	partition    int32
	offset       int64
	time         time.Time
}

// readOrigin takes the last value of each header, as Spring does, from either family.
func readOrigin(headers []driver.Header) source {
	s := source{partition: -1, offset: -1}
	for _, header := range headers {
		switch header.Key {
		case OriginalTopic, retryOriginalTopic:
			s.topic = header.Value
		case OriginalPartition, retryOriginalPartition:
			s.partition = int32(readFixed(header.Value, 4))
		case OriginalOffset, retryOriginalOffset:
			s.offset = readFixed(header.Value, 8)
		case OriginalTimestamp, retryOriginalTimestamp:
			s.time = time.Time{}
			if ms := readFixed(header.Value, 8); ms >= 0 {
				s.time = time.UnixMilli(ms)
			}
		case OriginalGroup:
			s.group = header.Value
		}
	}
	return s
}
