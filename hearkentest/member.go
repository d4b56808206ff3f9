package hearkentest

import (
	"context"
	"errors"
	"slices"

	"github.com/hearken-go/hearken/driver"
)

// Start implements [driver.Consumer].
func (c *consumer) Start(sink driver.Sink) error {
	b := c.broker
	b.lock()
	defer b.mu.Unlock()
	if c.closed {
		return errClosed
	}
	if c.sink != nil {
		return errors.New("hearkentest: the consumer was started twice")
	}
	c.sink, c.following = sink, true
	c.group.join(c)
	b.changed.Broadcast()
	go c.follow()
	return nil
}

// follow keeps the sink in step with the group, until the consumer is closed.
func (c *consumer) follow() {
	b := c.broker
	b.lock()
	defer b.mu.Unlock()
	for c.following {
		b.await(context.Background(), func() bool { return c.closed || !c.settled() || slices.ContainsFunc(c.cursors, c.owesEnd) })
		switch {
		case c.closed:
			if c.killed && len(c.cursors) > 0 {
				c.release(slices.Clone(c.cursors), c.sink.Lose)
			}
			c.cursors, c.following = nil, false
		case slices.ContainsFunc(c.cursors, isAborted):
			c.release(c.cursorsWhere(isAborted), c.sink.Lose)
		case slices.ContainsFunc(c.cursors, c.owes):
			c.release(c.cursorsWhere(c.owes), c.sink.Revoke)
		case c.behind():
			c.discover()
		case !c.settled():
			c.acquire()
		default:
			c.noteEnds()
		}
		b.changed.Broadcast()
	}
}

// settled reports whether the consumer has nothing to give up or take on.
func (c *consumer) settled() bool {
	return c.joined && !c.behind() && !slices.ContainsFunc(c.cursors, c.owes) && !slices.ContainsFunc(c.group.claims, c.inherits)
}

func (c *consumer) owes(cur *cursor) bool { return cur.recalled || cur.aborted || cur.claim.heir != c }

func isAborted(cur *cursor) bool { return cur.aborted }

func (c *consumer) cursorsWhere(match func(*cursor) bool) []*cursor {
	return slices.DeleteFunc(slices.Clone(c.cursors), func(cur *cursor) bool { return !match(cur) })
}

func (c *consumer) inherits(cl *claim) bool { return cl.heir == c && cl.owner == nil }

func (c *consumer) owesEnd(cur *cursor) bool {
	return c.sub.NoteEnd != nil && cur.notedEnd != cur.claim.log.end()
}

// noteEnds keeps the listener's lag current, whether or not it is fetching.
func (c *consumer) noteEnds() {
	for _, cur := range c.cursorsWhere(c.owesEnd) {
		end := cur.claim.log.end()
		cur.notedEnd = end
		c.unlocked(func() { c.sub.NoteEnd(cur.assignment, end) })
	}
}

// acquire takes the free partitions that are meant for the consumer.
func (c *consumer) acquire() {
	var (
		gained []*cursor
		events []driver.Event
	)
	for _, cl := range c.group.claims {
		if !c.inherits(cl) {
			continue
		}
		cl.owner = c
		stored, committed := cl.log.commits[c.sub.Group]
		internal := c.isInternal(cl.log.topic)
		if !committed && !internal && !slices.Contains(c.late, cl.log.topic) {
			start, err := cl.log.locate(c.sub.Start)
			if err != nil {
				c.unlocked(func() { c.sub.Fail(err) })
				c.broker.await(context.Background(), func() bool { return c.closed })
				return
			}
			stored = driver.At(start)
			event := driver.NewEvent(driver.NoStoredOffset, "the group has no offset, so it begins at Listener.Start", nil)
			events = append(events, event.At(cl.log.topic, cl.log.partition, stored.Offset))
		}
		stored.Pending = slices.Clone(stored.Pending)
		assignment := &driver.Assignment{Topic: cl.log.topic, Partition: cl.log.partition, Internal: internal, Stored: stored}
		gained = append(gained, &cursor{assignment: assignment, claim: cl, next: stored.Offset, notedEnd: -1})
	}
	c.cursors = append(c.cursors, gained...)

	c.unlocked(func() {
		c.report(events)
		c.sink.Assign(assignments(gained))
	})
	for _, cur := range gained {
		cur.announced = true
	}
	c.joined = true
}

// release ends assignments. They can still commit while tell runs, but not fetch.
func (c *consumer) release(ending []*cursor, tell func([]*driver.Assignment)) {
	for _, cur := range ending {
		cur.announced = false
	}
	c.unlocked(func() { tell(assignments(ending)) })
	for _, cur := range ending {
		if cur.claim.owner == c {
			cur.claim.owner = nil
		}
	}
	c.cursors = slices.DeleteFunc(c.cursors, func(cur *cursor) bool { return !cur.announced })
}

func (c *consumer) unlocked(call func()) {
	c.broker.mu.Unlock()
	defer c.broker.mu.Lock()
	call()
}

func assignments(cursors []*cursor) []*driver.Assignment {
	list := make([]*driver.Assignment, len(cursors))
	for i, cur := range cursors {
		list[i] = cur.assignment
	}
	return list
}
