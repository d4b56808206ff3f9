package rabbitmq

import (
	"context"
	"errors"
	"slices"

	"github.com/hearken-go/hearken/driver"
)

// A moveResult says whether a message's copy has reached the tail of its queue.
type moveResult struct {
	message *receipt
	err     error
}

// startMove publishes the copy of the first message that is leaving. They go one at a time,
// to stay in order.
func (f *feed) startMove(ctx context.Context) {
	if f.moving {
		return
	}
	if i := slices.IndexFunc(f.ledger.held, func(m *receipt) bool { return m.leaving }); i >= 0 {
		m := f.ledger.held[i]
		f.moving = true
		write := requeued(m.delivery, f.queue, m.attempts)
		f.publishes.Go(func() { f.moved <- moveResult{m, f.publish(ctx, write)} })
	}
}

// finishMove acknowledges a delivery whose copy is confirmed (I6). If the copy failed, the
// delivery is handled after all: giving it back would only bring it nearer to the limit.
func (f *feed) finishMove(ctx context.Context, result moveResult) (err error) {
	m := result.message
	if f.moving = false; result.err == nil {
		err = f.channel.Ack(m.tag, false)
	} else {
		f.reportUnmoved(m, result.err)
		err = f.suspect(m, deliveryCount(m.delivery), m.history)
	}

	f.consumer.mu.Lock()
	m.leaving = false
	if i, held := f.ledger.held.search(m.offset); held && result.err == nil {
		f.ledger.held = slices.Delete(f.ledger.held, i, i+1)
	}
	f.consumer.mu.Unlock()
	f.consumer.wake()
	f.nudge()
	if err == nil {
		f.startMove(ctx)
	}
	return err
}

// moveCharged moves, at a stop, the messages that the next listener would have to move. Their
// attempts go with them, so that one which meets a stop in every back-off still comes to an end.
func (f *feed) moveCharged(ctx context.Context) {
	if f.moving { // the publish has ended with the feed
		if result := <-f.moved; result.err == nil {
			result.message.delivery = nil
			if f.channel.Ack(result.message.tag, false) != nil {
				return
			}
		}
	}
	for _, m := range f.ledger.held {
		if m.delivery == nil || m.attempts == 0 {
			continue
		}
		if err := f.publish(ctx, requeued(m.delivery, f.queue, m.attempts)); err != nil {
			f.reportUnmoved(m, err)
			return
		}
		if f.channel.Ack(m.tag, false) != nil {
			return
		}
	}
}

func (f *feed) publish(ctx context.Context, writes ...driver.Write) error {
	return errors.Join(f.consumer.publisher.Write(ctx, writes)...)
}

func (f *feed) reportUnmoved(m *receipt, err error) {
	const message = "a message nears the queue's delivery limit and could not be moved to the tail: the broker may drop it if it is not finished now"
	f.consumer.sub.Report(driver.NewEvent(driver.WriteFailed, message, err).At(f.queue, 0, m.offset))
}
