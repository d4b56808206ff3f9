package simulation

import (
	"errors"
	"slices"
	"time"

	"github.com/hearken-go/hearken"
)

// pausesForLiveReasons is I4: the user's pause holds through rebalances, and none outlasts its reason.
func pausesForLiveReasons(h *history, complain complaint) {
	for _, pause := range h.pauses {
		for _, c := range h.calls {
			covered := pause.partition < 0 || pause.partition == h.inputs[c.id].partition && h.stageOf(c.attempt) == 0
			if c.run == pause.run && covered && pause.from < c.start.at && c.start.at < pause.to {
				complain(c.id, "run %d called it at %v, and was paused since %v", c.run, c.start.at, pause.from)
			}
		}
	}
	for i, status := range h.lastStatuses() {
		for _, p := range status.Partitions {
			if len(p.Stalls) > 0 {
				complain(noRecord, "run %d came to rest with %v waiting for %v", i, p.Partition, p.Stalls)
			}
		}
	}
}

// waitsBlockNothing is I5, while the broker is sound: a stop waits for calls and their writes alone,
// and no member is evicted. When a revoke begins cannot be seen, so its length is not checked.
func waitsBlockNothing(h *history, complain complaint) {
	const forWrites = 200 * ms
	for i, r := range h.runs {
		for _, released := range r.released {
			busy := r.stopped.at
			for _, c := range h.calls {
				if c.run == i && c.start.at <= released.at {
					busy = max(busy, c.end.at)
				}
			}
			if released.at > busy+forWrites && !h.troubledBy(released.at) {
				complain(noRecord, "run %d was stopping and idle from %v, and kept its partitions until %v", i, busy, released.at)
			}
		}
	}
	for _, e := range h.events {
		if e.Kind == hearken.EventLost && h.gentle {
			complain(noRecord, "run %d lost %s %d at %v, with a sound broker", e.run, e.Topic, e.Partition, e.at)
		}
	}
}

// consumesWhileRunning is I11: a run ends only for a reason, a long outage is reported, and
// none is left stalled. That all is consumed in the end is I2.
func consumesWhileRunning(h *history, complain complaint) {
	for i, r := range h.runs {
		started := h.reported(i, hearken.EventStarted, 0, never.at)
		_, halted := errors.AsType[fateError](r.err)
		switch {
		case r.returned == never || halted || r.stopped.step < r.returned.step:
		case r.err == nil || started || !h.troubledBy(r.returned.at):
			complain(noRecord, "run %d ended by itself at %v, with %v", i, r.returned.at, r.err)
		}
	}
	const noticeable = 5 * time.Second
	for _, cut := range h.cuts {
		running := h.reported(cut.run, hearken.EventStarted, 0, cut.from) && !h.reported(cut.run, hearken.EventStopping, 0, cut.to) && h.runs[cut.run].crashed.at > cut.to
		if running && cut.to-cut.from >= noticeable && !h.during(cut.run, hearken.EventBrokerDown, hearken.EventBrokerUp, cut.from, cut.to) {
			complain(noRecord, "run %d was cut off from %v to %v, and did not report it", cut.run, cut.from, cut.to)
		}
	}
	for i, status := range h.lastStatuses() {
		if status.State != hearken.StateRunning || isStalled(status) {
			complain(noRecord, "run %d came to rest %s, waiting for %v", i, status.State, status.Stalls)
		}
	}
}

// holdsWithinBounds is I12 for calls and batches, and for all being given back in the end.
// One fetch may come on top of the Buffer and holds a whole scenario, so that bound is not checked.
func holdsWithinBounds(h *history, complain complaint) {
	for _, c := range h.calls {
		running, batch := map[int]bool{}, 0
		for _, other := range h.calls {
			if other.run == c.run && other.runsAt(c.start) {
				running[other.invocation] = true
			}
			if other.invocation == c.invocation {
				batch++
			}
		}
		if h.workers > 0 && len(running) > h.workers || batch > batchMaximum {
			complain(c.id, "run %d called it at %v in a batch of %d, as one of %d calls at once", c.run, c.start.at, batch, len(running))
		}
	}
	for i, status := range h.lastStatuses() {
		if status.Calls != 0 || status.Buffered != (hearken.Buffer{}) {
			complain(noRecord, "run %d came to rest holding %d calls and %+v", i, status.Calls, status.Buffered)
		}
	}
}

// stopsCleanly is I14. A goroutine that outlives Run is seen if it makes a request or never ends.
// That cancellation dead-letters nothing follows from I8.
func stopsCleanly(h *history, complain complaint) {
	// The handlers' last second, then the last commit and the goodbye, of a second each once Grace is over.
	deadline := h.grace + 4*time.Second
	for i, r := range h.runs {
		if r.stopped == never || r.returned.step < r.stopped.step {
			continue
		}
		if r.returned.at > r.stopped.at+deadline {
			complain(noRecord, "run %d was told to stop at %v, and returned at %v", i, r.stopped.at, r.returned.at)
		}
		overran := slices.ContainsFunc(h.calls, func(c *call) bool { return c.run == i && c.end.at >= r.stopped.at+time.Second })
		if _, halted := errors.AsType[fateError](r.err); r.err != nil && !halted && (!overran || !errors.Is(r.err, hearken.ErrAbandoned)) {
			complain(noRecord, "run %d was told to stop, and returned %v", i, r.err)
		}
		if r.lastRequest.at > r.returned.at {
			complain(noRecord, "run %d returned at %v, and made a request at %v", i, r.returned.at, r.lastRequest.at)
		}
	}
	for _, c := range h.calls {
		flushed := h.shape.batched() && c.start.at <= h.runs[c.run].stopped.at+h.grace
		if c.start.at > h.runs[c.run].stopped.at && !flushed {
			complain(c.id, "run %d called it at %v, after it was told to stop", c.run, c.start.at)
		}
	}
	h.charges(func(id int, last *call, got int, want charge, when time.Duration) {
		if last != nil && last.result == interrupted {
			complain(id, "its call was interrupted, and at %v it was charged %d attempts, not %d", when, got, want.most)
		}
	})
	for _, t := range h.tenures() {
		h.checkPartingCommit(t, complain)
	}
	if h.leak != "" {
		complain(noRecord, "%s", h.leak)
	}
}

// checkPartingCommit complains of a record that was finished before its partition was released, and was not stored so.
// A troubled broker may hold up a write that it was sent with.
func (h *history) checkPartingCommit(t *tenure, complain complaint) {
	commit, parted := h.partingCommit(t)
	releases := where(h.runs[t.run].released, func(m moment) bool { return m.at <= commit.at })
	if !parted || len(releases) == 0 || h.troubledBy(commit.at) {
		return
	}
	release := releases[len(releases)-1]
	open := where(h.deliveries(t.place), func(d delivery) bool { return d.stage == 0 && !isDone(commit.Progress, d.offset) })
	for i, d := range open {
		waits := slices.ContainsFunc(open[:i], func(ahead delivery) bool { return h.sameLane(ahead.id, d.id) })
		finished := slices.ContainsFunc(h.callsIn(t, d.id), func(c *call) bool {
			return c.end.at < release.at && h.concludes(c) && (h.secured(c, release) || h.exactlyOnce && c.result == succeeded)
		})
		if finished && !waits {
			complain(d.id, "run %d had finished it, and left it out of its last commit at %v", t.run, commit.at)
		}
	}
}
