package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/hearken-go/hearken"
)

// A charge is how many attempts a record may have to its name.
type charge struct{ least, most int }

// chargeAfter is a record's charge from a call until a later time. It is a range where an
// open breaker, a halved batch or a hidden interruption may have waived the attempt.
func (h *history) chargeAfter(c *call, until time.Duration) charge {
	before := c.attempt - 1
	after := charge{before, before}
	switch c.result {
	case failed:
		after = charge{c.attempt, c.attempt}
	case failedWhole, unfinished:
		after.most = c.attempt
	case failedLate:
		if after.most = c.attempt; !h.givesUpAfter(c) {
			after.least = c.attempt
		}
	}
	if h.breakerOpen(c.run, c.start.at, until) {
		after.least = before
	}
	return after
}

// givesUpAfter reports whether a call's run lost or gave up a partition soon enough to have interrupted it.
func (h *history) givesUpAfter(c *call) bool {
	until := c.end.at + 2*time.Second
	return h.runs[c.run].crashed.at <= until ||
		h.reported(c.run, hearken.EventRevoked, c.start.at, until) || h.reported(c.run, hearken.EventLost, c.start.at, until)
}

// charges calls judge with what each call and each parting commit says a record has been
// charged, where that is not what it should be, and with the call before if there was one.
func (h *history) charges(judge func(id int, last *call, got int, want charge, when time.Duration)) {
	for _, t := range h.tenures() {
		for _, d := range h.deliveries(t.place) {
			var last *call
			compare := func(got int, when time.Duration) {
				want := charge{attemptsOf(t.inherited, d.offset), attemptsOf(t.inherited, d.offset)}
				if last != nil {
					want = h.chargeAfter(last, when)
				}
				if h.shape.batched() && h.breakerOpen(t.run, t.from, when) {
					want.least = 0 // a probe gets back what its batch may have been charged
				}
				if got < want.least || got > want.most {
					judge(d.id, last, got, want, when)
				}
			}
			for _, c := range h.callsIn(t, d.id) {
				compare(c.attempt-1, c.start.at)
				last = c
			}
			commit, parted := h.partingCommit(t)
			if parted && d.stage == 0 && !isDone(commit.Progress, d.offset) && (last == nil || !h.concludes(last) && last.end.at <= commit.at) {
				compare(attemptsOf(commit.Progress, d.offset), commit.at)
			}
		}
	}
}

// countsAttempts is I8. The count that an interrupted call leaves is I14's.
func countsAttempts(h *history, complain complaint) {
	h.charges(func(id int, last *call, got int, want charge, when time.Duration) {
		if last == nil || last.result != interrupted {
			complain(id, "at %v it was charged %d attempts, not %d to %d", when, got, want.least, want.most)
		}
	})
	for _, c := range h.calls {
		if c.attempt > h.attempts+len(h.later) {
			complain(c.id, "it had attempt %d, beyond the policy", c.attempt)
		}
	}
	for _, w := range h.writes {
		earned := func(c *call) bool {
			return c.run == w.run && c.id == w.id && c.blames() && c.end.step < w.sent.step && h.destination(c) == w.topic
		}
		if w.topic != outputTopic && !slices.ContainsFunc(h.calls, earned) {
			complain(w.id, "run %d wrote it to %s at %v, which no failure of it called for", w.run, w.topic, w.sent.at)
		}
	}
}

// lateness is what a calm scenario allows a delayed retry: less than the gap between its delays.
const lateness = 1500 * ms

// retriesOnTime is I9, and the same for waits in place. Lateness is checked only in calm
// scenarios. There is one group and one clock.
func retriesOnTime(h *history, complain complaint) {
	for _, c := range h.calls {
		stage := h.stageOf(c.attempt)
		if stage == 0 || stage > len(h.later) {
			continue
		}
		causes := where(h.calls, func(f *call) bool { return f.id == c.id && f.attempt == c.attempt-1 && f.blames() })
		if len(causes) == 0 {
			complain(c.id, "it had attempt %d, and had not failed the one before", c.attempt)
			continue
		}
		due := slices.MinFunc(causes, func(a, b *call) int { return cmp.Compare(a.end.at, b.end.at) }).end.at + h.later[stage-1]
		if c.start.at < due || h.calm && c.start.at > due+lateness {
			complain(c.id, "attempt %d was due at %v, and began at %v", c.attempt, due, c.start.at)
		}
	}
	for _, t := range h.tenures() {
		for _, d := range h.deliveries(t.place) {
			calls := h.callsIn(t, d.id)
			for i := 1; i < len(calls); i++ {
				last, next := calls[i-1], calls[i]
				if due := last.end.at + h.waitAfter(last, next); next.start.at < due {
					complain(d.id, "its wait lasted until %v, and it ran again at %v", due, next.start.at)
				}
			}
		}
	}
}

func (h *history) waitAfter(last, next *call) time.Duration {
	switch {
	case last.result == postponed && h.timeout > 0 && h.givesUpAfter(last):
		return 0 // a Timeout may have hidden that it was interrupted
	case last.result == postponed:
		return notNowWait
	case next.attempt <= last.attempt:
		return 0
	case last.result == failed && h.inputs[last.id].fate == lingers:
		return lingerWait
	case last.result == failedWhole:
		return 0 // the wait is that of whichever record spoke for the batch
	}
	return h.backoff
}
