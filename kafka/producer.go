package kafka

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
)

// A producer publishes for a Publisher, or for a listener on the listener's client.
type producer struct {
	set          *settings
	conn         *connection
	destinations *destinations
	boarding     *boarding
	gone         *goneTopics
	inbox        *inbox // nil in a listener
	txns         transactions

	// The most that the client buffers. Zero bytes is no limit.
	maxRecords, maxBytes int64

	mu     sync.Mutex
	solo   *connection // nil until a record needs it
	closed bool
}

// newProducer does no I/O. Its options are as for [newConnection].
func newProducer(set *settings, report func(driver.Event), defaults, fixed []kgo.Opt) (*producer, error) {
	d := &destinations{known: map[string]*destination{}}
	b := &boarding{}
	partitioner := kgo.RecordPartitioner(pinningPartitioner{set.partitioner, func(topic string, n int) bool {
		d.widen(topic, n)
		return true // a record that failed here could be overtaken
	}})
	conn, err := newConnection(set, append(defaults, kgo.ProducerBatchMaxBytesFn(d.batchLimit), kgo.WithHooks(b)), append(fixed, partitioner))
	if err != nil {
		return nil, err
	}
	p := &producer{set: set, conn: conn, destinations: d, boarding: b, gone: &goneTopics{}}
	p.maxRecords, p.maxBytes = option[int64](conn.Client, kgo.MaxBufferedRecords), option[int64](conn.Client, kgo.MaxBufferedBytes)
	d.admin = &admin{client: conn.Client, noCreate: set.noCreate, report: report}
	d.autoCreate = !set.noCreate && option[bool](conn.Client, kgo.AllowAutoTopicCreation)
	d.clientLimit = option[func(string) int32](conn.Client, kgo.ProducerBatchMaxBytesFn)
	d.purge = p.purge
	return p, nil
}

func openProducer(ctx context.Context, set *settings) (*producer, error) {
	// With no group, the client rejects DisableAutoCommit and its like. With no
	// topics to read, it never joins this one.
	p, err := newProducer(set, func(driver.Event) {}, nil, []kgo.Opt{kgo.ConsumerGroup(placeholderGroup)})
	if err != nil {
		return nil, err
	}
	p.inbox = newInbox(set, p.destinations.admin)
	if err = p.conn.greet(ctx); err == nil {
		ctx, cancel := context.WithTimeout(ctx, setupPatience)
		defer cancel()
		_, err = provision(ctx, p.destinations.admin, set, driver.Subscription{})
	}
	if err != nil {
		p.drop()
		return nil, err
	}
	return p, nil
}

// Publish implements [driver.Producer].
func (p *producer) Publish(ctx context.Context, records []driver.Outgoing) []error {
	var one [1]parcel // spares the commonest call an allocation
	parcels := one[:0]
	if len(records) > len(one) {
		parcels = make([]parcel, 0, len(records))
	}
	for i := range records {
		parcels = append(parcels, parcel{Write: driver.Write{Outgoing: records[i]}, index: i})
	}
	return p.deliver(ctx, parcels)
}

// write is Publish for records that may be forwarded, or replies.
func (p *producer) write(ctx context.Context, writes []driver.Write) []error {
	parcels := make([]parcel, len(writes))
	for i := range writes {
		parcels[i] = parcel{Write: writes[i], index: i}
	}
	return p.deliver(ctx, parcels)
}

// Close implements [driver.Producer].
func (p *producer) Close() error {
	p.closeTransactions()
	p.drop()
	p.inbox.close()
	return nil
}

func (p *producer) drop() {
	p.mu.Lock()
	solo, wasClosed := p.solo, p.closed
	p.closed = true
	p.mu.Unlock()
	if wasClosed {
		return
	}
	if solo != nil {
		solo.drop()
	}
	p.conn.drop()
}

// soloClient sends one record at a time, of any size, compressed hard.
//
// A broker refuses whole batches, so only here is a refusal known to be the
// record's own. And the usual client limits a batch before compression, so only
// here can a record pass that fitted its source topic by being compressed.
func (p *producer) soloClient() (*kgo.Client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, kgo.ErrClientClosed
	}
	if p.solo == nil {
		var defaults []kgo.Opt
		if !p.set.choseCodec {
			defaults = append(defaults, kgo.WithCompressor(&squeezer{}))
		}
		solo, err := newConnection(p.set, defaults, []kgo.Opt{
			kgo.ConsumerGroup(placeholderGroup),
			kgo.RecordPartitioner(pinningPartitioner{p.set.partitioner, p.destinations.widen}),
			kgo.MaxBufferedRecords(1),
			kgo.MaxBufferedBytes(0),
			kgo.ProducerLinger(0),
			kgo.ProducerBatchMaxBytes(option[int32](p.conn.Client, kgo.BrokerMaxWriteBytes)),
		})
		if err != nil {
			return nil, err
		}
		p.solo = solo
	}
	return p.solo.Client, nil
}

// purge makes the clients forget a deleted topic, or they would never find its successor.
func (p *producer) purge(topic string) {
	p.conn.PurgeTopicsFromProducing(topic)
	p.mu.Lock()
	solo := p.solo
	p.mu.Unlock()
	if solo != nil {
		solo.PurgeTopicsFromProducing(topic)
	}
}
