package rabbitmq

import (
	"context"

	"github.com/hearken-go/hearken/driver"
)

var _ driver.Holder = (*consumer)(nil)

// Hold implements [driver.Holder].
func (c *consumer) Hold(a *driver.Assignment, held bool) {
	c.change(a, func(f *feed) {
		f.onHold = held
		f.nudge()
	})
}

// nudge has the feed's goroutine look at its hold.
func (f *feed) nudge() {
	select {
	case f.nudged <- struct{}{}:
	default:
	}
}

// obeyHold leaves the queue to other consumers while the user has paused it, and comes back after.
func (f *feed) obeyHold(ctx context.Context) error {
	f.consumer.mu.Lock()
	onHold := f.onHold
	f.consumer.mu.Unlock()

	exclusive := f.consumer.set.Consumer.Exclusive
	switch {
	case !onHold:
		return f.comeBack()
	case f.moving:
		return nil // its delivery must outlast the move
	case f.conn.qpid && !exclusive:
		return f.requeueSpare(ctx)
	case !f.nature.known || f.nature.autoDelete:
		return nil // the queue might go with its consumer
	case f.nature.classic && !f.nature.singleActive && !exclusive:
		return f.requeueSpare(ctx)
	default:
		return f.leaveOnceIdle()
	}
}

// requeueSpare gives back what the engine does not have, to a queue that keeps each message's place.
func (f *feed) requeueSpare(ctx context.Context) error {
	if !f.away {
		if err := f.stopDeliveries(ctx); err != nil {
			return err
		}
	}
	f.consumer.mu.Lock()
	spare := f.ledger.takeSpare()
	f.consumer.mu.Unlock()
	f.owe(spare)
	for _, m := range spare {
		if err := f.channel.Nack(m.tag, false, true); err != nil {
			return err
		}
	}
	return nil
}

// stopDeliveries cancels the consumer, and takes in all that was on its way.
func (f *feed) stopDeliveries(ctx context.Context) error {
	tag, last := f.consumerTag(), f.deliveries
	f.away, f.deliveries = true, nil
	if f.conn.qpid { // where a consumer that gets nothing can keep an auto-delete queue alive
		if err := f.channel.Flow(false); err != nil {
			return err
		}
		if err := f.consume(); err != nil {
			return err
		}
	}
	if err := f.channel.Cancel(tag, false); err != nil {
		return err
	}
	for d := range last {
		if err := f.receive(ctx, &d, true); err != nil {
			return err
		}
	}
	return nil
}

// leaveOnceIdle gives back everything at once, when the engine has nothing left. Any sooner,
// the next exclusive or single active consumer would overtake this one. It closes the
// channel, since a quorum queue may put a nacked message at its tail.
func (f *feed) leaveOnceIdle() error {
	if f.away {
		return nil
	}
	f.consumer.mu.Lock()
	var spare run
	idle := f.ledger.since(f.ledger.cursor) == len(f.ledger.held)
	if idle {
		spare = f.ledger.takeSpare()
	}
	f.consumer.mu.Unlock()
	if !idle {
		return nil
	}
	f.owe(spare)
	if err := f.closeChannel(); err != nil {
		return err
	}
	f.away, f.deliveries = true, nil
	return f.openChannel()
}

func (f *feed) comeBack() error {
	if !f.away {
		return nil
	}
	if f.away = false; f.deliveries != nil {
		return f.channel.Flow(true)
	}
	return f.consume()
}
