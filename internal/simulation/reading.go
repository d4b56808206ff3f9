package simulation

import (
	"slices"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

// This file has the questions that several checks ask of a history.

func isDone(p driver.Progress, offset int64) bool {
	return offset < p.Offset || offset < p.Horizon && !slices.ContainsFunc(p.Pending, func(q driver.Pending) bool { return q.Offset == offset })
}

func attemptsOf(p driver.Progress, offset int64) int {
	for _, pending := range p.Pending {
		if pending.Offset == offset {
			return pending.Attempts
		}
	}
	return 0
}

// A delivery is a record that the group must finish: an input, or its copy in a retry topic.
type delivery struct {
	id, stage int
	offset    int64
}

// deliveries are in the log's order.
func (h *history) deliveries(at place) (all []delivery) {
	stage := slices.Index(h.consumed(), at.topic)
	for id, in := range h.inputs {
		if stage == 0 && in.partition == at.partition && !in.aborted {
			all = append(all, delivery{id, 0, h.offsets[id]})
		}
	}
	for _, s := range h.logs {
		if s.place == at {
			all = append(all, delivery{s.id, stage, s.offset})
		}
	}
	return all
}

func (h *history) sourceOf(id int) place { return place{sourceTopic, h.inputs[id].partition} }

// deleted reports whether retention took a delivery, at any time.
func (h *history) deleted(d delivery) bool {
	return d.stage == 0 && d.offset < h.trimmed[h.inputs[d.id].partition]
}

// sameLane reports whether two inputs must stay in order.
func (h *history) sameLane(a, b int) bool {
	x, y := h.inputs[a], h.inputs[b]
	return x.partition == y.partition &&
		(h.order == hearken.ByPartition || h.order == hearken.ByKey && len(x.key) > 0 && string(x.key) == string(y.key))
}

// A tenure is one assignment of a partition to a run.
type tenure struct {
	run int
	place
	start     int64
	from, to  time.Duration
	released  bool // in good order
	inherited driver.Progress
}

func (h *history) tenures() (all []*tenure) {
	for _, e := range h.events {
		if e.Kind != hearken.EventAssigned && e.Kind != hearken.EventRevoked && e.Kind != hearken.EventLost {
			continue
		}
		at := place{e.Topic, e.Partition}
		for _, t := range all {
			// An event may be overtaken by the next assignment's, within the instant.
			if t.run == e.run && t.place == at && t.to == never.at && (t.from < e.at || e.Kind != hearken.EventLost) {
				t.to, t.released = e.at, e.Kind == hearken.EventRevoked
			}
		}
		if e.Kind != hearken.EventAssigned {
			continue
		}
		t := &tenure{run: e.run, place: at, start: e.Offset, from: e.at, to: never.at}
		for _, fetch := range h.fetches {
			if fetch.run == e.run && fetch.place == at && fetch.step < e.step {
				t.inherited = fetch.Progress
			}
		}
		all = append(all, t)
	}
	return all
}

func (t *tenure) holds(run int, at place, when time.Duration) bool {
	return t.run == run && t.place == at && t.from <= when && when <= t.to
}

// callsIn lists the calls for an input that began in a tenure of its source partition.
func (h *history) callsIn(t *tenure, id int) []*call {
	return where(h.calls, func(c *call) bool {
		return c.id == id && h.stageOf(c.attempt) == 0 && t.holds(c.run, h.sourceOf(id), c.start.at) && c.start.at < t.to
	})
}

// claims lists what a commit is the first of its run to call done, of what its run was not told is done.
func (h *history) claims(commit report) []delivery {
	return where(h.deliveries(commit.place), func(d delivery) bool {
		return isDone(commit.Progress, d.offset) && !slices.ContainsFunc(h.fetches, func(fetch report) bool {
			return fetch.run == commit.run && fetch.place == commit.place && fetch.step < commit.step && isDone(fetch.Progress, d.offset)
		})
	})
}

func (c *call) runsAt(when moment) bool {
	return c.start.step <= when.step && (when.step < c.end.step || when.at < c.end.at)
}

// blames reports whether a call may count against its record alone.
func (c *call) blames() bool { return c.result == failed || c.result == failedLate }

// destination is the topic to which a failed call sends its record, or "".
func (h *history) destination(c *call) string {
	switch fate, stage := h.inputs[c.id].fate, h.stageOf(c.attempt); {
	case fate == skipped || fate == recovered:
		return ""
	case fate == diverted:
		return divertTopic
	case c.final || c.attempt >= h.attempts+len(h.later):
		return deadTopic
	case c.attempt >= h.attempts:
		return h.retryTopic(stage + 1)
	}
	return ""
}

// concludes reports whether a call leaves its delivery with no more to run.
func (h *history) concludes(c *call) bool {
	fate := h.inputs[c.id].fate
	return c.result == succeeded || c.blames() && (fate == skipped || fate == recovered || h.destination(c) != "")
}

// conclusions lists the calls of a commit's run that had concluded a delivery before it.
func (h *history) conclusions(commit report, d delivery) []*call {
	return where(h.calls, func(c *call) bool {
		return c.run == commit.run && c.id == d.id && h.stageOf(c.attempt) == d.stage && !c.runsAt(commit.moment) && c.start.step < commit.step && h.concludes(c)
	})
}

// secured reports whether all that a concluding call owed was confirmed before a moment.
func (h *history) secured(c *call, by moment) bool {
	topic := h.destination(c)
	switch {
	case c.result == succeeded && !h.inputs[c.id].sends:
		return true
	case c.result == succeeded:
		topic = outputTopic
	case topic == "":
		return slices.ContainsFunc(h.disposals, func(d disposal) bool {
			return d.run == c.run && d.id == c.id && c.end.step < d.step && d.step < by.step
		})
	}
	return slices.ContainsFunc(h.writes, func(w *write) bool {
		return w.run == c.run && w.id == c.id && w.topic == topic && (topic != outputTopic || w.invocation == c.invocation) &&
			c.end.step < w.sent.step && w.confirmed.step < by.step
	})
}

// reported reports whether a run had an event of a kind within a time.
func (h *history) reported(run int, kind hearken.EventKind, from, to time.Duration) bool {
	return slices.ContainsFunc(h.events, func(e event) bool { return e.run == run && e.Kind == kind && from <= e.at && e.at <= to })
}

// during reports whether a state that two kinds of event open and close held at some point of a time.
func (h *history) during(run int, opens, closes hearken.EventKind, from, to time.Duration) bool {
	open := 0
	for _, e := range h.events {
		switch {
		case e.run != run:
		case e.Kind == opens && e.at <= to:
			open++
		case e.Kind == closes && e.at < from:
			open--
		}
	}
	return open > 0
}

func (h *history) breakerOpen(run int, from, to time.Duration) bool {
	return h.during(run, hearken.EventBreakerOpened, hearken.EventBreakerClosed, from, to)
}

// isStalled overlooks an open breaker, which only another record could close.
func isStalled(status *hearken.Status) bool {
	return slices.ContainsFunc(status.Stalls, func(s hearken.Stall) bool { return s.Reason != hearken.ReasonBreakerOpen })
}

func (h *history) troubledBy(when time.Duration) bool {
	return len(h.troubles) > 0 && h.troubles[0].at <= when
}

// partingCommit is the last commit of a tenure that ended in good order.
func (h *history) partingCommit(t *tenure) (report, bool) {
	commits := where(h.commits, func(c report) bool { return t.holds(c.run, c.place, c.at) && c.at < t.to })
	if !t.released || len(commits) == 0 || h.reported(t.run, hearken.EventCommitFailed, t.to, t.to) {
		return report{}, false
	}
	return commits[len(commits)-1], true
}
