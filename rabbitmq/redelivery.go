package rabbitmq

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

const defaultDeliveryLimit = 20

// deliveryLimit is how often a quorum queue takes a message back before it drops it, or negative.
func (s *settings) deliveryLimit(queue string) int64 {
	q, _ := s.queue(queue)
	if limit := reflect.ValueOf(q.Args[deliveryLimitArg]); limit.CanInt() {
		return limit.Int()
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

// receiveAgain works out what is known of a message that has been delivered before. One
// that nears the delivery limit it moves to the tail instead (I8).
func (f *feed) receiveAgain(ctx context.Context, d amqp.Delivery, m *receipt, history *driver.History) (moved bool, err error) {
	if d.Redelivered && len(f.owed) > 0 { // neither an ack time-out nor a lost connection resets a count of attempts
		id := likenessOf(&m.record)
		history.Attempts = max(history.Attempts, f.owed[id])
		delete(f.owed, id)
	}
	m.attempts = history.Attempts

	count, _ := d.Headers["x-delivery-count"].(int64) // only quorum queues have one
	if count >= f.moveAt {
		if moved, err = f.move(ctx, &d, m.attempts); moved || err != nil {
			return moved, err
		}
	}
	lastDelivery := count+1 >= f.moveAt
	if lastDelivery {
		m.delivery = new(d)
	}
	if history.Suspect = f.consumer.sub.Crashes > 0 && count >= suspectAt; history.Suspect && (count > suspectAt || lastDelivery) {
		history.Deaths, err = f.deaths(&m.record)
	}
	return false, err
}

// move puts a copy at the tail of the queue, and acknowledges the delivery once that is
// confirmed (I6). If the copy fails, the delivery is still there to be handled: giving it
// back would only bring it nearer to the limit.
func (f *feed) move(ctx context.Context, d *amqp.Delivery, attempts int) (moved bool, err error) {
	errs := f.consumer.publisher.Write(ctx, []driver.Write{requeued(d, f.queue, attempts)})
	if errs == nil {
		return true, f.channel.Ack(d.DeliveryTag, false)
	}
	const message = "a message nears the queue's delivery limit and could not be moved to the tail: the broker may drop it if it is not finished now"
	f.consumer.sub.Report(driver.NewEvent(driver.WriteFailed, message, errs[0]).At(f.queue, 0, f.next))
	return false, ctx.Err()
}

// moveCharged moves, at a stop, the messages that the next listener would have to move. Their
// attempts go with them, so that one which meets a stop in every back-off still comes to an end.
func (f *feed) moveCharged(ctx context.Context) {
	for _, m := range f.ledger.held {
		if m.delivery != nil && m.attempts > 0 {
			if moved, err := f.move(ctx, m.delivery, m.attempts); !moved || err != nil {
				return
			}
		}
	}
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
