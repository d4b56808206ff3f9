package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A violation is a broken invariant.
type violation struct {
	invariant string
	id        int // of the record concerned, or noRecord
	what      string
}

const noRecord = -1

// A complaint is how a check reports a violation.
type complaint func(id int, format string, args ...any)

var checks = []struct {
	invariant string
	check     func(*history, complaint)
}{
	{"I1", settlesOnlyWhatIsFinished},
	{"I2", tracksDeliveredOffsets},
	{"I3", keepsWorkToItsAssignment},
	{"I4", pausesForLiveReasons},
	{"I5", waitsBlockNothing},
	{"I6", forwardsBeforeSettling},
	{"I7", forwardsOriginalBytes},
	{"I8", countsAttempts},
	{"I9", retriesOnTime},
	{"I10", commitsTogether},
	{"I11", consumesWhileRunning},
	{"I12", holdsWithinBounds},
	{"I13", neverJumpsSilently},
	{"I14", stopsCleanly},
}

func (h *history) violations() (all []violation) {
	for _, c := range checks {
		c.check(h, func(id int, format string, args ...any) {
			all = append(all, violation{c.invariant, id, fmt.Sprintf(format, args...)})
		})
	}
	return all
}

func (v violation) String() string {
	if v.id == noRecord {
		return v.invariant + ": " + v.what
	}
	return fmt.Sprintf("%s: record %d: %s", v.invariant, v.id, v.what)
}

// story tells the history, or what of it concerns a record's partition.
func (h *history) story(id int) string {
	type line struct {
		moment
		text string
	}
	var lines []line
	tell := func(when moment, run int, partition int32, format string, args ...any) {
		if when != never && (id == noRecord || partition < 0 || partition == h.inputs[id].partition) {
			lines = append(lines, line{when, fmt.Sprintf("%14v run %d  ", when.at, run) + fmt.Sprintf(format, args...)})
		}
	}
	for i, r := range h.runs {
		tell(r.began, i, -1, "begins")
		tell(r.stopped, i, -1, "is told to stop")
		tell(r.crashed, i, -1, "crashes")
		tell(r.returned, i, -1, "returns %v", r.err)
	}
	for _, c := range h.calls {
		in := h.inputs[c.id]
		tell(c.start, c.run, in.partition, "calls record %d (%d@%d, key %q, %s), attempt %d", c.id, in.partition, h.offsets[c.id], in.key, in.fate, c.attempt)
		tell(c.end, c.run, in.partition, "record %d: %s", c.id, c.result)
	}
	for _, w := range h.writes {
		tell(w.sent, w.run, h.inputs[w.id].partition, "writes record %d to %s in %v", w.id, w.topic, w.txn)
		tell(w.confirmed, w.run, h.inputs[w.id].partition, "hears that record %d is in %s", w.id, w.topic)
	}
	for _, c := range h.commits {
		tell(c.moment, c.run, c.partition, "commits %v %v in %v", c.place, c.Progress, c.txn)
	}
	for _, f := range h.fetches {
		tell(f.moment, f.run, f.partition, "is told %v %v", f.place, f.Progress)
	}
	for _, e := range h.events {
		tell(e.moment, e.run, e.Partition, "%s %s %d@%d: %s: %v", e.Kind, e.Topic, e.Partition, e.Offset, e.Message, e.Err)
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.step, b.step) })
	var b strings.Builder
	for _, l := range lines {
		b.WriteString(l.text + "\n")
	}
	return b.String()
}
