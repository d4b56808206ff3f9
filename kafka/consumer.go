package kafka

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/checkpoint"
)

// A consumer is one member of a group. One client serves it for everything.
type consumer struct {
	set      *settings
	sub      driver.Subscription
	conn     *connection
	admin    *admin
	producer *producer
	sizer    *sizer
	watch    *watch

	// searches look for more sources while the consumer runs. Only the listener's own group has any.
	searches []func(context.Context)

	sources sources
	claims  claims
	gate    gate
	slabs   slabPool
	member  membership
	fetched []driver.Fetched

	metadataLimit int // commits do not overlap, so it needs no lock

	// life ends at Close.
	life     context.Context
	end      context.CancelFunc
	watching sync.WaitGroup
	fatal    atomic.Pointer[error]
}

// newConsumer does no I/O.
func newConsumer(set *settings, sub driver.Subscription) (*consumer, error) {
	c := &consumer{
		set:           set,
		sub:           sub,
		sizer:         newSizer(set, sub.BufferRecords, sub.BufferBytes),
		sources:       sources{byName: map[string]*source{}},
		claims:        claims{live: map[topicPartition]*claim{}},
		member:        membership{unplaced: map[topicPartition]bool{}},
		metadataLimit: checkpoint.DefaultLimit,
	}
	c.watch = newWatch(c)

	var err error
	c.producer, err = newProducer(set, sub.Report, []kgo.Opt{kgo.WithPools(&c.slabs), kgo.FetchMaxBytes(smallestFetch)}, c.options())
	if err != nil {
		return nil, err
	}
	c.conn, c.admin = c.producer.conn, c.producer.destinations.admin
	c.claims.client = c.conn.Client
	c.life, c.end = context.WithCancel(context.Background())

	if err := c.sizer.attach(c.conn.Client, set); err != nil {
		c.drop()
		return nil, err
	}
	return c, nil
}

// options are those that the guarantees rest on. The client joins the group only
// when it is given topics.
func (c *consumer) options() []kgo.Opt {
	opts := []kgo.Opt{
		kgo.KeepControlRecords(),
		kgo.KeepRetryableFetchErrors(), // or one that never clears would stall in silence
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), // we reset, so that we can report it
		kgo.WithDecompressor(c.sizer),
		kgo.WithHooks(c.sizer, c.watch),
	}
	if c.set.partitionBytes == 0 {
		// A session keeps a partition's size until it has been read. Until then, a batch
		// above that size would come in every fetch, cut short and useless.
		opts = append(opts, kgo.DisableFetchSessions())
	}
	if c.fixed() {
		return opts
	}
	return append(opts,
		kgo.ConsumerGroup(c.sub.Group),
		kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(c.onAssigned),
		kgo.OnOffsetsFetched(c.onOffsetsFetched),
		kgo.AdjustFetchOffsetsFn(c.place),
		kgo.OnPartitionsRevoked(c.onRevoked),
		kgo.OnPartitionsLost(c.onLost),
	)
}

// Start implements [driver.Consumer].
func (c *consumer) Start(sink driver.Sink) error {
	c.member.sink = sink
	c.watching.Go(func() { c.watch.run(c.life) })
	sources := c.sources.all()
	c.watching.Go(func() {
		if len(sources) == 0 {
			c.announceIdle()
		} else {
			c.begin(c.life, sources)
		}
		for _, search := range c.searches {
			c.watching.Go(func() { search(c.life) })
		}
	})
	return nil
}

// Pause implements [driver.Consumer].
func (c *consumer) Pause(a *driver.Assignment) { c.claims.setPaused(a, true) }

// Resume implements [driver.Consumer].
func (c *consumer) Resume(a *driver.Assignment) { c.claims.setPaused(a, false) }

// Write implements [driver.Consumer].
func (c *consumer) Write(ctx context.Context, writes []driver.Write) []error {
	return c.producer.write(ctx, writes)
}

// Close implements [driver.Consumer]. Failing to say goodbye is no error: the
// group notices by itself.
func (c *consumer) Close(ctx context.Context) error {
	c.end()
	c.watching.Wait()
	c.conn.shut(ctx)
	c.producer.drop()
	return nil
}

// drop closes a consumer that has not started.
func (c *consumer) drop() {
	c.end()
	c.producer.drop()
}

// fail ends the listener with the first error that it is given. Fetch returns that
// too, but a full engine does not fetch.
func (c *consumer) fail(err error) {
	if c.fatal.CompareAndSwap(nil, &err) {
		c.sub.Fail(fmt.Errorf("kafka: %w", err))
	}
	c.gate.clear()
}
