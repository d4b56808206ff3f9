package hearken_test

import (
	"context"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/hearkentest"
)

// A sluggishBroker takes two seconds over each transaction.
type sluggishBroker struct{ *hearkentest.Broker }

type sluggishConsumer struct{ transactingConsumer }

func (b sluggishBroker) Subscribe(ctx context.Context, sub driver.Subscription) (driver.Consumer, error) {
	c, err := b.Broker.Subscribe(ctx, sub)
	if err != nil {
		return nil, err
	}
	return sluggishConsumer{c.(transactingConsumer)}, nil
}

func (c sluggishConsumer) Transact(ctx context.Context, writes []driver.Write, commits []driver.Commit) ([]error, error) {
	time.Sleep(2 * time.Second)
	return c.transactingConsumer.Transact(ctx, writes, commits)
}

func TestWhatFinishesBehindATransactionInFlightIsCommitted(t *testing.T) {
	slowly := func(ctx context.Context) error {
		time.Sleep(time.Second)
		return ctx.Err()
	}
	for name, second := range map[string]func(context.Context) error{
		"a success":  slowly,
		"a recovery": func(context.Context) error { return errBoom },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				l := each(func(ctx context.Context, m message) error {
					if m.Offset == 1 {
						return second(ctx)
					}
					echo(m)
					return nil
				})
				l.ExactlyOnce, l.Order, l.Policy.Crashes = true, hearken.ByKey, hearken.Never
				l.Policy.Decide = func(context.Context, hearken.Failure) hearken.Action { return hearken.Recover(slowly) }
				b.Publish(keyed("k", "a"), keyed("k", "b"))
				ctx, cancel := context.WithCancel(t.Context())
				ran := make(chan error)
				go func() { ran <- l.Run(ctx, sluggishBroker{b}) }()

				elapse(time.Minute)
				equal(t, "the committed offset", b.Committed(group, topic, 0), 2)
				cancel()
				equal(t, "Run", <-ran, nil)
			})
		})
	}
}
