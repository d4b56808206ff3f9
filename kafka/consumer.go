package kafka

import (
	"context"
	"errors"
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

	sources map[string]*source // fixed once open
	leaders int                // how many brokers lead the sources' partitions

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

// A source is a topic that the consumer reads.
type source struct {
	id            [16]byte
	partitions    int          // once open, for the watch alone
	timestampType atomic.Int32 // of the last record fetched
}

func openConsumer(ctx context.Context, set *settings, sub driver.Subscription) (*consumer, error) {
	if sub.Report == nil {
		sub.Report = func(driver.Event) {}
	}
	c := &consumer{
		set:           set,
		sub:           sub,
		sizer:         newSizer(set, sub.BufferRecords, sub.BufferBytes),
		sources:       map[string]*source{},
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

	if err := c.prepare(ctx); err != nil {
		c.end()
		c.producer.drop()
		return nil, err
	}
	return c, nil
}

// options are those that the guarantees rest on. The client joins the group only
// when Start gives it topics.
func (c *consumer) options() []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumerGroup(c.sub.Group),
		kgo.DisableAutoCommit(),
		kgo.KeepControlRecords(),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), // we reset, so that we can report it
		kgo.OnPartitionsAssigned(c.onAssigned),
		kgo.OnOffsetsFetched(c.onOffsetsFetched),
		kgo.AdjustFetchOffsetsFn(c.place),
		kgo.OnPartitionsRevoked(c.onRevoked),
		kgo.OnPartitionsLost(c.onLost),
		kgo.WithDecompressor(c.sizer),
		kgo.WithHooks(c.sizer, c.watch),
	}
}

func (c *consumer) prepare(ctx context.Context) error {
	if err := c.sizer.attach(c.conn.Client, c.set); err != nil {
		return err
	}
	if err := c.conn.greet(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, setupPatience)
	defer cancel()
	probed := make(chan error, 1)
	go func() { probed <- c.admin.probeGroup(ctx, c.sub.Group) }()
	topics, err := provision(ctx, c.admin, c.set.declared, c.sub)
	if err = errors.Join(err, <-probed); err != nil {
		return err
	}

	leaders := map[int32]bool{}
	for _, name := range c.sub.Topics {
		c.sources[name] = &source{id: topics[name].id, partitions: topics[name].partitions}
		for leader := range topics[name].leaders {
			leaders[leader] = true
		}
	}
	c.leaders = len(leaders)
	return nil
}

// Start implements [driver.Consumer].
func (c *consumer) Start(sink driver.Sink) error {
	c.member.sink = sink
	c.conn.AddConsumeTopics(c.sub.Topics...)
	c.watching.Go(func() { c.watch.run(c.life) })
	return nil
}

// Pause implements [driver.Consumer].
func (c *consumer) Pause(a *driver.Assignment) { c.claims.setPaused(a, true) }

// Resume implements [driver.Consumer].
func (c *consumer) Resume(a *driver.Assignment) { c.claims.setPaused(a, false) }

// Write implements [driver.Consumer].
func (c *consumer) Write(ctx context.Context, writes []driver.Write) []error {
	parcels := make([]parcel, len(writes))
	for i := range writes {
		parcels[i] = parcel{Write: writes[i], index: i}
	}
	return c.producer.deliver(ctx, parcels)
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

// fail makes Fetch return err, unless it has an earlier one.
func (c *consumer) fail(err error) {
	c.fatal.CompareAndSwap(nil, &err)
	c.gate.clear()
}
