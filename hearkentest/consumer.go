package hearkentest

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A consumer is one member of a group. The broker's lock guards its fields.
type consumer struct {
	connection
	sub   driver.Subscription
	group *group

	sources []string      // the topics that it was given, and those that it has matched
	late    []string      // those that appeared after it began, to which no start position applies
	pattern *wire.Pattern // nil if it has none
	tried   int           // how many of the broker's topics the pattern has been tried on

	retries  map[string]*retrySource // by the name of the retry topic
	redrives map[string]*wire.Chain  // by the name of the redrive topic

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
	notedEnd   int64 // the log's end, as the listener was last told it
	announced  bool  // the sink has been told of it, and not yet of its end
	paused     bool
	recalled   bool // to be revoked, even if it then comes back
	aborted    bool // to be lost, since a transaction failed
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
	c := &consumer{connection: connection{broker: b}, sub: sub, pattern: wire.NewPattern(sub, nil), retries: map[string]*retrySource{}, redrives: map[string]*wire.Chain{}}
	var (
		events []driver.Event
		err    error
	)
	b.update(func() {
		if sub.Partitions != nil {
			c.group = newGroup() // it shares only the offsets, which the logs hold
		} else {
			c.group = b.ensureGroup(sub.Group)
		}
		events, err = c.declare()
	})
	c.report(events)
	return c, err
}

func (c *consumer) report(events []driver.Event) {
	if c.sub.Report == nil {
		return
	}
	for _, event := range events {
		c.sub.Report(event)
	}
}

// topics lists all that the consumer reads, retry and redrive topics included.
func (c *consumer) topics() []string {
	return slices.Concat(c.sources, slices.Sorted(maps.Keys(c.retries)), c.redriveTopics())
}

func (c *consumer) isInternal(topic string) bool {
	return c.retries[topic] != nil || c.redrives[topic] != nil
}

// cursorOf returns nil for an assignment that has ended.
func (c *consumer) cursorOf(a *driver.Assignment) *cursor {
	for _, cur := range c.cursors {
		if cur.assignment == a && !cur.aborted {
			return cur
		}
	}
	return nil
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
		kept, err := cur.claim.log.keep(commit.Progress)
		if err != nil {
			return err
		}
		cur.claim.log.commits[c.sub.Group] = kept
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
