package rabbitmq

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

const defaultDeliveryLimit = 20

// deliveryLimit is how often a quorum queue takes a message back before it drops it, or negative.
func (s *settings) deliveryLimit(n nature) int64 {
	if n.limit != nil {
		return *n.limit
	}
	return int64(cmp.Or(s.DeliveryLimit, defaultDeliveryLimit))
}

// moveAt leaves a margin below the limit, since the process may die before it has moved a message.
func moveAt(limit int64) int64 {
	if limit < 0 {
		return math.MaxInt64
	}
	return max(limit-max(limit/4, 1), 1)
}

// owe remembers the attempts of messages that go back to the queue.
func (f *feed) owe(messages run) {
	for _, m := range messages {
		if m.attempts > 0 {
			f.owed[likenessOf(&m.record)] = m.attempts
		}
	}
}

// receiveAgain works out what is known of a message that has been delivered before. One
// that nears the delivery limit is to leave for the tail instead (I8).
func (f *feed) receiveAgain(d amqp.Delivery, m *receipt, history *driver.History) error {
	if d.Redelivered && len(f.owed) > 0 { // neither an ack time-out nor a lost connection resets a count of attempts
		id := likenessOf(&m.record)
		history.Attempts = max(history.Attempts, f.owed[id])
		delete(f.owed, id)
	}
	m.attempts = history.Attempts

	count := deliveryCount(&d)
	if count+1 >= f.moveAt {
		m.delivery = new(d)
	}
	if m.leaving = count >= f.moveAt; m.leaving {
		return nil
	}
	return f.suspect(m, count, history)
}

// deliveryCount is zero except on a quorum queue.
func deliveryCount(d *amqp.Delivery) int64 {
	count, _ := d.Headers["x-delivery-count"].(int64)
	return count
}

// suspect adds to the history whether the message may have killed a process.
func (f *feed) suspect(m *receipt, count int64, history *driver.History) (err error) {
	crashes := int64(f.consumer.sub.Crashes)
	suspectAt := max(min(usualReturns, f.moveAt-crashes-1), fewestReturns) // in time to convict before a move
	lastDelivery := count+1 >= f.moveAt
	if history.Suspect = crashes > 0 && count >= suspectAt; history.Suspect && (count > suspectAt || lastDelivery) {
		history.Deaths, err = f.deaths(&m.record)
	}
	return err
}

// A likeness knows a message again, as AMQP gives it no identity. Messages that are
// alike in every way share one.
type likeness [16]byte

func likenessOf(rec *driver.Record) likeness {
	var headers []string
	for _, h := range rec.Headers {
		if !strings.HasPrefix(h.Key, "x-") { // those that brokers add and change
			headers = append(headers, fmt.Sprintf("%q%q", h.Key, h.Value))
		}
	}
	slices.Sort(headers)
	hash := sha256.New()
	fmt.Fprintf(hash, "%q%q%s", rec.Topic, rec.Key, headers)
	hash.Write(rec.Body)
	return likeness(hash.Sum(nil))
}
