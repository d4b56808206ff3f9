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

// A tie is a feed's part in its subscription, for as long as one connection lasts: a [seat] if
// the partition is read in order, and otherwise a [link].
type tie interface {
	// serve reads until the connection fails or Close is called, or returns nil to be replaced.
	serve() error
	close()
}

func (c *consumer) open(f *feed) (tie, error) {
	if f.source.ordered {
		return c.takeSeat(f)
	}
	return c.openLink(f)
}

// follow reads a partition until Close, over one tie after another.
func (c *consumer) follow(f *feed, t tie) {
	for ; t != nil; t = c.reopen(f) {
		if err := t.serve(); err != nil && c.live.Err() == nil {
			c.noteDown(f, err)
		}
		t.close()
	}
}

// reopen tries for a tie until it has one, or returns nil at Close.
func (c *consumer) reopen(f *feed) tie {
	const firstWait, longestWait = 100 * time.Millisecond, 5 * time.Second
	for delay := firstWait; c.wait(delay); delay = min(2*delay, longestWait) {
		t, err := c.open(f)
		if err == nil {
			c.noteUp(f)
			return t
		}
		c.noteDown(f, err)
	}
	return nil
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
