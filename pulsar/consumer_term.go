package pulsar

import (
	"time"

	"github.com/hearken-go/hearken/driver"
)

// A term is the driver's side of an assignment: one spell of getting a partition's messages
// over one link. The broker starts each from the first message that is unacknowledged.
type term struct {
	assignment *driver.Assignment
	link       *link
	ledger     ledger

	first, latest place // of the messages that have come; kept on Failover only

	announced, paused bool
	ending            ending
}

// An ending is why a term is over.
type ending uint8

const (
	lasting ending = iota
	moved          // to another member; the link still takes acks
	lost           // with its link
)

// begin gives a link a term, unless it has one. The caller holds the lock.
func (c *consumer) begin(l *link) {
	if l.term != nil || l.severed {
		return
	}
	f := l.feed
	a := &driver.Assignment{Topic: f.source.topic, Partition: f.partition, Internal: f.source.on != nil, Stored: driver.At(f.next)}
	l.term = &term{assignment: a, link: l, latest: nowhere}
	c.terms[a] = l.term
	c.changed.raise()
}

// end ends a link's term, if it has one. The caller holds the lock.
func (c *consumer) end(l *link, why ending) {
	if l.term == nil {
		return
	}
	l.term.ending, l.term = why, nil
	l.room.raise()
	c.changed.raise()
}

const (
	// gatherTime lets the broker's notices of one rebalance, a partition each, all arrive. One
	// that missed a Revoke would stay with the engine until that had returned.
	gatherTime = 20 * time.Millisecond

	noteEndEvery = time.Second
)

// announce tells the engine what happens, in order and with no lock held, until Close.
func (c *consumer) announce(sink driver.Sink) {
	sink.Assign(nil) // a standby member has joined too
	ticker := time.NewTicker(noteEndEvery)
	defer ticker.Stop()
	for {
		select {
		case <-c.changed:
			if c.wait(gatherTime) {
				c.tell(sink, c.takeNews())
			}
		case <-ticker.C:
			for a, end := range c.ends() {
				c.sub.NoteEnd(a, end)
			}
		case <-c.live.Done():
			return
		}
	}
}

// wait reports whether the time passed before Close was called.
func (c *consumer) wait(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-c.live.Done():
		return false
	}
}

// news is what the engine has yet to hear.
type news struct {
	events             []driver.Event
	lost, moved, begun []*driver.Assignment
}

func (c *consumer) takeNews() (n news) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n.events, c.events = c.events, nil
	for a, t := range c.terms {
		switch {
		case !t.announced && t.ending == lasting:
			// Most retry and redrive topics stay empty, and would only crowd the status.
			if !a.Internal || len(t.ledger.held) > 0 {
				n.begun = append(n.begun, a)
			}
		case !t.announced:
			delete(c.terms, a)
		case t.ending == moved:
			n.moved = append(n.moved, a)
		case t.ending == lost:
			n.lost = append(n.lost, a)
			delete(c.terms, a)
		}
	}
	return n
}

// tell ends assignments before it makes any, since a partition may be among both.
func (c *consumer) tell(sink driver.Sink, n news) {
	if len(n.lost) > 0 {
		sink.Lose(n.lost)
	}
	for _, event := range n.events {
		c.sub.Report(event)
	}
	if len(n.moved) > 0 {
		sink.Revoke(n.moved)
	}
	for _, a := range n.moved {
		c.change(a, func(*term) { delete(c.terms, a) })
	}
	if len(n.begun) > 0 {
		sink.Assign(n.begun)
	}
	for _, a := range n.begun {
		c.change(a, func(t *term) { t.announced = true })
	}
}

// ends returns the offset after the last message to have come for each assignment. What waits
// on the broker has no offset yet, and only its admin API could count it.
func (c *consumer) ends() map[*driver.Assignment]int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	ends := make(map[*driver.Assignment]int64, len(c.terms))
	for a, t := range c.terms {
		if t.announced && t.ending == lasting {
			ends[a] = t.link.feed.next
		}
	}
	return ends
}
