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

	announced, paused bool
	ending, told      ending        // as it is, and as the engine has heard
	released          chan struct{} // closed when the engine has let go
}

func newTerm(l *link) *term {
	f := l.feed
	a := &driver.Assignment{Topic: f.source.topic, Partition: f.partition, Internal: f.source.on != nil, Stored: driver.At(f.next)}
	return &term{assignment: a, link: l, released: make(chan struct{})}
}

// An ending is why a term is over.
type ending uint8

const (
	lasting ending = iota
	moved          // to another member, who waits for the last acks
	lost           // with its link
)

func (c *consumer) begin(t *term) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.terms[t.assignment] = t
	c.changed.raise()
}

// end ends a term. One that has moved can still be lost.
func (c *consumer) end(t *term, why ending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t.ending = max(t.ending, why)
	c.changed.raise()
}

// release forgets a term. The caller holds the lock.
func (c *consumer) release(t *term) {
	delete(c.terms, t.assignment)
	close(t.released)
}

const (
	// gatherTime lets partitions that come together be assigned together.
	gatherTime = 20 * time.Millisecond

	noteEndEvery = time.Second
)

// announce tells the engine what happens, with no lock held, until Close.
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
			c.release(t)
		case t.ending == t.told:
		case t.ending == moved:
			t.told, n.moved = moved, append(n.moved, a)
		case t.ending == lost:
			t.told, n.lost = lost, append(n.lost, a)
		}
	}
	return n
}

// tell waits for no ending, since each may take all of Grace. A partition's next term begins
// only when its last is released, so the engine still hears of each partition in order.
func (c *consumer) tell(sink driver.Sink, n news) {
	endEach := func(assignments []*driver.Assignment, end func([]*driver.Assignment)) {
		for _, a := range assignments {
			c.telling.Go(func() {
				end([]*driver.Assignment{a})
				c.change(a, c.release)
			})
		}
	}
	endEach(n.lost, sink.Lose)
	endEach(n.moved, sink.Revoke)
	for _, event := range n.events {
		c.sub.Report(event)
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
