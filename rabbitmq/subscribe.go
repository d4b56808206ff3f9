package rabbitmq

import (
	"context"
	"errors"
	"fmt"

	"github.com/hearken-go/hearken/driver"
)

var _ driver.Broker = (*Broker)(nil)

// Subscribe implements [driver.Broker]. Programs call Listener.Run instead.
func (b *Broker) Subscribe(ctx context.Context, sub driver.Subscription) (driver.Consumer, error) {
	set, err := b.settings()
	if err = errors.Join(err, refuseLogSettings(sub), set.checkSubscription(sub)); err != nil {
		return nil, fmt.Errorf("rabbitmq: %w", err)
	}
	c := newConsumer(set, sub)
	if err := c.prepare(ctx); err != nil {
		return nil, fmt.Errorf("rabbitmq: %w", err)
	}
	return c, nil
}

// NewProducer implements [driver.Broker]. Programs call hearken.NewPublisher instead.
func (b *Broker) NewProducer(ctx context.Context) (driver.Producer, error) {
	set, err := b.settings()
	if err != nil {
		return nil, fmt.Errorf("rabbitmq: %w", err)
	}
	p, err := newPublisher(ctx, set, nil)
	if err != nil {
		return nil, fmt.Errorf("rabbitmq: %w", err)
	}
	return p, nil
}

func (s *settings) checkSubscription(sub driver.Subscription) error {
	var errs []error
	if sub.ExactlyOnce {
		errs = append(errs, fmt.Errorf("Listener.ExactlyOnce: AMQP transactions are not atomic, so make the handler idempotent: %w", errors.ErrUnsupported))
	}
	if queues := len(sub.Topics); sub.Serial && sub.Workers > queues {
		errs = append(errs, fmt.Errorf("Listener.Workers is %d, but ByPartition runs one call for each queue, which makes %d: set Order to ByKey or Unordered", sub.Workers, queues))
	}
	for _, name := range sub.Topics {
		if err := checkName(name); err != nil {
			errs = append(errs, fmt.Errorf("in Listener.Topics: %w", err))
		}
		q, _ := s.queue(name)
		if _, known := q.Args["x-dead-letter-exchange"]; s.RejectToDLX && !known {
			errs = append(errs, fmt.Errorf(`Broker.RejectToDLX could drop the messages of queue %q: declare it in Broker.Queues with the argument "x-dead-letter-exchange"`, name))
		}
	}
	return errors.Join(errs...)
}

// prepare connects, and makes all that the listener needs exist.
func (c *consumer) prepare(ctx context.Context) (err error) {
	if c.first, err = c.dial(ctx); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			c.first.shut(ctx)
		}
	}()
	if c.dialect, err = newDialect(c.set, c.sub, c.first.qpid); err != nil {
		return err
	}
	if err = c.declare(ctx, c.first, c.sub.Topics...); err != nil {
		return err
	}
	c.publisher, err = newPublisher(ctx, c.set, c.outages.reporter(publishing))
	return err
}

func (c *consumer) dial(ctx context.Context) (*connection, error) {
	return c.set.dial(ctx, "consumer "+c.sub.Group)
}

// declare applies the user's declarations and the dialect's, and looks for the queues given.
func (c *consumer) declare(ctx context.Context, conn *connection, queues ...string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	t := c.set.topology().plus(c.topology()).plus(topology{requiredQueues: queues})
	return conn.declare(ctx, t, c.set.NoCreate)
}
