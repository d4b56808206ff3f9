package hearken_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/hearkentest"
)

// A narrowBroker fails every transaction of more than most writes, as a slow link does.
type narrowBroker struct {
	*hearkentest.Broker
	most int
}

type narrowConsumer struct {
	transactingConsumer
	most int
}

func (b narrowBroker) Subscribe(ctx context.Context, sub driver.Subscription) (driver.Consumer, error) {
	c, err := b.Broker.Subscribe(ctx, sub)
	if err != nil {
		return nil, err
	}
	return narrowConsumer{c.(transactingConsumer), b.most}, nil
}

func (c narrowConsumer) Transact(ctx context.Context, writes []driver.Write, commits []driver.Commit) ([]error, error) {
	if len(writes) > c.most {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 0)
		defer cancel()
	}
	return c.transactingConsumer.Transact(ctx, writes, commits)
}

var bulk = make([]byte, 10_000)

func sendBulk(_ context.Context, m message) error {
	m.Send(hearken.Outgoing{Topic: "out", Key: m.Key, Body: bulk})
	return nil
}

func TestTransactionsShrinkUntilTheyPass(t *testing.T) {
	const inputs = 600
	for name, order := range orders {
		for _, partitions := range []int{1, 30} {
			t.Run(name+strconv.Itoa(partitions), func(t *testing.T) {
				bubble(t, func(t *testing.T, b *hearkentest.Broker) {
					l := each(sendBulk)
					b.Partitions, l.ExactlyOnce, l.Order = partitions, true, order
					b.Publish(numbered(inputs)...)
					ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
					defer cancel()
					equal(t, "Run", l.Run(ctx, narrowBroker{b, 20}), nil)
					keys := map[string]bool{}
					for _, r := range b.Records("out") {
						keys[string(r.Key)] = true
					}
					equal(t, "outputs, and distinct ones", []int{len(b.Records("out")), len(keys)}, []int{inputs, inputs})
				})
			})
		}
	}
}

func TestAStopPublishesMoreThanOneTransactionHolds(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(sendBulk)
		l.ExactlyOnce, l.Commit.Every, l.Policy.Crashes = true, time.Hour, hearken.Never
		run := b.Start(t, l)
		elapse(time.Second)
		b.Publish(numbered(600)...)
		elapse(time.Second)
		stop(t, run)
		equal(t, "outputs", len(b.Records("out")), 600)
	})
}
