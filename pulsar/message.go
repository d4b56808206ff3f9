package pulsar

import (
	"bytes"
	"fmt"
	"slices"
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

// headersOf lists the properties by name, and then the message's id.
func headersOf(m pulsar.Message) []driver.Header {
	properties := m.Properties()
	headers := make([]driver.Header, 0, len(properties)+1)
	for key, value := range properties {
		if key != emptyProperty && key != MessageIDHeader {
			headers = append(headers, driver.Header{Key: key, Value: []byte(value)})
		}
	}
	slices.SortFunc(headers, func(a, b driver.Header) int { return strings.Compare(a.Key, b.Key) })
	return append(headers, driver.Header{Key: MessageIDHeader, Value: []byte(m.ID().String())})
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
	return &pulsar.ProducerMessage{Key: string(w.Key), Payload: bytes.Clone(w.Body), Properties: properties, DeliverAt: dueOf(w)}, nil
}

func propertiesOf(w *driver.Write) (map[string]string, error) {
	var properties map[string]string
	for _, h := range w.Headers {
		if h.Key == MessageIDHeader {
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
