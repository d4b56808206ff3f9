package rabbitmq

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

// Properties are the AMQP properties of a message. The zero value is a persistent message
// that does not expire. Each text holds at most 255 bytes.
type Properties struct {
	ContentType, ContentEncoding string
	MessageID, CorrelationID     string
	ReplyTo                      string // a queue, or "exchange/routing key"
	Type, AppID                  string

	// UserID is for publishing: RabbitMQ refuses any but the connection's own user. A
	// consumer finds it in Received, so that passing properties on does not claim it.
	UserID string

	// Priority counts on a queue that has priorities.
	Priority uint8

	// TTL is how long the message may wait in a queue, in whole milliseconds. Zero is for
	// ever. Any other value below a millisecond means delivery at once or not at all.
	// From Qpid, it is the time that is left.
	TTL time.Duration

	// Timestamp is in whole seconds, and is the record's Time. Zero publishes the present.
	Timestamp time.Time

	// Transient lets the broker lose the message when it restarts.
	Transient bool

	// Received is ignored when publishing.
	Received Received
}

// Received says how a message first reached its queue.
type Received struct {
	Exchange, RoutingKey string

	// UserID is the sender, if it named itself. It is empty on a copy, such as a message
	// back from a delay, since the broker can no longer vouch for it.
	UserID string
}

// The reserved headers of the properties that are not texts.
const (
	priorityHeader  = reservedPrefix + "priority"
	ttlHeader       = reservedPrefix + "expiration"
	timestampHeader = reservedPrefix + "timestamp"
	transientHeader = reservedPrefix + "transient"
)

// routingKeyHeader is left out where it would repeat the record's key.
const routingKeyHeader = reservedPrefix + "received-routing-key"

// textHeaders lists the reserved headers of the texts, in the order of [Properties.texts].
var textHeaders = [...]string{
	reservedPrefix + "content-type", reservedPrefix + "content-encoding",
	reservedPrefix + "message-id", reservedPrefix + "correlation-id", reservedPrefix + "reply-to",
	reservedPrefix + "type", reservedPrefix + "app-id", reservedPrefix + "user-id",
	reservedPrefix + "received-exchange", routingKeyHeader, reservedPrefix + "received-user-id",
}

func (p *Properties) texts() [len(textHeaders)]*string {
	return [...]*string{
		&p.ContentType, &p.ContentEncoding,
		&p.MessageID, &p.CorrelationID, &p.ReplyTo,
		&p.Type, &p.AppID, &p.UserID,
		&p.Received.Exchange, &p.Received.RoutingKey, &p.Received.UserID,
	}
}

// PropertiesOf returns the properties of a record from RabbitMQ or Qpid.
func PropertiesOf(record hearken.Record) Properties {
	p := Properties{Received: Received{RoutingKey: string(record.Key)}}
	_ = p.read(record.Headers) // only a record made by hand has damaged ones
	return p
}

// Headers returns the headers that give an outgoing record the properties that are not
// zero. Appended to a record's own, they override those.
func (p Properties) Headers() []hearken.Header {
	var list headerList
	p.Received = Received{}
	list.addProperties(&p)
	return list.headers
}

func (l *headerList) addProperties(p *Properties) {
	for i, text := range p.texts() {
		if *text != "" {
			l.add(textHeaders[i], append(l.free, *text...))
		}
	}
	if p.Priority > 0 {
		l.add(priorityHeader, strconv.AppendUint(l.free, uint64(p.Priority), 10))
	}
	if p.TTL != 0 {
		l.add(ttlHeader, append(l.free, formatTTL(p.TTL)...))
	}
	if !p.Timestamp.IsZero() {
		l.add(timestampHeader, strconv.AppendInt(l.free, p.Timestamp.Unix(), 10))
	}
	if p.Transient {
		l.add(transientHeader, strconv.AppendBool(l.free, true))
	}
}

// read takes the properties from the reserved headers, and reports the first that is wrong.
func (p *Properties) read(headers []driver.Header) (first error) {
	for _, h := range headers {
		if !strings.HasPrefix(h.Key, reservedPrefix) || strings.HasPrefix(h.Key, typedPrefix) || strings.HasPrefix(h.Key, escapedPrefix) {
			continue
		}
		if err := p.set(h.Key, string(h.Value)); err != nil {
			first = cmp.Or(first, fmt.Errorf("the property %s %w", nameInError(h.Key), err))
		}
	}
	return first
}

func (p *Properties) set(key, value string) error {
	for i, text := range p.texts() {
		if textHeaders[i] == key {
			*text = value
			return checkShort(value)
		}
	}
	var err error
	switch key {
	case priorityHeader:
		var priority uint64
		priority, err = strconv.ParseUint(value, 10, 8)
		p.Priority = uint8(priority)
	case ttlHeader:
		if p.TTL = parseTTL(value); p.TTL == 0 {
			return errors.New("is not a number of milliseconds up to ten years")
		}
	case timestampHeader:
		var seconds int64
		seconds, err = strconv.ParseInt(value, 10, 64)
		p.Timestamp = time.Unix(seconds, 0)
	case transientHeader:
		p.Transient, err = strconv.ParseBool(value)
	case replyHeader, rejectHeader:
	default:
		return errors.New("does not exist; set properties with rabbitmq.Properties")
	}
	if err != nil {
		return fmt.Errorf("has a bad value: %w", errors.Unwrap(err)) // which leaves the value out
	}
	return nil
}

func propertiesIn(d *amqp.Delivery) Properties {
	return Properties{
		ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		MessageID: d.MessageId, CorrelationID: d.CorrelationId, ReplyTo: d.ReplyTo,
		Type: d.Type, AppID: d.AppId,
		Priority: d.Priority, TTL: receivedTTL(d.Expiration), Timestamp: d.Timestamp,
		Transient: d.DeliveryMode != amqp.Persistent,
		Received:  Received{Exchange: d.Exchange, RoutingKey: d.RoutingKey, UserID: d.UserId},
	}
}

func (p *Properties) publishing() amqp.Publishing {
	mode := amqp.Persistent
	if p.Transient {
		mode = amqp.Transient
	}
	return amqp.Publishing{
		ContentType: p.ContentType, ContentEncoding: p.ContentEncoding,
		MessageId: p.MessageID, CorrelationId: p.CorrelationID, ReplyTo: p.ReplyTo,
		Type: p.Type, AppId: p.AppID, UserId: p.UserID,
		Priority: p.Priority, Expiration: formatTTL(p.TTL), Timestamp: p.Timestamp,
		DeliveryMode: mode,
	}
}
