package simulation

import (
	"slices"

	"github.com/hearken-go/hearken"
)

// settlesOnlyWhatIsFinished is I1. It judges every commit that was sent, accepted or not.
// Records that retention took are left to I13, and the lanes of retry topics are not checked.
func settlesOnlyWhatIsFinished(h *history, complain complaint) {
	for _, commit := range h.commits {
		for _, d := range h.claims(commit) {
			if h.deleted(d) {
				continue
			}
			if len(h.conclusions(commit, d)) == 0 {
				complain(d.id, "run %d committed it in %s at %v, and had not finished it", commit.run, commit.topic, commit.at)
			}
			for _, earlier := range h.deliveries(commit.place) {
				if d.stage == 0 && earlier.offset < d.offset && h.sameLane(earlier.id, d.id) && !isDone(commit.Progress, earlier.offset) {
					complain(d.id, "run %d committed it at %v, ahead of record %d in its lane", commit.run, commit.at, earlier.id)
				}
			}
		}
	}
}

// tracksDeliveredOffsets is I2, through gaps and jumps. No log is cut, so offsets never rewind.
func tracksDeliveredOffsets(h *history, complain complaint) {
	for _, c := range h.calls {
		if r := c.record; h.inputs[c.id].aborted || (place{r.Topic, r.Partition}) != h.sourceOf(c.id) || r.Offset != h.offsets[c.id] {
			complain(c.id, "it was delivered as %s %d@%d, where no such record was committed", r.Topic, r.Partition, r.Offset)
		}
	}
	for _, t := range h.tenures() {
		for _, d := range h.deliveries(t.place) {
			done := isDone(t.inherited, d.offset)
			for _, c := range h.callsIn(t, d.id) {
				if done {
					complain(d.id, "run %d called it at %v, and knew it to be done", c.run, c.start.at)
				}
				done = c.result == succeeded
			}
		}
	}
	for at, end := range h.ends {
		if h.committed[at] != end {
			complain(noRecord, "%v ends at %d, and the group came to rest at %d", at, end, h.committed[at])
		}
	}
	for i, status := range h.lastStatuses() {
		for _, p := range status.Partitions {
			if p.Lag != 0 {
				complain(noRecord, "run %d came to rest with a lag of %d on %v", i, p.Lag, p.Partition)
			}
		}
	}
}

func (h *history) lastStatuses() map[int]*hearken.Status {
	statuses := map[int]*hearken.Status{}
	for i, r := range h.runs {
		if r.status != nil {
			statuses[i] = r.status
		}
	}
	return statuses
}

// keepsWorkToItsAssignment is I3, for the source topic: a call does not say which copy in a retry topic it is for.
func keepsWorkToItsAssignment(h *history, complain complaint) {
	tenures := h.tenures()
	for _, commit := range h.commits {
		for _, d := range h.claims(commit) {
			conclusions := h.conclusions(commit, d)
			current := slices.ContainsFunc(tenures, func(t *tenure) bool {
				return t.holds(commit.run, commit.place, commit.at) && slices.ContainsFunc(conclusions, func(c *call) bool { return c.start.at >= t.from })
			})
			if d.stage == 0 && !h.deleted(d) && len(conclusions) > 0 && !current {
				complain(d.id, "run %d committed it at %v, on the work of an assignment that had ended", commit.run, commit.at)
			}
		}
	}
	calls := where(h.calls, func(c *call) bool { return h.stageOf(c.attempt) == 0 })
	for i, c := range calls {
		if !slices.ContainsFunc(tenures, func(t *tenure) bool { return t.holds(c.run, h.sourceOf(c.id), c.start.at) }) {
			complain(c.id, "run %d called it at %v, and did not own its partition", c.run, c.start.at)
		}
		for _, earlier := range calls[:i] {
			if earlier.run == c.run && earlier.invocation != c.invocation && h.sameLane(earlier.id, c.id) && earlier.runsAt(c.start) {
				complain(c.id, "run %d called it at %v, while record %d of its lane was running", c.run, c.start.at, earlier.id)
			}
		}
	}
	for _, t := range tenures {
		h.checkTurns(t, complain)
	}
}

// checkTurns complains of a record that ran before one that is ahead of it in its lane had had its last call.
func (h *history) checkTurns(t *tenure, complain complaint) {
	deliveries := where(h.deliveries(t.place), func(d delivery) bool { return d.stage == 0 && !isDone(t.inherited, d.offset) && !h.deleted(d) })
	for i, d := range deliveries {
		for _, c := range h.callsIn(t, d.id) {
			for _, ahead := range deliveries[:i] {
				hadTurn := func(a *call) bool { return a.invocation == c.invocation || a.end.step < c.start.step && h.concludes(a) }
				if h.sameLane(ahead.id, d.id) && !slices.ContainsFunc(h.callsIn(t, ahead.id), hadTurn) {
					complain(d.id, "run %d called it at %v, ahead of record %d in its lane", c.run, c.start.at, ahead.id)
				}
			}
		}
	}
}

// neverJumpsSilently is I13, but for readiness.
func neverJumpsSilently(h *history, complain complaint) {
	announced := func(run int, at place, offset int64, by moment) bool {
		return slices.ContainsFunc(h.events, func(e event) bool {
			return e.run == run && (place{e.Topic, e.Partition}) == at && e.at <= by.at &&
				(e.Kind == hearken.EventRecordsLost && e.Offset <= offset && offset < e.Offset+e.Count || e.Kind == hearken.EventNoStoredOffset && offset < e.Offset)
		})
	}
	for _, commit := range h.commits {
		for _, d := range h.claims(commit) {
			if h.deleted(d) && len(h.conclusions(commit, d)) == 0 && !announced(commit.run, commit.place, d.offset, commit.moment) {
				complain(d.id, "run %d passed over it at %v, and reported no loss", commit.run, commit.at)
			}
		}
	}
	for _, e := range h.events {
		start := h.trimmed[e.Partition]
		if e.Topic != sourceTopic {
			start = 0
		}
		if e.Kind == hearken.EventRecordsLost && e.Offset+e.Count > start || e.Kind == hearken.EventPositionReset || e.Kind == hearken.EventCheckpointDiscarded {
			complain(noRecord, "run %d reported %s for %s %d@%d, whose log was never cut and starts at %d", e.run, e.Kind, e.Topic, e.Partition, e.Offset, start)
		}
	}
}
