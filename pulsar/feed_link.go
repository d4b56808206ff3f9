package pulsar

import (
	"errors"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/backoff"
)

// A link is the client's consumer of one partition, for one term. It is Shared or Exclusive.
type link struct {
	owner  *consumer
	feed   *feed
	native pulsar.Consumer
	term   *term
	queue  *queueGauge

	// calling keeps an ack from overlapping the close, which would leave it waiting for ever.
	calling sync.Mutex

	room   signal // wakes serve
	broken signal
	latest place // of the messages that have come
}

func newLink(c *consumer, f *feed) *link {
	l := &link{owner: c, feed: f, queue: newQueueGauge(c.window, f.queueLength), room: newSignal(), broken: newSignal(), latest: nowhere}
	l.term = newTerm(l)
	return l
}

// chunkPatience is how long a pause may fall between the chunks of one message before the client
// acknowledges those that it has. It cannot be for ever: each such message holds a goroutine that long.
const chunkPatience = time.Hour

// dial subscribes to a partition with the user's options, as adapt leaves them.
//
// The client would reconnect in silence, though another member may have had the partition
// meanwhile. So it is forbidden to, and calls sever instead.
func (c *consumer) dial(f *feed, sever func(), adapt func(*pulsar.ConsumerOptions)) (pulsar.Consumer, error) {
	o, err := c.set.consumerOptions(pulsar.ConsumerOptions{
		Topic:                       f.name,
		SubscriptionName:            c.sub.Group,
		Name:                        c.name,
		Type:                        f.source.linkType(),
		SubscriptionInitialPosition: f.start,
		NackRedeliveryDelay:         100 * time.Millisecond,
		ExpireTimeOfIncompleteChunk: chunkPatience,
		ReceiverQueueSize:           newQueueGauge(c.window, f.queueLength).length,
	})
	if err != nil {
		return nil, err
	}
	// The client's one sign of a lost connection is that it asks for a policy to reconnect by.
	o.MaxReconnectToBroker = new(uint(0))
	o.BackOffPolicyFunc = func() backoff.Policy {
		sever()
		return backoff.NewDefaultBackoff()
	}
	adapt(&o)
	native, err := acquire(c.live, func() (pulsar.Consumer, error) { return c.client.Subscribe(o) }, pulsar.Consumer.Close)
	if err != nil {
		return nil, subscribeError(o.SubscriptionName, f.name, err)
	}
	return native, nil
}

// openLink subscribes, and begins the link's term.
func (c *consumer) openLink(f *feed) (l *link, err error) {
	l = newLink(c, f)
	l.native, err = c.dial(f, l.sever, func(o *pulsar.ConsumerOptions) {
		o.MessageChannel = make(chan pulsar.ConsumerMessage, min(c.window.records, 64))
		l.queue.watch(o)
		keepPermits(o)
	})
	if err != nil {
		return nil, err
	}
	c.begin(l.term)
	return l, nil
}

// sever gives the link up, and its term with it.
func (l *link) sever() {
	l.owner.end(l.term, lost)
	l.broken.raise()
}

// close returns once the engine has let go of the term, so that the partition can have another.
func (l *link) close() {
	l.calling.Lock()
	l.native.Close()
	l.calling.Unlock()
	select {
	case <-l.term.released:
	case <-l.owner.live.Done():
	}
}

// serve moves messages from the client to the ledger while that has room. It returns nil once a
// term that has moved is released.
func (l *link) serve() error {
	for {
		var messages <-chan pulsar.ConsumerMessage
		if l.hasRoom() {
			messages = l.native.Chan()
		}
		select {
		case m := <-messages:
			if err := l.receiveWaiting(m, messages); err != nil {
				l.sever()
				return err
			}
		case <-l.queue.misfit:
			return l.refit()
		case <-l.room:
		case <-l.term.released:
			return l.fate()
		case <-l.broken:
			return errSevered
		case <-l.owner.live.Done():
			return l.owner.live.Err()
		}
	}
}

// receiveWaiting receives m and, while there is room, those that already wait behind it.
// That spares each of them a select over all of serve's channels.
func (l *link) receiveWaiting(m pulsar.ConsumerMessage, behind <-chan pulsar.ConsumerMessage) error {
	for waiting := len(behind); ; waiting-- {
		l.queue.took(m.Message)
		if err := l.receive(m.Message); err != nil || waiting == 0 || !l.hasRoom() {
			return err
		}
		select {
		case m = <-behind:
		default:
			return nil
		}
	}
}

// refit gives up a link whose queue has the wrong length. Its term ends as when a partition moves:
// the engine finishes its calls and acknowledges them first, so the next link repeats nothing.
// Meanwhile all that comes is thrown away unacknowledged, since the client cannot be paused.
func (l *link) refit() error {
	l.feed.queueLength = l.queue.wanted
	l.owner.end(l.term, moved)
	for {
		select {
		case <-l.native.Chan():
		case <-l.term.released:
			return l.fate()
		case <-l.owner.live.Done():
			return l.owner.live.Err()
		}
	}
}

func (l *link) fate() error {
	l.owner.mu.Lock()
	defer l.owner.mu.Unlock()
	if l.term.ending == lost {
		return errSevered
	}
	return nil
}

func (l *link) hasRoom() bool {
	l.owner.mu.Lock()
	defer l.owner.mu.Unlock()
	return l.term.ending == lasting && !l.term.ledger.fills(l.owner.window)
}

var errRewound = errors.New("the broker went back to an earlier message")

// receive enters a message in the ledger, or acknowledges one that is not for this listener.
func (l *link) receive(m pulsar.Message) error {
	c, f := l.owner, l.feed
	// Only this goroutine changes f.next and l.latest, so it may read them with no lock.
	record, history, wanted := recordOf(m, f.source.topic, f.partition, f.next, f.source.on)
	r := &receipt{offset: f.next, id: m.ID(), record: record}
	if f.source.on != nil {
		r.history = new(history)
	}
	at := placeOf(r.id)
	if f.source.ordered && !at.after(l.latest) {
		// It may be a repeat or one that was passed over. A new link is right for both.
		return errRewound
	}

	c.mu.Lock()
	l.latest = at
	if wanted {
		l.term.ledger.add(r)
		f.next++
		if l.term.announced {
			c.arrived.raise()
		} else {
			c.changed.raise()
		}
	}
	c.mu.Unlock()
	if !wanted {
		return l.ack(c.live, []pulsar.MessageID{r.id})
	}
	return nil
}
