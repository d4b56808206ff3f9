package simulation

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

var source = place{sourceTopic, 0}

func at(milliseconds int) moment { return moment{milliseconds, time.Duration(milliseconds) * ms} }

func (h *history) addCall(id, attempt, start int, r result) {
	in := h.inputs[id]
	h.calls = append(h.calls, &call{
		id: id, invocation: start, attempt: attempt, start: at(start), end: at(start + 5), result: r,
		record: hearken.Record{Topic: sourceTopic, Offset: h.offsets[id], Key: in.key, Body: in.body, Headers: []hearken.Header{numbered(idHeader, id)}},
	})
}

func (h *history) addWrite(id, invocation int, topic string, sent int, in txn) {
	record := &kgo.Record{Key: h.inputs[id].key, Value: h.inputs[id].body}
	h.writes = append(h.writes, &write{id: id, invocation: invocation, topic: topic, record: record, txn: in, sent: at(sent), confirmed: at(sent + 2)})
	h.logs = append(h.logs, stored{place: place{topic, 0}, id: id, txn: in})
}

func (h *history) addEvent(kind hearken.EventKind, when int) {
	h.events = append(h.events, event{Event: hearken.Event{Kind: kind, Topic: sourceTopic}, moment: at(when)})
	slices.SortFunc(h.events, func(a, b event) int { return a.step - b.step })
}

// soundHistory has two records of one key. The first succeeds with an output. The second
// fails twice in place and once after a delay, and is dead-lettered.
func soundHistory() *history {
	h := newHistory(&scenario{
		settings: settings{
			shape: each, order: hearken.ByKey, exactlyOnce: true, gentle: true, workers: 1, grace: time.Second,
			attempts: 2, backoff: 10 * ms, later: []time.Duration{100 * ms},
		},
		inputs: []input{{key: []byte("k"), fate: sound, sends: true}, {key: []byte("k"), body: []byte{}, fate: poison}},
	})
	h.offsets[1] = 2
	h.runs = []*run{{
		began: at(0), stopped: at(9000), released: []moment{at(9001)}, returned: at(9010), crashed: never,
		status: &hearken.Status{State: hearken.StateRunning, Partitions: make([]hearken.PartitionStatus, 1)},
	}}
	h.addEvent(hearken.EventAssigned, 1)
	h.addEvent(hearken.EventStarted, 2)
	h.addEvent(hearken.EventRevoked, 9005)
	h.addCall(0, 1, 10, succeeded)
	h.addCall(1, 1, 20, failed)
	h.addCall(1, 2, 40, failed)
	h.addCall(1, 3, 200, failed)
	h.addWrite(0, 10, outputTopic, 50, txn{1, 0})
	h.addWrite(1, -1, h.retryTopic(1), 50, txn{1, 0})
	h.addWrite(1, -1, deadTopic, 210, txn{1, 1})
	h.commits = []report{
		{place: source, Progress: driver.At(3), txn: txn{1, 0}, moment: at(60)},
		{place: place{h.retryTopic(1), 0}, Progress: driver.At(1), txn: txn{1, 1}, moment: at(220)},
	}
	h.ends[source], h.committed[source] = 3, 3
	return h
}

// pendingAfter ends the history early, with the second record's first call as given, and so many attempts stored.
func pendingAfter(r result, attempts int) func(*history) {
	return func(h *history) {
		h.calls = h.calls[:2]
		h.calls[1].result = r
		h.commits[0].Progress = driver.Progress{Offset: 2, Horizon: 3, Pending: []driver.Pending{{Offset: 2, Attempts: attempts}}}
	}
}

var flaws = []struct {
	invariant, complaint string
	spoil                func(*history)
}{
	{"I1", "had not finished it", func(h *history) { h.calls[0].result = failedLate }}, // a stale ack was accepted
	{"I1", "ahead of record 0", func(h *history) {
		h.commits[0].Progress = driver.Progress{Horizon: 3, Pending: []driver.Pending{{Offset: 0}}}
	}},
	{"I2", "no such record", func(h *history) { h.inputs[0].aborted = true }},
	{"I2", "knew it to be done", func(h *history) { h.fetches = []report{{place: source, Progress: driver.At(1)}} }},
	{"I2", "knew it to be done", func(h *history) { h.addCall(0, 1, 300, succeeded) }},
	{"I2", "came to rest at 3", func(h *history) { h.ends[source] = 4 }},
	{"I2", "a lag of 1", func(h *history) { h.runs[0].status.Partitions[0].Lag = 1 }},
	{"I3", "an assignment that had ended", func(h *history) { h.addEvent(hearken.EventAssigned, 17) }},
	{"I3", "did not own", func(h *history) { h.addEvent(hearken.EventLost, 17) }},
	{"I3", "of its lane was running", func(h *history) { h.calls[0].end = at(22) }},
	{"I3", "ahead of record 0", func(h *history) { h.calls[0].result = failed }},
	{"I4", "was paused", func(h *history) { h.pauses = []spell{{partition: 0, from: 30 * ms, to: 50 * ms}} }},
	{"I4", "waiting for", func(h *history) {
		h.runs[0].status.Partitions[0].Stalls = []hearken.Stall{{Reason: hearken.ReasonBufferFull}}
	}},
	{"I5", "kept its partitions", func(h *history) { h.runs[0].released[0] = at(9500) }},
	{"I5", "with a sound broker", func(h *history) { h.addEvent(hearken.EventLost, 500) }},
	{"I6", "before what it owed", func(h *history) { h.writes[2].confirmed = at(221) }},
	{"I6", "before what it owed", func(h *history) { h.writes[0].confirmed = never }},
	{"I6", "did not succeed", func(h *history) { h.addWrite(1, 20, outputTopic, 50, txn{1, 0}) }},
	{"I6", "it is lost", func(h *history) { h.logs = h.logs[:2] }},
	{"I7", "got the key", func(h *history) { h.calls[3].record.Key = nil }},
	{"I7", "with the key", func(h *history) { h.writes[2].record.Value = nil }},
	{"I7", "twice", func(h *history) { h.writes[2].record.Headers = make([]kgo.RecordHeader, 2) }},
	{"I8", "charged 0 attempts, not 1", func(h *history) { h.calls[2].attempt = 1 }},
	{"I8", "charged 0 attempts, not 1", pendingAfter(failed, 0)},
	{"I8", "charged 0 attempts, not 1", func(h *history) {
		h.fetches = []report{{place: source, Progress: driver.Progress{Horizon: 1, Pending: []driver.Pending{{Attempts: 1}}}}}
	}},
	{"I8", "beyond the policy", func(h *history) { h.addCall(1, 4, 400, failed) }},
	{"I8", "no failure of it called for", func(h *history) { h.writes[1].topic = deadTopic }},
	{"I9", "was due at 145ms", func(h *history) { h.calls[3].start = at(144) }},
	{"I9", "was due at 145ms", func(h *history) { h.calm, h.calls[3].start = true, at(3000) }},
	{"I9", "its wait lasted until 35ms", func(h *history) { h.calls[2].start = at(34) }},
	{"I10", "outside a transaction", func(h *history) { h.writes[0].txn = txn{} }},
	{"I10", "did not store it as done", func(h *history) { h.logs[0].txn = txn{1, 1} }},
	{"I10", "and again in", func(h *history) { h.logs = append(h.logs, h.logs[0]) }},
	{"I10", "from before an abort", func(h *history) { h.addEvent(hearken.EventAborted, 55) }},
	{"I11", "ended by itself", func(h *history) { h.runs[0].stopped = never }},
	{"I11", "did not report it", func(h *history) { h.cuts = []spell{{from: time.Second, to: 6 * time.Second}} }},
	{"I11", "came to rest starting", func(h *history) { h.runs[0].status.State = hearken.StateStarting }},
	{"I12", "2 calls at once", func(h *history) { h.calls[0].end = at(22) }},
	{"I12", "came to rest holding", func(h *history) { h.runs[0].status.Buffered.Bytes = 1 }},
	{"I13", "reported no loss", func(h *history) { h.calls, h.trimmed[0] = h.calls[1:], 1 }},
	{"I13", "was never cut", func(h *history) { h.addEvent(hearken.EventPositionReset, 500) }},
	{"I14", "and returned at", func(h *history) { h.runs[0].returned = never }},
	{"I14", "and returned boom", func(h *history) { h.runs[0].err = errors.New("boom") }},
	{"I14", "made a request", func(h *history) { h.runs[0].lastRequest = at(9011) }},
	{"I14", "after it was told to stop", func(h *history) { h.runs[0].stopped = at(199) }},
	{"I14", "was interrupted", pendingAfter(interrupted, 1)},
	{"I14", "left it out", func(h *history) {
		h.commits = append(h.commits, report{place: source, Progress: driver.At(0), moment: at(9002)})
	}},
	{"I14", "goroutines remain", func(h *history) { h.leak = "goroutines remain" }},
}

func TestASoundHistoryPasses(t *testing.T) {
	if violations := soundHistory().violations(); len(violations) > 0 {
		t.Error(violations)
	}
}

func TestEachCheckFindsItsFlaws(t *testing.T) {
	tried := map[string]bool{}
	for i, flaw := range flaws {
		tried[flaw.invariant] = true
		h := soundHistory()
		flaw.spoil(h)
		found := h.violations()
		if !slices.ContainsFunc(found, func(v violation) bool {
			return v.invariant == flaw.invariant && strings.Contains(v.what, flaw.complaint)
		}) {
			t.Errorf("flaw %d: want %s to say %q, got %v", i, flaw.invariant, flaw.complaint, found)
		}
	}
	for _, c := range checks {
		if !tried[c.invariant] {
			t.Errorf("no flaw is tried on %s", c.invariant)
		}
	}
}
