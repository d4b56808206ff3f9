package pulsar

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"
)

// A link is the client's consumer of one partition, for as long as its first connection lasts.
// The client would reconnect in silence, though another member may have had the partition
// meanwhile, so it is forbidden to and a new link is made instead.
type link struct {
	owner  *consumer
	feed   *feed
	native pulsar.Consumer
	queue  *queueGauge
	user   pulsar.ConsumerEventListener // may be nil

	// calling keeps an ack from overlapping the close, which would leave it waiting for ever.
	calling sync.Mutex

	room   signal        // wakes pump
	broken chan struct{} // closed when severed is set

	severed bool
	term    *term // nil while another member has the partition

	early pulsar.MessageID // of a message that came with no term, if any

	// queued has the term that each message in the client's queue came in, on Failover.
	queued map[pulsar.Message]*term
}

func newLink(c *consumer, f *feed) *link {
	return &link{owner: c, feed: f, room: newSignal(), broken: make(chan struct{}), queued: map[pulsar.Message]*term{}}
}

func (c *consumer) open(f *feed) (*link, error) {
	queue := newQueueGauge(c.window, f.queueLength)
	options, err := c.set.consumerOptions(pulsar.ConsumerOptions{
		Topic:                       f.name,
		SubscriptionName:            c.sub.Group,
		Name:                        c.name,
		Type:                        f.source.kind,
		SubscriptionInitialPosition: f.start,
		NackRedeliveryDelay:         100 * time.Millisecond,
		ReceiverQueueSize:           queue.length,
	})
	if err != nil {
		return nil, err
	}
	l := newLink(c, f)
	l.hook(&options)
	l.queue = queue
	queue.watch(&options)
	l.native, err = acquire(c.live, func() (pulsar.Consumer, error) { return c.client.Subscribe(options) }, pulsar.Consumer.Close)
	if err != nil {
		l.sever()
		return nil, subscribeError(c.sub.Group, f.name, err)
	}
	if f.source.kind == pulsar.Shared {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.begin(l)
	}
	return l, nil
}

// hook makes the client tell the link what becomes of it.
func (l *link) hook(o *pulsar.ConsumerOptions) {
	o.MessageChannel = make(chan pulsar.ConsumerMessage, min(l.owner.window.records, 64))
	// The client's one sign of a lost connection is that it asks for a policy to reconnect by.
	o.MaxReconnectToBroker = new(uint(0))
	o.BackOffPolicyFunc = func() backoff.Policy {
		l.sever()
		return backoff.NewDefaultBackoff()
	}
	if o.Type == pulsar.Failover {
		l.user, o.EventListener = o.EventListener, l
		o.Interceptors = append(slices.Clip(o.Interceptors), l)
	}
}

// sever gives the link up, and its term with it.
func (l *link) sever() {
	l.owner.mu.Lock()
	defer l.owner.mu.Unlock()
	l.severLocked()
}

func (l *link) severLocked() {
	if !l.severed {
		l.severed = true
		close(l.broken)
		l.owner.end(l, lost)
	}
}

func (l *link) close() {
	l.calling.Lock()
	defer l.calling.Unlock()
	l.native.Close()
}

// BecameActive implements [pulsar.ConsumerEventListener].
func (l *link) BecameActive(native pulsar.Consumer, topic string, partition int32) {
	l.owner.mu.Lock()
	l.owner.begin(l)
	early := l.early
	l.early = nil
	l.owner.mu.Unlock()
	// The broker may send before this notice. It then rewinds, but if it has reached the end
	// it sends nothing again until asked. On Failover one nack asks for all.
	if early != nil {
		native.NackID(early)
	}
	if l.user != nil {
		l.user.BecameActive(native, topic, partition)
	}
}

// BecameInactive implements [pulsar.ConsumerEventListener].
func (l *link) BecameInactive(native pulsar.Consumer, topic string, partition int32) {
	l.owner.mu.Lock()
	l.owner.end(l, moved)
	l.owner.mu.Unlock()
	if l.user != nil {
		l.user.BecameInactive(native, topic, partition)
	}
}

// BeforeConsume implements [pulsar.ConsumerInterceptor]. The client calls it as a message comes
// off the wire, in order with the two above, whereas its queue may span several terms.
func (l *link) BeforeConsume(m pulsar.ConsumerMessage) {
	l.owner.mu.Lock()
	defer l.owner.mu.Unlock()
	l.queued[m.Message] = l.term
	if l.term == nil {
		l.early = m.ID()
	}
}

func (*link) OnAcknowledge(pulsar.Consumer, pulsar.MessageID)        {}
func (*link) OnNegativeAcksSend(pulsar.Consumer, []pulsar.MessageID) {}

// admit reports whether a message out of the client's queue is news to the current term.
// The caller holds the lock.
func (l *link) admit(m pulsar.Message) bool {
	cameIn, noted := l.queued[m]
	delete(l.queued, m)
	if l.term == nil || noted && cameIn != l.term {
		return false
	}
	if l.feed.source.kind == pulsar.Shared {
		return true
	}
	t, at := l.term, placeOf(m.ID())
	switch {
	case t.latest == nowhere:
		t.first = at
	case t.first.after(at): // it should have run before those that the term has had
		l.severLocked()
		return false
	case !at.after(t.latest):
		// When members come and go the broker may start over though the partition stays
		// here. What it repeats is in the ledger, or done.
		return false
	}
	t.latest = at
	return true
}

// A place is where a message lies in its partition.
type place struct {
	ledger, entry int64
	index         int32 // in its batch
}

var nowhere = place{ledger: -1}

func placeOf(id pulsar.MessageID) place { return place{id.LedgerID(), id.EntryID(), id.BatchIdx()} }

func (p place) after(q place) bool {
	return cmp.Or(cmp.Compare(p.ledger, q.ledger), cmp.Compare(p.entry, q.entry), cmp.Compare(p.index, q.index)) > 0
}
