package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

const (
	turnSuffix   = ".look"
	turnPatience = time.Minute

	// settlePatience is how long the broker may take to show that a consumer has gone.
	settlePatience = 3 * time.Second
)

var errShared = errors.New("it has another consumer, which would hide letters: try again, or stop that consumer")

// lookUnless calls fn for every letter and updates seen, unless seen still holds. It reports
// whether it has been through the queue without an error.
func (v *visit) lookUnless(ctx context.Context, queue string, seen *sighting, fn func(driver.LetterID, *driver.Record) error) (looked bool, _ error) {
	state, err := v.inspect(queue)
	if replyCode(err) == amqp.NotFound {
		return false, fmt.Errorf("it %w: check its name and the virtual host", errMissing)
	}
	if err != nil || seen.holds(state) {
		return false, err
	}
	isStream, err := v.checkHarmless(queue)
	if err != nil {
		return false, err
	}

	namer, found := letterNamer{}, sighting{at: time.Now()}
	take := func(d *amqp.Delivery) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		found.letters++
		rec := letterOf(d, queue)
		return fn(namer.name(&rec), &rec)
	}
	if isStream {
		_, err = v.readStream(ctx, queue, 0, take)
	} else {
		err = v.inTurn(ctx, queue, func(state amqp.Queue) error {
			if seen.holds(state) { // it only seemed shorter while another looked
				found = *seen
				return nil
			}
			return v.browse(queue, state.Messages, take)
		})
	}
	if err != nil || found == *seen {
		return false, err
	}
	*seen = found
	return true, nil
}

// checkHarmless refuses a queue that may count a look against its letters.
func (v *visit) checkHarmless(queue string) (isStream bool, _ error) {
	if v.conn.qpid {
		return false, nil
	}
	q, _ := v.settings.queue(queue)
	if !v.settings.NoCreate {
		if found, ok := v.describe(q); ok {
			q = found
		}
	}
	if q.Args[amqp.QueueTypeArg] == amqp.QueueTypeStream {
		return true, nil
	}
	return false, checkNoLimit(natureOf(q), v.settings.DeliveryLimit)
}

// checkNoLimit follows RabbitMQ, where any limit wins over none.
func checkNoLimit(n nature, stated int) error {
	const harm = "each look would count as a delivery until the broker dropped the letters"
	switch {
	case n.classic:
		return nil
	case n.limit != nil && *n.limit >= 0:
		return fmt.Errorf("it has a delivery limit of %d, so %s: move them to a classic queue, or to a quorum queue whose %q is -1", *n.limit, harm, deliveryLimitArg)
	case stated < 0, stated == 0 && n.limit != nil:
		return nil
	}
	return fmt.Errorf("it may be a quorum queue with a delivery limit, where %s: if it is one, give it a policy whose \"delivery-limit\" is -1; then set Broker.DeliveryLimit to -1, or pass --no-delivery-limit, to say that it has none", harm)
}

// inTurn calls do while nobody else looks at the queue. The turn is an exclusive queue, which
// the broker frees if the process dies. One who may not declare it goes by the consumers alone,
// as does one on Qpid, which would close the connection over a turn that is taken.
func (v *visit) inTurn(ctx context.Context, queue string, do func(amqp.Queue) error) error {
	turn, held := queue+turnSuffix, false
	if !v.settings.NoCreate && !v.conn.qpid && checkLength(turn) == nil {
		err := pollUntil(ctx, turnPatience, errors.New("somebody else has been looking at it for a minute: try again"), func() (bool, error) {
			err := v.call(func(ch *amqp.Channel) error {
				_, err := ch.QueueDeclare(turn, false, false, true, false, nil)
				return err
			})
			if code := replyCode(err); code == amqp.ResourceLocked || code == amqp.AccessRefused {
				return code == amqp.AccessRefused, nil
			}
			held = err == nil
			return held, err
		})
		if err != nil {
			return err
		}
	}

	var state amqp.Queue
	err := pollUntil(ctx, settlePatience, errShared, func() (_ bool, err error) {
		state, err = v.inspect(queue)
		return state.Consumers == 0, err
	})
	if err == nil {
		err = do(state)
	}
	if err != nil || !held { // a failed visit closes its connection
		return err
	}
	return v.call(func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(turn, false, false, false)
		return err
	})
}

// pollUntil asks ever less often until the answer is yes, and returns late once its patience is gone.
func pollUntil(ctx context.Context, patience time.Duration, late error, ask func() (bool, error)) error {
	const longestWait = 500 * time.Millisecond
	deadline := time.Now().Add(patience)
	for wait := time.Millisecond; ; wait = min(2*wait, longestWait) {
		if yes, err := ask(); yes || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return late
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
