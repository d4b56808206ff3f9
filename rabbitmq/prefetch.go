package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

// reviewEvery is how often a feed that holds messages looks at its prefetch.
const reviewEvery = 10 * time.Millisecond

// consume starts a consumer with the window's prefetch.
func (f *feed) consume() (err error) {
	options := f.consumer.set.Consumer
	args := amqp.Table{}
	if options.Priority != 0 {
		args["x-priority"] = options.Priority
	}
	maps.Copy(args, options.Args)

	f.window.serial++
	f.window.since = f.next
	if err = f.channel.Qos(f.window.prefetch, 0, false); err == nil {
		f.deliveries, err = f.channel.Consume(f.queue, f.consumerTag(), false, options.Exclusive, false, false, args)
	}
	code := replyCode(err)
	switch {
	case err == nil:
		return nil
	case code == amqp.AccessRefused && strings.Contains(strings.ToLower(err.Error()), "exclusive"): // its turn may come
	case code == amqp.AccessRefused, code == amqp.PreconditionFailed, code == amqp.NotImplemented:
		err = fmt.Errorf("%w: %w: check the user's permissions and Broker.Consumer", driver.ErrRefused, err)
	}
	return fmt.Errorf("consume queue %q: %w", f.queue, err)
}

// consumerTag sorts by age. When a channel closes, a quorum queue of RabbitMQ 3 takes its
// messages back in the order of their consumers' tags.
func (f *feed) consumerTag() string {
	return fmt.Sprintf("%s-%010d", clip(f.consumer.sub.Group), f.window.serial)
}

// clip leaves room in a name for a suffix.
func clip(name string) string { return strings.ToValidUTF8(name[:min(len(name), 200)], "") }

// full reports whether the broker may be waiting for acknowledgements.
func (f *feed) full() bool {
	// Above a certain prefetch, Qpid resumes only once it can send several messages.
	const qpidHighPrefetch, qpidBatch = 100, 10
	credit := f.window.prefetch - f.heldSince(f.window.since)
	return credit <= 0 || f.conn.qpid && f.window.prefetch > qpidHighPrefetch && credit <= qpidBatch
}

// review changes the prefetch if it no longer suits the workers.
func (f *feed) review(ctx context.Context) error {
	if f.window.postponed = 0; f.window.fixed || f.away {
		return nil
	}
	d := demand{held: f.held(), full: f.full()}
	if d.full {
		d.appetite = f.consumer.sub.Appetite(f.assignment)
	}
	more := f.window.resize(d, time.Now())
	switch {
	case more == 0:
		return nil
	case f.conn.qpid: // where the prefetch is the channel's, and changes at once
		f.window.prefetch = min(min(d.held, d.appetite)+more, math.MaxUint16)
		// A consumer that waits for more credit stays asleep through a new prefetch, but not a pause.
		return errors.Join(f.channel.Qos(f.window.prefetch, 0, false), f.channel.Flow(false), f.channel.Flow(true))
	default:
		return f.replaceConsumer(ctx, more)
	}
}

// sharedFor is how long a queue that had other consumers is taken to have them still.
const sharedFor = time.Second

// mayLoseTurn reports whether a new consumer might wait behind another process's, which
// would then overtake the messages held here.
func (f *feed) mayLoseTurn() bool {
	if f.nature.known {
		return false // a single active consumer is never replaced
	}
	if time.Since(f.sharedAt) > sharedFor {
		if state, err := f.scratch.inspect(f.queue); err == nil && state.Consumers == 1 {
			return false
		}
		f.sharedAt = time.Now()
	}
	return true
}

// replaceConsumer changes the prefetch on RabbitMQ, which fixes it when a consumer starts.
// The old consumer must first have used up its own, so that nothing is on its way to it:
// a quorum queue would take that back, and deliver it out of order.
func (f *feed) replaceConsumer(ctx context.Context, prefetch int) error {
	if f.mayLoseTurn() {
		f.window.postponed = prefetch
		return nil
	}
	for patience := time.After(max(leadTime, 2*f.window.distance.roundTrip)); !f.full(); {
		select {
		case d, open := <-f.deliveries:
			if err := f.receive(ctx, &d, open); err != nil {
				return err
			}
		case <-patience:
			return nil // the queue has no more, so the prefetch is not what holds it back
		}
	}
	return f.swapConsumer(prefetch)
}

// swapConsumer starts the new consumer before the old one goes, or an auto-delete queue would go too.
func (f *feed) swapConsumer(prefetch int) error {
	old := f.consumerTag()
	f.window.prefetch, f.window.postponed = prefetch, 0
	if err := f.consume(); err != nil {
		return err
	}
	return f.channel.Cancel(old, false)
}
