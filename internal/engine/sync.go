package engine

import (
	"sync"
	"time"

	"github.com/hearken-go/hearken/internal/pause"
)

// Lock takes the engine's lock.
func (e *Engine) Lock() { e.mu.Lock() }

// Unlock releases the lock. It wakes a worker if there is work for one, and then
// runs what had to wait until the lock was free.
func (e *Engine) Unlock() {
	if e.mayHaveWork {
		e.wakeWorker()
	}
	deferred := e.deferred
	e.deferred = nil
	e.mu.Unlock()
	for _, fn := range deferred {
		fn()
	}
}

// later runs fn on this goroutine once the lock is free.
func (e *Engine) later(fn func()) { e.deferred = append(e.deferred, fn) }

// unlocked runs fn without the lock.
func (e *Engine) unlocked(fn func()) {
	e.Unlock()
	defer e.Lock()
	fn()
}

// spawn runs fn, with the lock held, on a goroutine that Run waits for.
func (e *Engine) spawn(fn func()) {
	e.routines++
	go func() {
		e.Lock()
		defer func() {
			e.unlocked(func() {}) // what fn deferred is part of its life
			e.routines--
			e.changed.Broadcast()
			e.Unlock()
		}()
		fn()
	}()
}

// An alarm runs a function with the lock held, unless it is cancelled first.
type alarm struct{ timer *time.Timer }

func (e *Engine) after(wait time.Duration, fn func()) *alarm {
	a := &alarm{}
	e.alarms[a] = struct{}{}
	a.timer = time.AfterFunc(wait, func() {
		e.Lock()
		defer e.Unlock()
		if _, set := e.alarms[a]; set {
			delete(e.alarms, a)
			fn()
		}
	})
	return a
}

// cancel stops an alarm, which may be nil.
func (e *Engine) cancel(a *alarm) {
	if a != nil {
		a.timer.Stop()
		delete(e.alarms, a)
	}
}

// await waits on cond until done returns true or the deadline passes, and reports
// whether it is done.
func (e *Engine) await(cond *sync.Cond, deadline time.Time, done func() bool) bool {
	if done() {
		return true
	}
	expired := false
	a := e.after(time.Until(deadline), func() {
		expired = true
		cond.Broadcast()
	})
	defer e.cancel(a)
	for !done() {
		if expired {
			return false
		}
		cond.Wait()
	}
	return true
}

// brokerBackoff is the wait after the given number of failed writes or commits in a row.
func brokerBackoff(failures int) time.Duration {
	return pause.Doubling(50*time.Millisecond, failures, 5*time.Second)
}

// brokerTimeout is the deadline of one write or commit (I6).
const brokerTimeout = 30 * time.Second
