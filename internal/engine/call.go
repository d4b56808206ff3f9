package engine

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// A Call is a worker, as a [Shape] sees it: the records of the attempt that it is
// making. Its exported methods are called by that worker, without the lock.
type Call struct {
	engine *Engine
	handle func(context.Context) error

	wake      chan struct{}
	idleSince int // a sweep
	dismissed bool

	job      *job
	stream   stream
	results  []result // one for each item of the job
	outbox   outbox
	sequence uint64 // the outbox's, as the worker knows it

	ctx       context.Context // of the job
	interrupt context.CancelFunc
	began     time.Time // of the attempt; set only if something needs it
	timedFrom time.Time // of the job, for the sprinter
	took      time.Duration
	whole     error           // a batch's error that names no record
	stamps    []driver.Header // from middleware
	mixed     bool            // some records succeeded

	seen      Result // scratch space for the observer
	peeked    driver.Record
	awaitsAck atomic.Bool
	watch     watch
}

// A result is what became of one item in one call.
type result struct {
	state   resultState
	err     error
	verdict verdict
}

type resultState uint8

const (
	handed  resultState = iota // to the handler, which has not yet answered
	untried                    // or excused: nothing is charged
	succeeded
	failed
	judged
)

// A Delivery is what a handler is told beyond the record.
type Delivery struct {
	Attempt  int
	Redriven bool
	Ticket   Ticket
}

// Len is the number of records in the call.
func (c *Call) Len() int { return len(c.results) }

// Load copies out a record of the call.
func (c *Call) Load(i int, into *driver.Record) Delivery {
	d := Delivery{Attempt: 1, Ticket: Ticket{&c.outbox, c.sequence, i}}
	if s := &c.stream; s.records != nil {
		s.records.Read(s.at, into)
		return d
	}
	it := c.job.items[i]
	*into = it.rec
	d.Attempt, d.Redriven = it.attempts+1, it.history != nil && it.history.Redriven
	return d
}

// Peek is Load into the worker's scratch space, which the next Peek overwrites.
func (c *Call) Peek(i int) (*driver.Record, Delivery) { return &c.peeked, c.Load(i, &c.peeked) }

// Admit reports whether a record of a batch may be decoded. It is called in order.
func (c *Call) Admit(i int) bool {
	it := c.job.items[i]
	if c.results[i].state != handed {
		return false
	}
	if it.doom != nil {
		c.Exclude(i, it.doom)
		return false
	}
	return true
}

// Exclude fails a record before the handler sees it. It is judged at once: if it is
// to run again, the rest of its lane must stay out of this call.
func (c *Call) Exclude(i int, err error) {
	r := &c.results[i]
	r.state, r.err = failed, c.tagTimeout(err)
	c.reportAttempt(i)

	c.engine.Lock()
	c.engine.resolve(c, i)
	c.engine.Unlock()
	if r.state == judged && r.verdict.finishes() {
		return
	}
	for k, it := range c.job.items[i+1:] {
		if it.lane == c.job.items[i].lane {
			c.results[i+1+k].state = untried
		}
	}
}

// AwaitAck waits for [Ticket.Done], and returns its error.
func (c *Call) AwaitAck() error {
	select {
	case err := <-c.outbox.ack:
		return err
	default:
	}

	var expired <-chan time.Time
	if timeout := c.engine.Timeout; timeout > 0 {
		timer := time.NewTimer(timeout - time.Since(c.began))
		defer timer.Stop()
		expired = timer.C
	}
	c.awaitsAck.Store(true)
	defer c.awaitsAck.Store(false)
	select {
	case err := <-c.outbox.ack:
		return err
	case <-c.engine.base.Done():
		return fault.ErrAbandoned
	case <-expired:
		rec, _ := c.Peek(0)
		forgotten := driver.NewEvent(driver.AckForgotten, "Ack.Done was not called within Timeout, so the attempt has failed", nil)
		c.engine.Report(forgotten.At(rec.Topic, rec.Partition, rec.Offset))
		return fmt.Errorf("%w: Ack.Done was not called", fault.ErrTimeout)
	}
}

// attempt decodes and handles the call's records once.
func (c *Call) attempt(ctx context.Context) error {
	e := c.engine
	switch {
	case e.Timeout > 0:
		c.began = time.Now()
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, c.began.Add(e.Timeout), fault.ErrTimeout)
		defer func() {
			if time.Since(c.began) >= e.Timeout {
				<-ctx.Done() // its timer is due: an Async handler must see the deadline, not a cancellation
			}
			cancel()
		}()
	case e.Hooks.Attempted != nil:
		c.began = stopwatchNow(c.began)
	}
	return c.handle(ctx)
}

// stopwatchNow is [time.Now] for measuring a duration, and at half the cost: given an
// earlier time, it reads only the monotonic clock.
func stopwatchNow(earlier time.Time) time.Time {
	if earlier.IsZero() {
		return time.Now()
	}
	return earlier.Add(time.Since(earlier))
}

func (c *Call) tagTimeout(err error) error {
	if timeout := c.engine.Timeout; timeout > 0 && time.Since(c.began) >= timeout {
		return fault.Tag(fault.ErrTimeout, err)
	}
	return err
}
