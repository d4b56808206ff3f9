package engine

import (
	"time"

	"github.com/hearken-go/hearken/driver"
)

// conclude acts on the results of a call: one failure path for every handler shape.
func (e *Engine) conclude(c *Call) {
	if c.stream.records != nil {
		e.endStream(c)
	}
	c.sequence = c.outbox.reopen()
	j := c.job
	if c.mixed {
		e.noteSuccess()
	}

	var again sequel
	if c.whole != nil {
		again = e.resolveBatch(c)
	}
	for i := range j.items {
		if c.results[i].state == failed {
			e.resolve(c, i)
		}
	}
	if j.probe {
		e.endProbe(c.results[0].err)
	}

	unfinished := 0
	for i, it := range j.items {
		if it.busy = false; !it.part.closed {
			e.apply(it, &c.results[i])
		}
		if !it.finished {
			unfinished++
		}
	}
	if j.alone {
		e.endIsolation(j.items[0], c.results[0].state != untried)
	}

	switch {
	case len(j.rest) > 0 && unfinished > len(again.items):
		again = sequel{} // the later halves would overtake one that stays behind
	case again.items == nil:
		again.keep = j.nextHalf()
	case again.halve:
		j.halve(again.items)
	default:
		j.items = again.items
	}
	e.endJob(c, again)
}

// A sequel is what follows a call when its job goes on.
type sequel struct {
	keep  bool
	items []*item
	halve bool
	wait  time.Duration
}

// endJob frees the worker, and either keeps the job or lets go of its lanes.
func (e *Engine) endJob(c *Call, again sequel) {
	j := c.job
	j.running = false
	for _, claim := range j.claims {
		p, l := claim.part, claim.lane
		p.calls--
		if p.draining {
			e.changed.Broadcast()
		}
		if p.closed {
			e.release(l)
			continue
		}
		e.advance(l)
		e.offer(p)
		if again.keep {
			again.wait, l.wait = max(again.wait, l.wait), 0
		} else {
			e.rest(l)
		}
	}

	if c.interrupt != nil {
		c.interrupt()
	}
	clear(c.results)
	c.stamps = c.stamps[:0]
	c.results, c.ctx, c.interrupt, c.whole, c.mixed = c.results[:0], nil, nil, nil, false
	e.running--
	e.noteActivity()

	if !again.keep {
		j.reset()
		return
	}
	c.job = &job{}
	j.prune()
	if again.wait > 0 {
		e.after(again.wait, func() { e.enqueue(j) })
	} else {
		e.enqueue(j)
	}
}

// rest releases a lane after a call, once its back-off or commit is over.
func (e *Engine) rest(l *lane) {
	l.job = nil
	switch {
	case l.wait > 0:
		l.alarm = e.after(l.wait, func() { e.releaseWhenStored(l) })
	case e.CommitEachRecord:
		e.releaseWhenStored(l)
	default:
		e.release(l)
	}
}

// apply changes an item as its result says.
func (e *Engine) apply(it *item, r *result) {
	v := &r.verdict
	switch r.state {
	case succeeded:
		v.charge, v.ending.Outcome = true, Succeeded
	case judged:
		it.doom = nil
	default:
		return
	}

	for i := range v.writes {
		v.writes[i].attemptsBefore = int32(it.attempts) //nolint:gosec // A count of calls.
	}
	if v.charge {
		it.attempts++
	}
	e.enforce(it, v)
	if !it.finished {
		it.lane.wait = max(it.lane.wait, v.wait)
		e.touch(it.part)
	}
}

// enforce gives an item the ending and writes of a verdict.
func (e *Engine) enforce(it *item, v *verdict) {
	if v.stop != nil {
		e.fail(v.stop)
	}
	it.owesReceipt = it.history != nil && it.history.Receipt != nil && v.finishes() && v.ending.Outcome != Delayed
	sent, bytes := it.ending.Sent, 0
	for i := range v.writes {
		w := &v.writes[i]
		bytes += w.cost()
		if e.Hooks.Finished != nil && v.finishes() && w.role == handlerOutput {
			sent = append(sent, w.Outgoing)
		}
	}
	it.finished, it.ending = v.finishes(), v.ending
	it.ending.Sent = sent
	if it.writes == nil {
		it.writes = v.writes
	} else {
		it.writes = append(it.writes, v.writes...)
	}
	if bytes > 0 {
		e.charge(it, bytes)
	}
}

func output(out driver.Write) write {
	return write{Write: out, role: handlerOutput}
}
