package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// A verdict is an action made concrete. With no outcome, the record stays in its lane.
type verdict struct {
	charge bool
	wait   time.Duration
	ending Ending
	writes []write
	stop   error // ends the listener
}

func (v *verdict) finishes() bool { return v.ending.Outcome != "" }

// judge asks the policy about a record's failure. It runs the user's code, and so is
// called without the lock.
func (e *Engine) judge(ctx context.Context, f *Failure) verdict {
	if errors.Is(f.Err, errFiltered) {
		return verdict{ending: Ending{Outcome: Filtered}}
	}
	return e.consult(ctx, f, e.giveUp)
}

// judgeBatch is judge for a whole batch. To give up on one means to halve it, so
// nothing is written.
func (e *Engine) judgeBatch(ctx context.Context, f *Failure) verdict {
	return e.consult(ctx, f, func(_ *Failure, _ Action, v *verdict) error {
		v.ending.Outcome = Skipped
		return nil
	})
}

func (e *Engine) consult(ctx context.Context, f *Failure, giveUp func(*Failure, Action, *verdict) error) verdict {
	var box *outbox
	if !f.decided && (e.Policy.Decide != nil || e.Policy.Forward != nil) {
		box = &outbox{engine: e}
		f.Ticket = Ticket{outbox: box}
	}

	v := verdict{charge: true}
	err := fault.Guard(func() error {
		switch action := e.Policy.choose(ctx, f); action.Verb {
		case Retry:
			_, notNow := fault.Wait(f.Err)
			v.charge, v.wait = !notNow, action.Wait
			e.logRetry(f)
		case Stop:
			v.stop = fault.Quote("stopped at "+place(f.Record)+", which stays unacknowledged", f.Err)
		default:
			v.ending.Err = f.Err
			return giveUp(f, action, &v)
		}
		return nil
	})
	if err != nil {
		v = verdict{stop: fault.Quote("the Policy failed on "+place(f.Record)+", which stays unacknowledged", fmt.Errorf("%w (the record's own error: %w)", err, f.Err))}
	}
	if box != nil {
		for _, s := range box.seal() {
			if err == nil {
				w := output(s.Write)
				w.fromPolicy = true
				v.writes = append(v.writes, w)
			}
		}
	}
	return v
}

// giveUp fills in the verdict for an action that finishes the record.
func (e *Engine) giveUp(f *Failure, action Action, v *verdict) error {
	switch action.Verb {
	case Skip:
		v.ending.Outcome = Skipped
	case Recover:
		if action.Recover == nil {
			return errors.New("the Recover action has a nil function")
		}
		v.ending.Outcome = Recovered
		v.writes = []write{{role: recovery, recover: action.Recover}}
	default:
		rec := *f.Record
		own(&rec) // the write may wait long
		described := fault.Describe(f.Err, e.Name, f.Attempt)
		described.Since, described.History = f.Since, f.history

		build, outcome, role := e.consumer.DeadLetter, DeadLettered, deadLetter
		if action.Verb == Later {
			build, outcome, role = e.consumer.Retry, Delayed, delayedRetry
			f.Delay = e.Policy.Later[f.history.Stage]
		}
		out := build(&rec, described)
		if action.Topic != "" {
			out.Topic, out.Exchange = action.Topic, ""
		}
		if err := e.lastWord(f, &out); err != nil {
			return err
		}
		v.ending.Outcome, v.ending.Destination = outcome, cmp.Or(out.Topic, out.Exchange)
		v.writes = []write{{Write: driver.Write{Outgoing: out, Source: rec.Topic}, role: role}}
	}
	return nil
}

// lastWord lets Policy.Forward change where a record goes and its headers, but not
// its key or body (I7).
func (e *Engine) lastWord(f *Failure, out *driver.Outgoing) error {
	if e.Policy.Forward == nil {
		return nil
	}
	key, body := out.Key, out.Body
	e.Policy.Forward(f, out)
	out.Body, out.Optional = body, false
	if out.Exchange == "" { // on an exchange, the key is part of the address
		out.Key = key
	}
	if out.Topic == "" && out.Exchange == "" {
		return errors.New("its Forward left the destination empty; to drop a record, return Skip from Decide")
	}
	return nil
}
