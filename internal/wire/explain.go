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

// A Glimpse is an [Explanation] that shares the headers' memory, and so costs no allocation.
type Glimpse struct {
	source
	Class, Cause, Message, Trace []byte
	KeyAtFault                   bool

	// Failed is the time of the failure, if the headers give it apart from the record's own.
	Failed time.Time
}

// Route returns the group that failed and the topic that it read.
func (g *Glimpse) Route() (group, topic []byte) { return g.group, g.topic }

// Explanation copies the texts.
func (g *Glimpse) Explanation() Explanation {
	return Explanation{
		Topic: string(g.topic), Partition: g.partition, Offset: g.offset, Time: g.time, Group: string(g.group),
		Class: string(g.Class), Cause: string(g.Cause), Message: string(g.Message), Trace: string(g.Trace),
		KeyAtFault: g.KeyAtFault,
	}
}

// Glance reads a dead letter of any broker, and reports false if it describes no failure.
func Glance(rec *driver.Record) (Glimpse, bool) {
	if g, ok := glanceKafka(rec.Headers); ok {
		return g, true
	}
	if g, ok := glancePulsar(rec.Headers); ok {
		return g, true
	}
	return glanceAMQP(rec.Headers, rec.Time)
}

// Explain reads the latest failure from Kafka headers of either family. It reports false if
// they name neither an origin nor a failure.
func Explain(headers []driver.Header) (Explanation, bool) {
	g, ok := glanceKafka(headers)
	return g.Explanation(), ok
}

func glanceKafka(headers []driver.Header) (Glimpse, bool) {
	g := Glimpse{source: readOrigin(headers)}

	// Spring replaces texts name by name, so those of an earlier failure may remain. The
	// texts of one failure are adjacent, and start with a class.
	described, previous := false, foreign
	for _, header := range headers {
		role := roleOf(header.Key)
		if role == class && !previous.isText() {
			g.Class, g.Cause, g.Message, g.Trace, g.KeyAtFault = nil, nil, nil, nil, false
		}
		if into := g.text(role); into != nil {
			*into, described = header.Value, true
			g.KeyAtFault = g.KeyAtFault || role != cause && (deadLetterFamily.key.has(header.Key) || retryFamily.key.has(header.Key))
		}
		previous = role
	}
	return g, described || len(g.topic) > 0
}

func (g *Glimpse) text(r role) *[]byte {
	switch r {
	case class:
		return &g.Class
	case cause:
		return &g.Cause
	case message:
		return &g.Message
	case trace:
		return &g.Trace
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
