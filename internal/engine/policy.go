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
	Later        []time.Duration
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
	Delay   time.Duration // of the retry that is being forwarded
	Ticket  Ticket

	history driver.History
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
	Later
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
	return notNow || f.history.Stage == 0 && (p.Attempts == 0 || f.Attempt < p.Attempts)
}

func (p *Policy) hasDelayFor(f *Failure) bool { return !f.spent && f.history.Stage < len(p.Later) }

// choose returns the action for a failure: the one that Decide asks for, if that is
// possible, or else the one that the fields prescribe.
func (p *Policy) choose(ctx context.Context, f *Failure) Action {
	retries := p.retriesInPlace(f)
	delays := p.hasDelayFor(f) && !fault.Has(fault.Permanent, f.Err)
	f.Final = !retries && !delays

	var action Action
	if p.Decide != nil && !f.decided {
		action = p.Decide(ctx, f)
	}
	if action.Verb == 0 || action.Verb == Retry && f.spent {
		switch {
		case retries:
			action = Action{Verb: Retry, Wait: p.wait(f)}
		case delays:
			action = Action{Verb: Later}
		default:
			action = Action{Verb: DeadLetter}
		}
	}
	if action.Verb == Later && !p.hasDelayFor(f) {
		action = Action{Verb: DeadLetter}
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
