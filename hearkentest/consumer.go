package hearkentest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A consumer is one member of a group. The broker's lock guards its fields.
type consumer struct {
	connection
	sub   driver.Subscription
	group *group

	cursors []*cursor // one for each live assignment, the next to be fetched first

	sink      driver.Sink
	following bool // the goroutine that calls the sink is running
	joined    bool // the sink has had its first assignments
	killed    bool
}

// A cursor is a consumer's place in a partition, for the length of one assignment.
type cursor struct {
	assignment *driver.Assignment
	claim      *claim
	next       int64
	announced  bool // the sink has been told of it, and not yet of its end
	paused     bool
	recalled   bool // to be revoked, even if it then comes back
}

// Subscribe implements [driver.Broker]. Tests use [Broker.Start] or
// [hearken.Listener.Run].
func (b *Broker) Subscribe(ctx context.Context, sub driver.Subscription) (driver.Consumer, error) {
	c, err := b.subscribe(ctx, sub)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (b *Broker) subscribe(ctx context.Context, sub driver.Subscription) (*consumer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &consumer{connection: connection{broker: b}, sub: sub}
	var (
		events []driver.Event
		err    error
	)
	b.update(func() {
		c.group = b.ensureGroup(sub.Group)
		events, err = b.declare(sub)
	})
	c.report(events)
	return c, err
}

// declare creates a subscription's topics. Like the Kafka driver, it announces
// the dead-letter topics among them.
func (b *Broker) declare(sub driver.Subscription) (created []driver.Event, err error) {
	for _, source := range sub.Topics {
		if _, problem := b.ensureTopic(source); problem != nil {
			err = errors.Join(err, problem)
			continue
		}
		name := cmp.Or(sub.DeadLetter, wire.DeadLetterTopic(source))
		if sub.NoDeadLetter || b.topics[name] != nil {
			continue
		}
		if _, problem := b.ensureTopic(name); problem != nil {
			err = errors.Join(err, fmt.Errorf("the dead letters of %q: %w", source, problem))
			continue
		}
		created = append(created, driver.NewEvent(driver.TopicCreated, "created the dead-letter topic", nil).At(name, -1, -1))
	}
	return created, err
}

func (c *consumer) report(events []driver.Event) {
	if c.sub.Report == nil {
		return
	}
	for _, event := range events {
		c.sub.Report(event)
	}
}

func (c *consumer) reads(topic string) bool { return slices.Contains(c.sub.Topics, topic) }

// cursorOf returns nil for an assignment that has ended.
func (c *consumer) cursorOf(a *driver.Assignment) *cursor {
	for _, cur := range c.cursors {
		if cur.assignment == a {
			return cur
		}
	}
	return nil
}

// DeadLetter implements [driver.Dialect].
func (*consumer) DeadLetter(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	return wire.DeadLetter(rec, fault, wire.CreateTime)
}

// Commit implements [driver.Consumer].
func (c *consumer) Commit(ctx context.Context, commits []driver.Commit) error {
	b := c.broker
	b.lock()
	defer b.mu.Unlock()
	defer b.changed.Broadcast()
	for _, commit := range commits {
		cur := c.cursorOf(commit.Assignment)
		if cur == nil {
			continue
		}
		if err := cmp.Or(c.check(ctx), b.commitErr); err != nil {
			return err
		}
		if err := cur.claim.log.commit(c.sub.Group, commit.Progress); err != nil {
			return err
		}
	}
	return nil
}

// Close implements [driver.Consumer].
func (c *consumer) Close(ctx context.Context) error {
	b := c.broker
	b.lock()
	defer b.mu.Unlock()
	c.disconnect()
	if !b.await(ctx, func() bool { return !c.following }) {
		return ctx.Err()
	}
	return nil
}

// disconnect leaves the group. Nothing that the consumer asks for takes effect after it.
func (c *consumer) disconnect() {
	c.closed = true
	c.group.leave(c)
	c.broker.changed.Broadcast()
}
