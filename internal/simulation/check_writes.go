package simulation

import (
	"reflect"
	"slices"

	"github.com/hearken-go/hearken"
)

// forwardsBeforeSettling is I6, but for a write's own deadline.
func forwardsBeforeSettling(h *history, complain complaint) {
	for _, commit := range h.commits {
		for _, d := range h.claims(commit) {
			conclusions := h.conclusions(commit, d)
			if len(conclusions) > 0 && !h.deleted(d) && !slices.ContainsFunc(conclusions, func(c *call) bool { return h.secured(c, commit.moment) }) {
				complain(d.id, "run %d committed it in %s at %v, before what it owed was confirmed", commit.run, commit.topic, commit.at)
			}
		}
	}
	for _, w := range h.writes {
		earned := func(c *call) bool { return c.id == w.id && c.invocation == w.invocation && c.result == succeeded }
		if w.topic == outputTopic && !slices.ContainsFunc(h.calls, earned) {
			complain(w.id, "run %d wrote the output of an attempt that did not succeed, at %v", w.run, w.sent.at)
		}
	}
	for id, in := range h.inputs {
		if in.aborted || h.deleted(delivery{id, 0, h.offsets[id]}) {
			continue
		}
		if !slices.ContainsFunc(h.calls, func(c *call) bool { return c.id == id && h.leftTrace(c) }) {
			complain(id, "it is lost: no ending of it is to be found")
		}
	}
}

// leftTrace reports whether a call ended its input, with all that a reader should then find.
func (h *history) leftTrace(c *call) bool {
	found := func(topic string) bool {
		return slices.ContainsFunc(h.logs, func(s stored) bool { return s.id == c.id && s.topic == topic })
	}
	switch topic := h.destination(c); {
	case c.result == succeeded:
		return !h.inputs[c.id].sends || found(outputTopic)
	case topic == deadTopic || topic == divertTopic:
		return found(topic)
	}
	return slices.ContainsFunc(h.disposals, func(d disposal) bool { return d.id == c.id })
}

// forwardsOriginalBytes is I7, but for error texts that must be cut to fit.
func forwardsOriginalBytes(h *history, complain complaint) {
	intact := func(id int, key, body []byte) bool { // nil is not empty
		return reflect.DeepEqual([][]byte{key, body}, [][]byte{h.inputs[id].key, h.inputs[id].body})
	}
	for _, c := range h.calls {
		if r := c.record; !intact(c.id, r.Key, r.Body) || len(r.Headers) != 1 {
			complain(c.id, "attempt %d got the key %q, the body %q and the headers %q", c.attempt, r.Key, r.Body, r.Headers)
		}
	}
	for _, w := range h.writes {
		if w.topic == outputTopic {
			continue
		}
		if !intact(w.id, w.record.Key, w.record.Value) {
			complain(w.id, "it reached %s with the key %q and the body %q", w.topic, w.record.Key, w.record.Value)
		}
		seen := map[string]bool{}
		for _, header := range w.record.Headers {
			if seen[header.Key] {
				complain(w.id, "it reached %s with the header %s twice", w.topic, header.Key)
			}
			seen[header.Key] = true
		}
	}
}

// commitsTogether is I10.
func commitsTogether(h *history, complain complaint) {
	if !h.exactlyOnce {
		return
	}
	for _, w := range h.writes {
		if w.txn == (txn{}) {
			complain(w.id, "run %d wrote it to %s outside a transaction, at %v", w.run, w.topic, w.sent.at)
		}
	}
	for i, s := range h.logs {
		for _, earlier := range h.logs[:i] {
			if earlier.id == s.id && (earlier.topic == s.topic || !slices.Contains(h.consumed(), earlier.topic) && !slices.Contains(h.consumed(), s.topic)) {
				complain(s.id, "a reader finds it in %s, and again in %s", earlier.topic, s.topic)
			}
		}
		settles := func(commit report) bool {
			return commit.txn == s.txn && slices.ContainsFunc(h.claims(commit), func(d delivery) bool { return d.id == s.id })
		}
		if !slices.ContainsFunc(h.commits, settles) {
			complain(s.id, "a reader finds it in %s, from a transaction that did not store it as done", s.topic)
		}
	}
	for _, commit := range h.commits {
		h.checkWorkIsFresh(commit, complain)
	}
}

// checkWorkIsFresh complains of a commit that rests on calls from before an abort.
func (h *history) checkWorkIsFresh(commit report, complain complaint) {
	fresh := func(c *call) bool { return !h.reported(c.run, hearken.EventAborted, c.start.at+1, commit.at-1) }
	for _, d := range h.claims(commit) {
		if conclusions := h.conclusions(commit, d); len(conclusions) > 0 && !h.deleted(d) && !slices.ContainsFunc(conclusions, fresh) {
			complain(d.id, "run %d committed it at %v, on work from before an abort", commit.run, commit.at)
		}
	}
}
