package rabbitmq

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A message is a write in AMQP's terms. It shares no memory with the write, since a socket
// may still be sending it after its caller has given up.
type message struct {
	parcel
	source  string // as in [driver.Write]
	ttl     time.Duration
	isReply bool
	awaited *awaitedReply // nil unless it is a request

	err     error // the outcome so far; nil only once the broker has confirmed
	sends   int   // that a closing channel has cut short
	suspect bool  // the broker has closed a channel that carried it
}

// A parcel is what one basic.publish carries.
type parcel struct {
	route
	amqp.Publishing
	mandatory bool
}

// A route is an address. On the default exchange, which has no name, the key is a queue.
type route struct{ exchange, key string }

func (r route) String() string {
	if r.exchange == "" {
		return fmt.Sprintf("queue %q", r.key)
	}
	return fmt.Sprintf("exchange %q", r.exchange)
}

func refusal(err error) error { return fmt.Errorf("%w: %w", driver.ErrRefused, err) }

// messageOf refuses what no AMQP broker could take. [message.fit] checks the rest.
func messageOf(w *driver.Write) (*message, error) {
	var props Properties
	to, err := routeOf(w)
	if err = cmp.Or(err, props.read(w.Headers)); err != nil {
		return nil, refusal(err)
	}
	forwarded := w.Source != ""
	if props.Timestamp.IsZero() && !forwarded {
		props.Timestamp = time.Now()
	}

	m := &message{
		parcel:  parcel{route: to, Publishing: props.publishing(), mandatory: !w.Optional},
		source:  w.Source,
		ttl:     props.TTL,
		isReply: driver.LastHeader(w.Headers, replyHeader) != nil,
		err:     errUnanswered,
	}
	m.Headers, m.Body = tableIn(w.Headers), bytes.Clone(w.Body)
	if _, kept := m.Headers[keyHeader]; !kept && to.exchange == "" && (len(w.Key) > 0 || forwarded) {
		m.Headers[keyHeader] = plainField(w.Key)
	}
	if w.Body == nil {
		m.Headers[tombstoneHeader] = true
	}
	return m, nil
}

func routeOf(w *driver.Write) (route, error) {
	forwarded := w.Source != "" // then an Exchange is Policy.Forward's last word
	switch {
	case w.Topic == "" && w.Exchange == "":
		return route{}, errors.New("it has neither a Topic nor an Exchange")
	case w.Topic != "" && w.Exchange != "" && !forwarded:
		return route{}, errors.New("it has both a Topic and an Exchange; with an Exchange, Key is the routing key")
	case w.Partition != nil && *w.Partition != 0 && !forwarded:
		return route{}, errors.New("it names a Partition, and a queue has only partition 0")
	case w.Exchange != "":
		to := route{exchange: w.Exchange, key: string(w.Key)}
		return to, cmp.Or(checkNamed("its Exchange", to.exchange), checkNamed("its routing key", to.key))
	case w.Topic == rejectTopic:
		return route{}, fmt.Errorf("under RejectToDLX, Policy.Forward must keep the header %q or name a destination", rejectHeader)
	}
	return route{key: w.Topic}, checkNamed("its Topic", w.Topic)
}

func checkShort(text string) error {
	if len(text) > longestName {
		return fmt.Errorf("has %d bytes, and AMQP allows %d", len(text), longestName)
	}
	return nil
}

func checkNamed(name, text string) error {
	if err := checkShort(text); err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	return nil
}

// nameInError quotes a header's name, or the start of one that is absurdly long.
func nameInError(name string) string { return fmt.Sprintf("%.80q", name) }

const (
	// frameOverhead is a content header without its texts and headers, at its largest.
	frameOverhead = 8 + 14 + 4 + 2 + 8

	// brokerRoom is left free in the frame of a forwarded message, for what brokers add:
	// x-death and its kin, which name the queue four times. Delivered in too large a frame,
	// the message would close its consumer's connection.
	brokerRoom = 1536
)

// fit makes the properties and headers fit the one frame that AMQP gives them, by cutting
// the texts of a failure, or else refuses the message.
func (m *message) fit(frameMax int) error {
	size, largest, err := m.measure()
	if err != nil {
		return refusal(err)
	}
	if m.source != "" && size > frameMax-brokerRoom {
		m.cutTexts(size - (frameMax - brokerRoom))
		size, largest, _ = m.measure()
		if _, waits := wire.DelayOf(m.source, m.key); waits {
			size += brokerRoom // the room is sure to be needed
		}
	}
	if size > frameMax {
		return refusal(fmt.Errorf("its headers and properties need %d bytes, and the broker's frame_max is %d; the largest is the header %s",
			size, frameMax, nameInError(largest)))
	}
	return nil
}

// measure returns the size of the message's header frame, and its largest header.
func (m *message) measure() (size int, largest string, err error) {
	if len(m.Headers) > maxFieldElements {
		return 0, "", fmt.Errorf("it has %d headers, and consumers read at most %d", len(m.Headers), maxFieldElements)
	}
	size = frameOverhead
	for _, text := range [...]string{m.ContentType, m.ContentEncoding, m.CorrelationId, m.ReplyTo, m.Expiration, m.MessageId, m.Type, m.UserId, m.AppId} {
		if text != "" {
			size += 1 + len(text)
		}
	}
	var entry []byte
	most := 0
	for name, value := range m.Headers {
		if entry, err = appendEntry(entry[:0], name, value, 0); err != nil {
			return 0, "", fmt.Errorf("the header %s: %w", nameInError(name), err)
		}
		if size += len(entry); len(entry) > most {
			most, largest = len(entry), name
		}
	}
	return size, largest, nil
}

func (m *message) cutTexts(excess int) {
	for _, name := range wire.AMQPTexts() {
		if text, ok := m.Headers[name].(string); ok {
			shorter := wire.Shorten(text, excess)
			m.Headers[name], excess = shorter, excess-(len(text)-len(shorter))
		}
	}
}
