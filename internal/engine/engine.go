// Package engine runs a listener: it schedules records, calls the handler, applies
// the policy, forwards, commits and drains, once for every broker and handler shape.
//
// A record goes from the driver into its partition's backlog. A worker opens it,
// which makes it an item in a lane and in the window, and runs it as part of a job.
// The policy judges a failure, the forwarder gets its writes confirmed, and the
// committer stores what the window says is done. Where a whole partition is one
// lane, a worker streams through the backlog instead, and opens only a record that
// is more than a plain success.
//
// One lock guards all state. Methods of [Engine] expect it held, unless they say
// otherwise or start a goroutine's life. It is never held over I/O or the user's code.
package engine

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// An Engine is one run of one listener.
type Engine struct {
	Config
	consumer   driver.Consumer
	transactor driver.Transactor // the consumer, under ExactlyOnce
	traits     driver.Traits
	seed       maphash.Seed
	log        logbook

	// live ends when the listener starts to stop, and base when it has stopped.
	live, base context.Context
	stop, end  context.CancelFunc

	outage atomic.Pointer[driver.Event] // while the broker is down

	mu        sync.Mutex
	changed   sync.Cond // for [Engine.await]
	deferred  []func()  // run by Unlock
	alarms    map[*alarm]struct{}
	routines  int
	greetings int // OnAssign calls
	started   bool
	err       error

	parts      map[*driver.Assignment]*partition
	slots      map[driver.Partition]*slot
	spareItems spares[item]
	spareLanes spares[lane]

	buffer
	scheduler
	forwarder
	committer
	janitor
	pacer
	sprinter
	quarantine
	breaker breaker
}

// New returns an engine that can run once.
func New(cfg Config) *Engine {
	e := &Engine{
		Config:  cfg,
		seed:    maphash.MakeSeed(),
		alarms:  map[*alarm]struct{}{},
		parts:   map[*driver.Assignment]*partition{},
		slots:   map[driver.Partition]*slot{},
		breaker: breaker{after: cfg.Policy.BreakAfter},
	}
	e.log.init(cfg.Logger)
	e.changed.L, e.room.L, e.commitWake.L = e, e, e
	e.destinations = map[address]*destination{}
	e.share, e.budget = cfg.Buffer, firstBudget
	e.rewinds, e.interruptFetch = map[*driver.Assignment]int64{}, func() {}
	return e
}

// Run consumes until ctx ends or the listener fails, and then drains. It is called
// without the lock.
func (e *Engine) Run(ctx context.Context, broker driver.Broker) error {
	e.Lock()
	e.live, e.stop = context.WithCancel(ctx)
	e.base, e.end = context.WithCancel(context.WithoutCancel(ctx))
	e.Unlock()
	defer e.stop()
	defer e.end()

	err := e.consume(ctx, broker)
	e.Report(driver.NewEvent(driver.Stopped, "stopped", err))
	return err
}

func (e *Engine) consume(ctx context.Context, broker driver.Broker) error {
	sub := e.Subscription()
	sub.Report, sub.Fail, sub.NoteEnd, sub.Appetite = e.Report, e.Fail, e.NoteEnd, e.Appetite
	consumer, err := broker.Subscribe(e.live, sub)
	if err != nil {
		if errors.Is(ctx.Err(), context.Canceled) {
			return nil // a stop is not a failure (I14)
		}
		return err
	}
	e.consumer = consumer
	if particular, ok := consumer.(interface{ Traits() driver.Traits }); ok {
		e.traits = particular.Traits()
	}

	err = e.start()
	e.Lock()
	if err != nil {
		e.fail(err)
	}
	e.spawn(e.fetchLoop)
	e.spawn(e.commitLoop)
	e.Unlock()

	<-e.live.Done()
	return e.shutDown()
}

func (e *Engine) start() error {
	if e.ExactlyOnce {
		var ok bool
		if e.transactor, ok = e.consumer.(driver.Transactor); !ok {
			return fmt.Errorf("ExactlyOnce: this broker has no transactions: %w", errors.ErrUnsupported)
		}
	}
	return e.consumer.Start(e)
}

// Fail is fail for the driver. It takes the lock.
func (e *Engine) Fail(err error) {
	e.Lock()
	defer e.Unlock()
	if !e.stopping() {
		e.fail(err)
	}
}

// fail stops the listener with an error. The first one counts.
func (e *Engine) fail(err error) {
	if e.err == nil {
		e.err = err
	}
	e.stop()
}

func (e *Engine) stopping() bool { return e.live.Err() != nil }

// shutDown drains every partition and leaves the group. It takes the lock.
func (e *Engine) shutDown() error {
	e.Lock()
	defer e.Unlock()
	e.report(driver.NewEvent(driver.Stopping, "stopping", nil))
	e.room.Broadcast()

	graceEnd := time.Now().Add(e.Grace)
	if overran := e.giveUpAll(slices.Collect(maps.Keys(e.parts)), graceEnd); !overran {
		// Calls from earlier assignments get their last second too.
		e.await(&e.changed, time.Now().Add(lastCall), func() bool { return e.running == 0 })
	}
	abandoned, advice := e.running, "make it return when its context ends, or raise Grace"
	if slices.ContainsFunc(e.workers, func(c *Call) bool { return c.awaitsAck.Load() }) {
		advice = "an Async handler never called Ack.Done; call it on every path, and set Timeout"
	}

	e.end()
	e.commitWake.Broadcast()
	e.dismiss(len(e.idle))
	e.unlocked(func() {
		ctx, cancel := context.WithDeadline(context.WithoutCancel(e.base), farewell(graceEnd))
		defer cancel()
		if err := e.consumer.Close(ctx); err != nil {
			e.Report(driver.NewEvent(driver.BrokerDown, "could not leave the group in good order", err))
		}
	})

	gone := e.await(&e.changed, time.Now().Add(lastCall), func() bool { return e.routines <= e.running })
	e.leaveProcess()
	e.Process.isolator.CompareAndSwap(e, nil)
	for a := range e.alarms {
		e.cancel(a)
	}
	if abandoned > 0 || !gone {
		return errors.Join(e.err, fmt.Errorf("%w: %s", fault.ErrAbandoned, advice))
	}
	return e.err
}
