package pulsar

import (
	"errors"
	"time"
)

var errRefitted = errors.New("the link was closed for one with another length of queue")

// refit closes a link whose queue has the wrong length. Its term ends as when a partition moves:
// the engine finishes its calls and acknowledges them first, so the next link repeats nothing.
// Meanwhile all that comes is thrown away unacknowledged, since the client cannot be paused.
func (c *consumer) refit(l *link) error {
	l.feed.queueLength = l.queue.wanted
	c.mu.Lock()
	c.end(l, moved)
	l.severed = true // it begins no other term
	c.mu.Unlock()

	closed := make(chan struct{})
	go func() {
		defer close(closed)
		for c.hasTermOn(l) && c.wait(refitPoll) { //nolint:revive // the condition does the waiting
		}
		l.close()
	}()
	for {
		select {
		case m := <-l.native.Chan():
			c.receive(l, m.Message)
		case <-closed:
			return errRefitted
		}
	}
}

const refitPoll = 10 * time.Millisecond

func (c *consumer) hasTermOn(l *link) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.terms {
		if t.link == l {
			return true
		}
	}
	return false
}
