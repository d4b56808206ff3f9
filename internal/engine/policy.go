package engine

import (
	"context"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// Policy is hearken.Policy with its defaults filled in.
type Policy struct {
	Attempts     int // zero: no limit
	Backoff      func(attempt int) time.Duration
	DeadLetter   string
	NoDeadLetter bool
	BreakAfter   int // zero: no breaker
	Probe        func(probe int) time.Duration
	Crashes      int // zero: no quarantine
	Decide       func(context.Context, *Failure) Action
	Forward      func(*Failure, *driver.Outgoing)
}

// A Failure is a failed attempt, as the policy sees it.
type Failure struct {
	Record  *driver.Record
	Err     error
	Attempt int
	Since   time.Time
	Final   bool
	Ticket  Ticket

	spent   bool // its lane has moved on, so it cannot run again
	decided bool // it comes of Decide's own Send, so asking again could loop
}

// An Action is what to do about a failure. The zero Action follows the plan.
type Action struct {
	Verb    Verb
	Wait    time.Duration               // for Retry
	Topic   string                      // for DeadLetter
	Recover func(context.Context) error // for Recover
}

// A Verb is a kind of [Action].
type Verb uint8

// The verbs.
const (
	Retry Verb = iota + 1
	DeadLetter
	Recover
	Skip
	Stop
)

// retriesInPlace reports whether the policy's fields prescribe another call in place.
func (p *Policy) retriesInPlace(f *Failure) bool {
	if f.spent || fault.Has(fault.Permanent, f.Err) {
		return false
	}
	_, notNow := fault.Wait(f.Err)
	return notNow || p.Attempts == 0 || f.Attempt < p.Attempts
}

// choose returns the action for a failure: the one that Decide asks for, if that is
// possible, or else the one that the fields prescribe.
func (p *Policy) choose(ctx context.Context, f *Failure) Action {
	retries := p.retriesInPlace(f)
	f.Final = !retries

	var action Action
	if p.Decide != nil && !f.decided {
		action = p.Decide(ctx, f)
	}
	if action.Verb == 0 || action.Verb == Retry && f.spent {
		action = Action{Verb: DeadLetter}
		if retries {
			action = Action{Verb: Retry, Wait: p.wait(f)}
		}
	}
	if action.Verb == DeadLetter && action.Topic == "" {
		if p.NoDeadLetter {
			return Action{Verb: Stop}
		}
		action.Topic = p.DeadLetter
	}
	return action
}

func (p *Policy) wait(f *Failure) time.Duration {
	if wait, notNow := fault.Wait(f.Err); notNow {
		return wait
	}
	return p.Backoff(f.Attempt)
}

// mayBeOutage reports whether an error could be a symptom of an outage.
func mayBeOutage(err error) bool {
	_, notNow := fault.Wait(err)
	return !notNow && !fault.Has(fault.Permanent, err)
}
