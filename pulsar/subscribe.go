package pulsar

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// Subscribe connects a listener. Programs call its Run instead.
func (b *Broker) Subscribe(ctx context.Context, sub driver.Subscription) (driver.Consumer, error) {
	set, err := b.settings()
	if err != nil {
		return nil, errors.Join(err, checkSubscription(sub))
	}
	if err := errors.Join(checkSubscription(sub), set.checkConsumer(sub)); err != nil {
		return nil, err
	}
	set.Options.Logger = discardLog{Logger: set.Options.Logger, report: sub.Report}
	client, err := set.connect(ctx)
	if err != nil {
		return nil, err
	}
	c := newConsumer(set, sub, client)
	if err := c.subscribe(ctx); err != nil {
		// ctx may be why it failed, and would leave Close no time.
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closePatience)
		defer cancel()
		return nil, errors.Join(err, c.Close(closing))
	}
	return c, nil
}

// checkSubscription names all that a listener asks for and Pulsar cannot do.
func checkSubscription(sub driver.Subscription) error {
	var errs []error
	refuse := func(what, why string) {
		errs = append(errs, fmt.Errorf("pulsar: %s: %w: %s", what, errors.ErrUnsupported, why))
	}
	if sub.ExactlyOnce {
		refuse("ExactlyOnce", "the Go client delivers the messages of aborted transactions")
	}
	if sub.Pattern != nil {
		refuse("Pattern", "retry and dead-letter topics are prepared at the start, so list the Topics")
	}
	if sub.Partitions != nil {
		refuse("Partitions", `the broker gives them out; to read only one, put "<topic>-partition-<n>" in Topics`)
	}
	if kind := sub.Start.Kind; kind != driver.Unset && kind != driver.Earliest && kind != driver.Latest {
		refuse("Start", "a subscription begins at the earliest or the latest message; move it with pulsar-admin topics reset-cursor")
	}
	for _, topic := range sub.Topics {
		if strings.HasPrefix(topic, "non-persistent://") {
			refuse("topic "+topic, "it never delivers a message again, so use a persistent one")
		}
	}
	return errors.Join(errs...)
}

// A source is a topic that the listener reads.
type source struct {
	topic string
	on    *returnTopic // nil for one of the listener's Topics
	start pulsar.SubscriptionInitialPosition

	// ordered says that one elected member reads each partition, over an Exclusive link.
	// Otherwise all do, over Shared ones. KeyShared would keep a key's order only if every
	// producer batched by key.
	ordered bool

	partitions int // how many have a feed
}

// linkType is the type of the listener's subscription to the source.
func (s *source) linkType() pulsar.SubscriptionType {
	if s.ordered {
		return pulsar.Exclusive
	}
	return pulsar.Shared
}

func sourcesOf(sub driver.Subscription, returns []returnTopic) []*source {
	start := pulsar.SubscriptionPositionEarliest
	if sub.Start.Kind == driver.Latest {
		start = pulsar.SubscriptionPositionLatest
	}
	var sources []*source
	for _, topic := range sub.Topics {
		sources = append(sources, &source{topic: topic, ordered: !sub.Unordered, start: start})
	}
	for _, on := range returns {
		ordered := on.Redrive && !sub.Unordered // only Shared honours a retry's delay
		sources = append(sources, &source{topic: on.Name, on: &on, ordered: ordered, start: pulsar.SubscriptionPositionEarliest})
	}
	return sources
}

// subscribe opens every partition. Pulsar cannot check a subscription without joining it, so
// the links stay open for Start: to leave and join again would move partitions twice.
func (c *consumer) subscribe(ctx context.Context) error {
	if err := c.prepare(ctx, c.client); err != nil {
		return err
	}
	c.sources = sourcesOf(c.sub, c.returns(ctx, c.client))
	var feeds []*feed
	for _, s := range c.sources {
		found, err := c.discover(ctx, s)
		if err != nil {
			return err
		}
		feeds = append(feeds, found...)
	}
	c.window = windowOf(c.sub, len(feeds))

	opened := make(chan error, len(feeds))
	for _, f := range feeds {
		c.running.Go(func() {
			l, err := c.open(f)
			opened <- err
			if err == nil {
				c.follow(f, l)
			}
		})
	}
	var errs []error
	for range feeds {
		select {
		case err := <-opened:
			errs = append(errs, err)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errors.Join(errs...)
}

// discover returns a feed for each partition of the source that has none yet.
func (c *consumer) discover(ctx context.Context, s *source) ([]*feed, error) {
	names, err := partitionsOf(ctx, c.client, s.topic)
	if err != nil {
		return nil, subscribeError(c.sub.Group, s.topic, err)
	}
	start := s.start
	if s.partitions > 0 { // all that an added partition holds came after the listener's start
		start = pulsar.SubscriptionPositionEarliest
	}
	var feeds []*feed
	for ; s.partitions < len(names); s.partitions++ {
		feeds = append(feeds, &feed{source: s, name: names[s.partitions], partition: int32(s.partitions), start: start}) //nolint:gosec // the broker counts them in 32 bits
	}
	return feeds, nil
}

func subscribeError(group, topic string, err error) error {
	var fix string
	switch {
	case saysAny(err, "ConsumerBusy"):
		fix = " (if its other consumers use another subscription type, stop them or choose another Name)"
	case saysAny(err, "TopicNotFound"):
		fix = " (create the topic and its namespace)"
	case saysAny(err, "AuthorizationError"):
		fix = " (grant the role consume on the topic)"
	}
	return fmt.Errorf("pulsar: subscribing %q to %s: %w%s", group, topic, err, fix)
}
