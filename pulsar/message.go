package pulsar

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// MessageIDHeader is the header in which every received record has its message's id, as the
// client prints it. A retried or redriven record has the id that it first came with. The header
// is left out of what is published, so a handler may pass a record's headers on.
const MessageIDHeader = wire.PulsarMessageID

// The headers for what a message has besides its properties. A record has each only if its
// message does, and keeps it through retries, dead letters and redrives.
const (
	// OrderingKeyHeader holds the ordering key, in a published record too.
	OrderingKeyHeader = "pulsar_ordering_key"

	// EventTimeHeader holds the event time in Unix milliseconds, in a published record too.
	EventTimeHeader = "pulsar_event_time"

	// SchemaVersionHeader holds, in hexadecimal, the version of the source topic's schema. It
	// is published as a property, since the client cannot set a message's version.
	SchemaVersionHeader = "pulsar_schema_version"
)

// isField reports whether a header stands for a field of the message, and so is never a property.
func isField(key string) bool {
	return key == MessageIDHeader || key == OrderingKeyHeader || key == EventTimeHeader
}

// emptyProperty goes on a message with an empty payload and no other property, which the
// client would otherwise discard as corrupt on receiving it.
const emptyProperty = "hearken_empty"

// recordOf reads a message. on is nil unless it has come back through a topic of the listener's
// own, in which case the record is as it was first received. It reports false for a receipt.
func recordOf(m pulsar.Message, topic string, partition int32, offset int64, on *returnTopic) (driver.Record, driver.History, bool) {
	rec := driver.Record{Topic: topic, Partition: partition, Offset: offset, Body: m.Payload(), Headers: headersOf(m), Time: m.EventTime()}
	if key := m.Key(); key != "" {
		rec.Key = []byte(key)
	}
	if rec.Time.UnixMilli() <= 0 {
		rec.Time = m.PublishTime()
	}
	if on == nil {
		return rec, driver.History{}, true
	}
	history, ok := on.Restore(&rec, time.Now())
	return rec, history, ok
}

// headersOf lists the properties by name, and then the message's own fields.
func headersOf(m pulsar.Message) []driver.Header {
	properties, version := m.Properties(), m.SchemaVersion()
	headers := make([]driver.Header, 0, len(properties)+1)
	for key, value := range properties {
		if key != emptyProperty && !isField(key) {
			headers = append(headers, driver.Header{Key: key, Value: []byte(value)})
		}
	}
	if len(version) > 0 { // sorted like the property that it becomes
		headers = withHeader(headers, SchemaVersionHeader, hex.AppendEncode(nil, version))
	}
	slices.SortFunc(headers, func(a, b driver.Header) int { return strings.Compare(a.Key, b.Key) })
	if key := m.OrderingKey(); key != "" {
		headers = append(headers, driver.Header{Key: OrderingKeyHeader, Value: []byte(key)})
	}
	if ms := m.EventTime().UnixMilli(); ms > 0 {
		headers = append(headers, driver.Header{Key: EventTimeHeader, Value: strconv.AppendInt(nil, ms, 10)})
	}
	return append(headers, driver.Header{Key: MessageIDHeader, Value: textOf(m.ID())})
}

// textOf returns an id as the client prints it, but without its Sprintf for a batched
// message, which is the kind that comes by the million.
func textOf(id pulsar.MessageID) []byte {
	if id.BatchIdx() < 0 {
		return []byte(id.String())
	}
	text := strconv.AppendInt(make([]byte, 0, 32), id.LedgerID(), 10)
	for _, n := range [...]int64{id.EntryID(), int64(id.PartitionIdx()), int64(id.BatchIdx())} {
		text = strconv.AppendInt(append(text, ':'), n, 10)
	}
	return text
}

// messageOf shares no memory with the write, since the client may go on sending a message
// after the caller has stopped waiting for it.
func messageOf(w *driver.Write) (*pulsar.ProducerMessage, error) {
	properties, err := propertiesOf(w)
	if err != nil {
		return nil, err
	}
	if len(properties) == 0 && w.Body != nil && len(w.Body) == 0 {
		properties = map[string]string{emptyProperty: "v1"}
	}
	eventTime, err := eventTimeOf(w)
	if err != nil {
		return nil, err
	}
	return &pulsar.ProducerMessage{
		Key: string(w.Key), OrderingKey: string(driver.LastHeader(w.Headers, OrderingKeyHeader)),
		Payload: bytes.Clone(w.Body), Properties: properties, EventTime: eventTime, DeliverAt: dueOf(w),
	}, nil
}

func eventTimeOf(w *driver.Write) (time.Time, error) {
	text := driver.LastHeader(w.Headers, EventTimeHeader)
	if text == nil {
		return time.Time{}, nil
	}
	ms, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || ms <= 0 {
		return time.Time{}, fmt.Errorf("%w: header %q is not a time in Unix milliseconds", driver.ErrRefused, EventTimeHeader)
	}
	return time.UnixMilli(ms), nil
}

// batchKeyOf is the key by which the client batches a write.
func batchKeyOf(w *driver.Write) string {
	if key := driver.LastHeader(w.Headers, OrderingKeyHeader); len(key) > 0 {
		return string(key)
	}
	return string(w.Key)
}

func propertiesOf(w *driver.Write) (map[string]string, error) {
	var properties map[string]string
	for _, h := range w.Headers {
		if isField(h.Key) {
			continue
		}
		if _, repeated := properties[h.Key]; repeated {
			return nil, fmt.Errorf("%w: header %q is repeated, and a Pulsar property has one value", driver.ErrRefused, h.Key)
		}
		// What a careless producer got into the source must not keep a record from its dead-letter topic.
		if isText := utf8.ValidString(h.Key) && utf8.Valid(h.Value); !isText && !isForwarded(w) {
			return nil, fmt.Errorf("%w: header %q is not UTF-8, and a Pulsar property is text: encode it", driver.ErrRefused, h.Key)
		}
		if properties == nil {
			properties = make(map[string]string, len(w.Headers))
		}
		properties[h.Key] = string(h.Value)
	}
	return properties, nil
}

func isForwarded(w *driver.Write) bool { return w.Source != "" }

// dueOf is zero for all but a retry.
func dueOf(w *driver.Write) time.Time {
	if !isForwarded(w) {
		return time.Time{}
	}
	return wire.PulsarDue(w.Headers)
}
