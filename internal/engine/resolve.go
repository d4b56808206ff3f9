package engine

import (
	"context"
	"errors"
	"time"

	"github.com/hearken-go/hearken/internal/fault"
)

// interrupted reports whether a failure may be the doing of a stop or a rebalance,
// and so must cost nothing (I14).
func (e *Engine) interrupted(c *Call, err error) bool {
	return c.ctx.Err() != nil || e.stopping() && errors.Is(err, context.Canceled)
}

// resolve judges one record's failure, or excuses it. It lets go of the lock to ask
// the policy.
func (e *Engine) resolve(c *Call, i int) {
	it, r := c.job.items[i], &c.results[i]
	r.state = untried
	if e.interrupted(c, r.err) {
		return
	}
	if v, stands := it.refusal.verdict(); stands {
		r.state, r.verdict = judged, v
		return
	}
	f := e.failureOf(it, r.err)
	telling := mayBeOutage(r.err)
	if telling && e.breaker.open && !c.job.probe {
		return
	}

	// A record that is about to leave is counted first, so that the one which shows an
	// outage stays. Any other counts only if Decide, too, would try it again.
	counts := telling && !it.counted && !c.mixed
	if counts && !e.Policy.retriesInPlace(&f) {
		counts = false
		if e.countFailure(it, r.err) {
			return
		}
	}
	e.unlocked(func() {
		r.verdict = e.judge(c.ctx, &f)
		c.stamp(r.verdict.writes)
	})
	r.state = judged
	if counts && !r.verdict.finishes() && r.verdict.stop == nil {
		e.countFailure(it, r.err)
	}
}

func (e *Engine) failureOf(it *item, err error) Failure {
	it.lastErr = err
	if it.since.IsZero() {
		it.since = time.Now()
	}
	f := Failure{Record: &it.rec, Err: err, Attempt: it.attempts + 1, Since: it.since}
	if it.history != nil {
		f.history = *it.history
	}
	if it.refusal != nil {
		f.spent, f.decided = true, it.refusal.decided
	}
	return f
}

// resolveBatch deals with an error that names no record: the batch runs again whole
// while the policy would retry it, and is then halved to find the guilty.
func (e *Engine) resolveBatch(c *Call) sequel {
	var items []*item
	var results []*result
	for i, it := range c.job.items {
		if r := &c.results[i]; r.state == failed {
			r.state = untried
			items, results = append(items, it), append(results, r)
		}
	}
	_, notNow := fault.Wait(c.whole)
	if e.interrupted(c, c.whole) || e.breaker.open {
		return sequel{}
	}

	// The record with the most attempts speaks for the batch, so that none gets more
	// than the policy allows.
	lead := 0
	for i, it := range items {
		if e.failureOf(it, c.whole); it.attempts > items[lead].attempts {
			lead = i
		}
	}
	f := e.failureOf(items[lead], c.whole)
	if c.job.bisected && !notNow || !e.Policy.retriesInPlace(&f) {
		return sequel{keep: true, items: items, halve: true}
	}
	var v verdict
	e.unlocked(func() { v = e.judgeBatch(c.ctx, &f) })
	if v.finishes() {
		return sequel{keep: true, items: items, halve: true}
	}

	for i, r := range results {
		r.state, r.verdict = judged, verdict{charge: v.charge}
		if v.charge {
			items[i].shared++
		}
	}
	results[lead].verdict = v
	return sequel{keep: true, items: items}
}

// refund gives back, during an outage, what a record was charged for its whole batch:
// with those attempts gone, each probe would dead-letter one.
func (e *Engine) refund(it *item) {
	if e.breaker.open && it.shared > 0 {
		it.attempts, it.shared = it.attempts-it.shared, 0
		e.touch(it.part)
	}
}
