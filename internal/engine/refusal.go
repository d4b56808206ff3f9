package engine

import (
	"fmt"

	"github.com/hearken-go/hearken/internal/fault"
)

// A refusal is the failure of a record for which a write can never succeed. The record
// goes to the dead letter without running again.
type refusal struct {
	err     error
	attempt int
	decided bool // the policy made the write, so it is not asked again
}

// refusalOf reports a refused write, and returns what it means for its record. A dead
// letter has nowhere else to go, so that ends the listener, and the result is nil.
func (e *Engine) refusalOf(w *write, err error) *refusal {
	e.report(w.event("was refused for good", err))
	if w.role == deadLetter || w.role == recovery {
		e.fail(fmt.Errorf("%s for %s, which stays unacknowledged: %w", w.describe(), place(&w.item.rec), err))
		return nil
	}
	return &refusal{
		err:     fault.With(fault.Permanent, fmt.Errorf("%s: %w", w.describe(), err)),
		attempt: w.item.attempts,
		decided: w.fromPolicy || w.role == delayedRetry,
	}
}

// refuse deals with a refused write outside a transaction.
func (e *Engine) refuse(w *write, err error) {
	it, refused := w.item, e.refusalOf(w, err)
	switch {
	case refused == nil:
		it.finished = false
		it.attempts--
	case !it.finished || it.refusal != nil && !w.fromPolicy || it.ending.Outcome == DeadLettered:
		// It is still to run, or this has been dealt with.
	default:
		it.refusal = refused
		rec := it.rec
		f := e.failureOf(it, refused.err)
		f.Record, f.Attempt = &rec, refused.attempt
		var v verdict
		e.unlocked(func() { v = e.judge(it.part.ctx, &f) })
		if !it.part.closed {
			e.enforce(it, &v)
			e.submit(it)
		}
	}
}

// rememberRefusal keeps a write's refusal for when its record is read again, after the
// transaction has aborted.
func (e *Engine) rememberRefusal(w *write, err error) {
	if refused, home := e.refusalOf(w, err), w.item.part.slot; refused != nil {
		if home.refusals == nil {
			home.refusals = map[int64]*refusal{}
		}
		home.refusals[w.offset] = refused
	}
}

func recallRefusal(it *item) {
	if refused := it.part.slot.refusals[it.offset]; refused != nil {
		it.refusal, it.doom, it.attempts = refused, refused.err, refused.attempt-1
	}
}
