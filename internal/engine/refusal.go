package engine

import (
	"fmt"
	"slices"

	"github.com/hearken-go/hearken/internal/fault"
)

// A refusal is the failure of a record for which a write can never succeed. The record
// goes to the dead letter without running again.
type refusal struct {
	err     error
	attempt int
	decided bool // the policy made the write, so it is not asked again

	// deadLetter is set if the record was already on its way there. It goes as it was.
	deadLetter *write
	ending     Ending
}

// refusalOf reports a refused write, and returns what it means for its record. A dead
// letter has nowhere else to go, so that ends the listener, and the result is nil. So it is for a
// receipt, which the listener does without.
func (e *Engine) refusalOf(w *write, err error) *refusal {
	e.report(w.event("was refused for good", err))
	if w.role == receipt {
		e.receiptsRefused = true
		return nil
	}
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
	case w.role == receipt:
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
	if w.Topic == "" && w.Exchange == "" {
		err = errNoAddress
	}
	if refused, home := e.refusalOf(w, err), w.item.part.slot; refused != nil {
		refused.keepDeadLetter(w.item)
		if home.refusals == nil {
			home.refusals = map[int64]*refusal{}
		}
		home.refusals[w.offset] = refused
	}
}

// keepDeadLetter saves the item's own failure and destination, if it has them, from
// being replaced by the refusal of something that the policy sent besides.
func (r *refusal) keepDeadLetter(it *item) {
	if i := slices.IndexFunc(it.staged, func(w write) bool { return w.role == deadLetter }); i >= 0 {
		r.err, r.ending, r.deadLetter = it.ending.Err, it.ending, new(it.staged[i])
		r.ending.Sent, r.deadLetter.item = nil, nil
	}
}

// verdict returns the one that stands from before the abort, if any. r may be nil.
func (r *refusal) verdict() (v verdict, stands bool) {
	if r == nil || r.deadLetter == nil {
		return verdict{}, false
	}
	return verdict{charge: true, ending: r.ending, writes: []write{*r.deadLetter}}, true
}

func recallRefusal(it *item) {
	if refused := it.part.slot.refusals[it.offset]; refused != nil {
		it.refusal, it.doom, it.attempts = refused, refused.err, refused.attempt-1
	}
}
