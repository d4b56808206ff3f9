package hearkentest

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/tap"
)

// A Run is a listener running on a [Broker], as if in a process of its own. Its
// methods that wait fail the test once [Broker.Patience] runs out, so call them
// from the test's goroutine.
type Run struct {
	t      testing.TB
	broker *Broker
	name   string
	cancel context.CancelFunc

	// The broker's lock guards the rest.
	consumer *consumer
	events   []hearken.Event
	started  bool
	ended    bool
	err      error
	claimed  bool // the test has been given err, or has no use for it
}

// Start runs the listener, unchanged, and returns once it has joined its group.
// It fails the test if the listener cannot start. When the test ends the listener
// is stopped, and an error that [Run.Stop] has not returned fails the test.
//
// For a second member of the same group, start a copy of the listener.
func (b *Broker) Start(t testing.TB, listener *hearken.Listener) *Run {
	t.Helper()
	// Not t.Context, which ends before any clean-up that may still need the listener.
	ctx, cancel := context.WithCancel(context.Background())
	r := &Run{t: t, broker: b, name: listener.Name, cancel: cancel}
	ctx = tap.With(ctx, &b.process)
	ctx = tap.With(ctx, hearken.Observer{Attempted: r.attempted, Finished: r.finished, Event: r.event})
	go func() {
		err := listener.Run(ctx, process{b, r})
		b.update(func() { r.ended, r.err = true, err })
	}()
	t.Cleanup(r.cleanUp)

	b.lock()
	defer b.mu.Unlock()
	r.wait("to start", 0, func() bool { return r.started })
	if !r.started {
		r.claimed = true
		t.Fatalf("hearkentest: the listener did not start: %v", r.err)
	}
	return r
}

// A process is the broker as one run sees it. It notes which consumer is the run's.
type process struct {
	*Broker
	run *Run
}

func (p process) Subscribe(ctx context.Context, sub driver.Subscription) (driver.Consumer, error) {
	c, err := p.subscribe(ctx, sub)
	if err != nil {
		return nil, err
	}
	p.update(func() { p.run.consumer = c })
	return c, nil
}

// Rebalance revokes the listener's partitions and returns once it has its share
// back. Running handlers get their Grace; a record that was waiting starts again
// from what was committed.
func (r *Run) Rebalance() {
	r.t.Helper()
	r.broker.lock()
	defer r.broker.mu.Unlock()
	c := r.consumer
	for _, cur := range c.cursors {
		cur.recalled = true
	}
	r.broker.changed.Broadcast()
	r.wait("to rebalance", c.sub.Grace, func() bool {
		return c.settled() && !slices.ContainsFunc(c.cursors, func(cur *cursor) bool { return !cur.announced })
	})
}

// Crash ends the listener as if its process were killed: from this moment none of
// its commits or writes takes effect, and its partitions go to the rest of the
// group. Handlers cannot be killed, so their contexts end. The listener may be
// started again once Crash returns.
func (r *Run) Crash() {
	r.t.Helper()
	r.broker.lock()
	defer r.broker.mu.Unlock()
	if r.ended {
		return
	}
	r.claimed, r.consumer.killed = true, true
	r.consumer.disconnect()
	r.stop()
}

// Stop stops the listener in good order, if it is still running, and returns what
// [hearken.Listener.Run] returned. After [Run.Crash] it returns nil.
func (r *Run) Stop() error {
	r.t.Helper()
	r.broker.lock()
	defer r.broker.mu.Unlock()
	r.claimed = true
	r.stop()
	if r.consumer.killed {
		return nil
	}
	return r.err
}

// Events returns the listener's events so far, oldest first.
func (r *Run) Events() []hearken.Event {
	r.broker.lock()
	defer r.broker.mu.Unlock()
	return slices.Clone(r.events)
}

func (r *Run) event(event hearken.Event) {
	r.observe(func() {
		r.events = append(r.events, event)
		r.started = r.started || event.Kind == hearken.EventStarted
		r.broker.changed.Broadcast()
	})
}

// observe takes a note under the lock, unless the process is meant to be dead.
func (r *Run) observe(note func()) {
	r.broker.lock()
	defer r.broker.mu.Unlock()
	if r.consumer == nil || !r.consumer.killed {
		note()
	}
}

func (r *Run) cleanUp() {
	r.t.Helper()
	r.broker.lock()
	defer r.broker.mu.Unlock()
	r.stop()
	if r.err != nil && !r.claimed {
		r.t.Errorf("hearkentest: %v\nIf the test expects this error, take it from Run.Stop.", r.err)
	}
}

func (r *Run) stop() {
	r.t.Helper()
	r.cancel()
	var grace time.Duration
	if r.consumer != nil {
		grace = r.consumer.sub.Grace
	}
	r.wait("to stop", grace, func() bool { return r.ended })
}

// wait is [Run.await] that fails the test.
func (r *Run) wait(what string, extra time.Duration, ready func() bool) {
	r.t.Helper()
	if !r.await(extra, ready) {
		r.giveUp(what, "")
	}
}

// await blocks until ready or the run's end, and reports false if the broker's
// patience and the extra time run out first. The caller holds the lock.
func (r *Run) await(extra time.Duration, ready func() bool) bool {
	ctx, cancel := context.WithDeadline(context.Background(), time.Now().Add(r.broker.patience()).Add(extra))
	defer cancel()
	return r.broker.await(ctx, func() bool { return r.ended || ready() })
}

// giveUp fails the test with what may explain the wait.
func (r *Run) giveUp(what, detail string) {
	r.t.Helper()
	for _, event := range r.events[max(len(r.events)-3, 0):] {
		detail += fmt.Sprintf("\nrecent event: %s: %s", event.Kind, event.Message)
		if event.Err != nil {
			detail += fmt.Sprintf(": %v", event.Err)
		}
	}
	r.t.Fatalf("hearkentest: waited %v for listener %q %s%s\nIf it only needs longer, raise Broker.Patience.",
		r.broker.patience(), r.name, what, detail)
}

func (b *Broker) patience() time.Duration {
	switch {
	case b.Patience > 0:
		return b.Patience
	case time.Now().Year() < 2020: // a bubble's clock starts in 2000, and nothing else gives it away
		return 24 * time.Hour
	}
	return 30 * time.Second
}
