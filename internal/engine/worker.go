package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// wakeWorker sends one worker to look for work. If it finds some, it wakes the next.
func (e *Engine) wakeWorker() {
	if e.waking || e.running >= e.workerLimit() || e.base.Err() != nil {
		return
	}
	e.waking = true
	if n := len(e.idle); n > 0 {
		e.idle[n-1].wake <- struct{}{}
		e.idle = e.idle[:n-1]
		return
	}

	c := &Call{engine: e, wake: make(chan struct{}, 1), job: &job{}}
	c.outbox.engine, c.outbox.ack = e, make(chan error, 1)
	c.handle = c.wrap(e.Shape.Bind(c), e.Middleware)
	e.workers = append(e.workers, c)
	e.spawn(func() {
		e.waking = false
		e.work(c)
	})
}

// dismiss ends the n workers that have been idle longest.
func (e *Engine) dismiss(n int) {
	if n == 0 {
		return
	}
	for _, c := range e.idle[:n] {
		c.dismissed = true
		c.wake <- struct{}{}
	}
	e.idle = slices.Delete(e.idle, 0, n)
	e.workers = slices.DeleteFunc(e.workers, func(c *Call) bool { return c.dismissed })
}

// dismissSpares gives back the workers of a burst that is over, but for one.
func (e *Engine) dismissSpares() {
	const idleSweeps = 4
	n := 0
	for n < len(e.idle)-1 && e.sweeps-e.idle[n].idleSince > idleSweeps {
		n++
	}
	e.dismiss(n)
}

func (e *Engine) work(c *Call) {
	for e.base.Err() == nil {
		if !e.take(c) {
			c.idleSince, e.idle = e.sweeps, append(e.idle, c)
			if e.unlocked(func() { <-c.wake }); c.dismissed {
				return
			}
			e.waking = false
			continue
		}
		switch {
		case !c.prepare():
		case e.maySprint():
			from := c.stream.at
			e.unlocked(c.runTimed)
			e.noteSpeed(max(c.stream.at-from, 1), c.took)
		default:
			e.unlocked(c.run)
		}
		e.conclude(c)
	}
}

// prepare readies the worker for the job that it took, and reports whether to run it.
func (c *Call) prepare() bool {
	e, j := c.engine, c.job
	n := max(len(j.items), 1)
	c.results = slices.Grow(c.results, n)[:n]
	c.watch = watch{}

	first := j.claims[0].part
	c.ctx = first.ctx
	if slices.ContainsFunc(j.claims[1:], func(other claim) bool { return other.part != first }) {
		c.ctx, c.interrupt = context.WithCancel(e.base)
	}
	if j.alone && !e.noteSuspect(j.items[0]) {
		c.results[0].state = untried
		return false
	}
	return true
}

func (c *Call) runTimed() {
	c.timedFrom = stopwatchNow(c.timedFrom)
	c.run()
	c.took = time.Since(c.timedFrom)
}

var errGoexit = errors.New("the handler called runtime.Goexit")

// run makes the call, without the lock, and leaves its results.
func (c *Call) run() {
	var err error
	returned := false
	defer func() {
		if returned {
			c.collect(err)
		} else if value := recover(); value != nil {
			c.collect(fault.Recovered(value))
		} else {
			c.collect(fault.Recovered(errGoexit))
			c.succeedGoroutine()
		}
	}()

	switch {
	case c.stream.records != nil:
		err = c.runStream(c.ctx)
	case c.engine.Shape.Batch == nil && c.job.items[0].doom != nil:
		c.began, err = time.Now(), c.job.items[0].doom
	default:
		err = c.attempt(c.ctx)
	}
	returned = true
}

// succeedGoroutine carries on the work of a goroutine that is exiting.
func (c *Call) succeedGoroutine() {
	e := c.engine
	e.Lock()
	defer e.Unlock()
	e.spawn(func() {
		e.conclude(c)
		e.work(c)
	})
}

// collect shares out the handler's error and sends among the call's records.
func (c *Call) collect(err error) {
	sends := c.outbox.seal()
	if s := &c.stream; s.records != nil && s.at == s.end {
		return
	}

	errorOf, tried := c.interpret(err)
	n := 0
	for i := range c.results {
		r := &c.results[i]
		if r.state != handed {
			continue
		}
		if n >= tried {
			r.state = untried
			continue
		}
		r.state = succeeded
		if err != nil {
			if own := errorOf(n); own != nil {
				r.state, r.err = failed, c.tagTimeout(own)
			}
		}
		c.mixed = c.mixed || r.state == succeeded
		c.reportAttempt(i)
		n++
	}

	for _, s := range sends {
		if r := &c.results[s.index]; r.state == succeeded {
			r.verdict.writes = append(r.verdict.writes, output(s.Write))
			c.stamp(r.verdict.writes[len(r.verdict.writes)-1:])
		}
	}
}

// interpret reads a handler's error. It returns the error of the nth record that the
// handler was given, and how many of them were tried.
func (c *Call) interpret(err error) (errorOf func(n int) error, tried int) {
	if err == nil {
		return nil, len(c.results)
	}
	given := 0
	for i := range c.results {
		if c.results[i].state == handed {
			given++
		}
	}

	if at, ok := errors.AsType[*fault.AtError](err); ok {
		if at.Index >= 0 && at.Index < given {
			return func(n int) error {
				if n < at.Index {
					return nil
				}
				return err
			}, at.Index + 1
		}
		c.reportMisuse(fmt.Sprintf("FailedAt names index %d of %d messages", at.Index, given))
	} else if each, ok := errors.AsType[*fault.EachError](err); ok {
		if len(each.Errs) == given {
			return func(n int) error { return each.Errs[n] }, given
		}
		c.reportMisuse(fmt.Sprintf("FailedEach has %d results for %d messages", len(each.Errs), given))
	}
	if given > 1 {
		c.whole = c.tagTimeout(err)
	}
	return func(int) error { return err }, given
}

func (c *Call) reportMisuse(what string) {
	rec, _ := c.Peek(0)
	misuse := driver.NewEvent(driver.Misuse, what+", so the whole batch has failed", nil)
	c.engine.Report(misuse.At(rec.Topic, rec.Partition, rec.Offset))
}
