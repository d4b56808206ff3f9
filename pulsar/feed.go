package pulsar

import (
	"errors"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// A feed is one partition that the listener reads. It outlives its links.
type feed struct {
	source    *source
	name      string // the partition's own, as a topic
	partition int32
	start     pulsar.SubscriptionInitialPosition

	next int64 // the offset of its next message
	down bool  // reported so

	queueLength int // for its next link; 0 until a refit
}

var errSevered = errors.New("the connection was lost, or the broker closed the consumer")

// follow reads a partition until Close, over one link after another.
func (c *consumer) follow(f *feed, l *link) {
	for l != nil {
		err := c.pump(l)
		l.sever()
		if c.live.Err() != nil {
			l.close()
			return
		}
		if !errors.Is(err, errRefitted) {
			c.noteDown(f, err)
		}
		l.close()
		l = c.reopen(f)
	}
}

// reopen tries for a link until it has one, or returns nil at Close.
func (c *consumer) reopen(f *feed) *link {
	const firstWait, longestWait = 100 * time.Millisecond, 5 * time.Second
	for delay := firstWait; c.wait(delay); delay = min(2*delay, longestWait) {
		l, err := c.open(f)
		if err == nil {
			c.noteUp(f)
			return l
		}
		c.noteDown(f, err)
	}
	return nil
}

// pump moves messages from the client to the ledger while that has room, until the link
// fails or Close is called.
func (c *consumer) pump(l *link) error {
	for {
		var messages <-chan pulsar.ConsumerMessage
		if c.hasRoom(l) {
			messages = l.native.Chan()
		}
		select {
		case m := <-messages:
			l.queue.took(m.Message)
			if unwanted := c.receive(l, m.Message); unwanted {
				if err := l.ack(c.live, []pulsar.MessageID{m.ID()}); err != nil {
					return err
				}
			}
		case <-l.queue.misfit:
			return c.refit(l)
		case <-l.room:
		case <-l.broken:
			return errSevered
		case <-c.live.Done():
			return c.live.Err()
		}
	}
}

// hasRoom is true of a link with no term, so that the client's queue is emptied for the next.
func (c *consumer) hasRoom(l *link) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return l.term == nil || !l.term.ledger.fills(c.window)
}

// receive enters a message in its term's ledger, or reports that it is to be acknowledged unseen.
func (c *consumer) receive(l *link, m pulsar.Message) (unwanted bool) {
	f := l.feed
	// Only this goroutine changes f.next, so it may read it with no lock.
	record, history, ok := recordOf(m, f.source.topic, f.partition, f.next, f.source.on)
	r := &receipt{offset: f.next, id: m.ID(), record: record}
	if f.source.on != nil {
		r.history = new(history)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if !l.admit(m) {
		return false
	}
	if !ok {
		return true
	}
	l.term.ledger.add(r)
	f.next++
	if l.term.announced {
		c.arrived.raise()
	} else {
		c.changed.raise()
	}
	return false
}

func (c *consumer) noteDown(f *feed, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !f.down {
		f.down = true
		c.down++
	}
	event := driver.NewEvent(driver.BrokerDown, "a partition cannot be read; trying again", err)
	c.events = append(c.events, event.At(f.source.topic, f.partition, -1))
	c.changed.raise()
}

// noteUp ends the outage with the last feed that is down.
func (c *consumer) noteUp(f *feed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !f.down {
		return
	}
	f.down = false
	if c.down--; c.down == 0 {
		c.events = append(c.events, driver.NewEvent(driver.BrokerUp, "every partition is read again", nil))
		c.changed.raise()
	}
}

const discoverEvery = 30 * time.Second

// watchPartitions follows the partitions that are added to topics, until Close.
func (c *consumer) watchPartitions() {
	for c.wait(discoverEvery) {
		for _, s := range c.sources {
			// A failure passes by the next round, or is an outage that the feeds report.
			feeds, _ := c.discover(c.live, s)
			for _, f := range feeds {
				c.running.Go(func() { c.follow(f, c.reopen(f)) })
			}
		}
	}
}
