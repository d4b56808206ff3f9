package rabbitmq

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// Under RejectToDLX a dead letter is addressed to rejectTopic, a name that no queue may
// have, and its rejectHeader holds the offset of the delivery to reject.
const (
	rejectTopic  = "amq.reject"
	rejectHeader = reservedPrefix + "reject"
)

// replyHeader marks a reply that goes where its request asked.
const replyHeader = reservedPrefix + "reply"

// A dialect builds a listener's dead letters, retries and replies.
type dialect struct {
	settings *settings
	sub      driver.Subscription
}

var _ driver.Dialect = (*dialect)(nil)

// DeadLetter implements [driver.Dialect].
func (d *dialect) DeadLetter(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	letter := draftOf(rec)
	letter.props.TTL = 0 // a dead letter must not expire
	letter.hold(ccHeader)
	from := letter.props.Received
	for _, h := range wire.AMQPFailure(rec.Topic, from.Exchange, from.RoutingKey, fault, time.Now()) {
		letter.table[h.Key] = plainField(h.Value)
	}
	if mark := redriveMark(&fault.History); mark != "" {
		letter.table[wire.RedriveHeader] = mark
	}

	out := letter.to(d.deadLetterQueue(rec.Topic))
	switch {
	case d.settings.RejectToDLX:
		out.Topic = rejectTopic
		out.Headers = append(out.Headers, driver.Header{Key: rejectHeader, Value: strconv.AppendInt(nil, rec.Offset, 10)})
	case d.usesExchange():
		key := "error." + from.RoutingKey
		out.Topic, out.Exchange, out.Key = "", d.settings.DeadLetterExchange, []byte(key[:min(len(key), longestName)])
	}
	return out
}

func (d *dialect) deadLetterQueue(queue string) string {
	return cmp.Or(d.sub.DeadLetter, wire.DeadLetterTopic(queue))
}

// usesExchange lets a listener's own Policy.DeadLetter win over the broker's setting.
func (d *dialect) usesExchange() bool {
	return d.settings.DeadLetterExchange != "" && d.sub.DeadLetter == ""
}

// rejectedOffset reports whether a write asks for a delivery to be rejected, and for which.
func rejectedOffset(w *driver.Write) (int64, bool) {
	if w.Topic != rejectTopic || w.Exchange != "" || w.Source == "" {
		return 0, false
	}
	offset, err := strconv.ParseInt(string(driver.LastHeader(w.Headers, rejectHeader)), 10, 64)
	return offset, err == nil
}

// Retry implements [driver.Dialect].
func (d *dialect) Retry(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	stage := fault.History.Stage
	history := driver.History{Attempts: fault.Attempts, Stage: stage + 1, Since: fault.Since, Trail: fault.History.Trail}
	return delayed(rec, history, d.sub.Later[stage])
}

// Reply implements [driver.Dialect], by Spring's rules.
func (*dialect) Reply(request *driver.Record, reply *driver.Outgoing) {
	asked := PropertiesOf(hearken.Record(*request))
	correlation := Properties{CorrelationID: cmp.Or(asked.CorrelationID, asked.MessageID)}
	reply.Headers = slices.Concat(reply.Headers, correlation.Headers())
	if asked.ReplyTo == "" {
		return
	}

	// A caller may have gone, and with it its address. RabbitMQ would also return a
	// mandatory message that direct reply-to has delivered.
	reply.Optional, reply.Partition = true, nil
	reply.Headers = append(reply.Headers, driver.Header{Key: replyHeader, Value: []byte{}})
	if to := parseAddress(asked.ReplyTo); to.exchange == "" {
		reply.Topic, reply.Exchange = to.key, ""
	} else {
		reply.Topic, reply.Exchange, reply.Key = "", to.exchange, []byte(to.key)
	}
}

// parseAddress reads "exchange/key", or a queue's name.
func parseAddress(address string) route {
	exchange, key, found := strings.Cut(address, "/")
	if !found || strings.HasPrefix(address, directReplyTo) { // whose tail is Base64
		return route{key: address}
	}
	return route{exchange: exchange, key: key}
}

// newDialect checks that the broker can do what the subscription's policy asks.
func newDialect(s *settings, sub driver.Subscription, qpid bool) (*dialect, error) {
	d := &dialect{settings: s, sub: sub}
	var errs []error
	if qpid && len(sub.Later) > 0 {
		errs = append(errs, fmt.Errorf("in Policy.Later: Qpid cannot send a message back from a delay queue, so use Attempts and Backoff: %w", errors.ErrUnsupported))
	}
	for i, delay := range sub.Later {
		if delay > maxTTL {
			errs = append(errs, fmt.Errorf("in Policy.Later[%d]: %v is more than a queue can wait: use at most ten years", i, delay))
		}
	}
	if s.RejectToDLX && qpid {
		errs = append(errs, fmt.Errorf("in Broker.RejectToDLX: Qpid has no dead-letter exchanges, so leave it false: %w", errors.ErrUnsupported))
	}
	if s.RejectToDLX && (sub.DeadLetter != "" || s.DeadLetterExchange != "") {
		errs = append(errs, errors.New("in Broker.RejectToDLX: the queue's own arguments choose the destination, so leave Policy.DeadLetter and Broker.DeadLetterExchange empty"))
	}
	for _, q := range d.topology().queuesIfMissing {
		if err := checkLength(q.Name); err != nil {
			errs = append(errs, fmt.Errorf("in the name of a dead-letter or delay queue: %w", err))
		}
	}
	return d, errors.Join(errs...)
}
