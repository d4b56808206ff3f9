package deadletter

import (
	"math"
	"slices"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

// An entry is a [driver.Entry] of a letter that has a row.
type entry struct {
	time    int64 // in Unix milliseconds
	row     int32
	kind    driver.EntryKind
	outcome uint8 // in outcomes
}

// outcomes begins with the one that stands for any other.
var outcomes = []hearken.Outcome{"", hearken.Succeeded, hearken.DeadLettered, hearken.Recovered, hearken.Filtered, hearken.Skipped}

func newEntry(row int32, e driver.Entry) entry {
	outcome := max(slices.Index(outcomes, hearken.Outcome(e.Outcome)), 0)
	return entry{time: toMillis(e.Time), row: row, kind: e.Kind, outcome: uint8(outcome)}
}

func (e entry) failed() bool { return outcomes[e.outcome] == hearken.DeadLettered }

// A link joins a letter to the one that its record became by failing again.
type link struct{ earlier, later int32 }

// A fate sums up a letter's entries. Redrives are matched with their receipts by number
// and not by time, since different machines write the two.
type fate struct {
	actedAt int64
	lastAct driver.EntryKind // the latest redrive or dismissal
	acts    uint8

	redrives, receipts, laterLetters uint8
	failed                           bool // by the last receipt
}

// fatesOf returns a fate for each of so many rows, or none if nothing has happened to any.
func fatesOf(rows int32, entries []entry, links []link) []fate {
	if len(entries) == 0 && len(links) == 0 {
		return nil
	}
	fates := make([]fate, rows)
	for _, e := range entries {
		fates[e.row].note(e)
	}
	for _, l := range links {
		increment(&fates[l.earlier].laterLetters)
	}
	return fates
}

func (f *fate) note(e entry) {
	if e.kind == driver.Ended {
		increment(&f.receipts)
		f.failed = e.failed()
		return
	}
	increment(&f.acts)
	if e.kind == driver.Redriven {
		increment(&f.redrives)
	}
	if e.time >= f.actedAt {
		f.actedAt, f.lastAct = e.time, e.kind
	}
}

func increment(n *uint8) { *n = min(*n, math.MaxUint8-1) + 1 }

func (f fate) state() State {
	awaited := max(f.redrives, 1) // the redrive's own entry may have expired
	switch {
	case f == fate{}:
		return StateOpen
	case f.lastAct == driver.Dismissed:
		return StateDismissed
	case f.lastAct == driver.RedrivenToSource:
		return StateRedriven
	case f.receipts >= awaited && !f.failed:
		return StateSucceeded
	case f.receipts >= awaited || f.laterLetters >= awaited:
		return StateFailedAgain
	}
	return StateRedriven
}

// superseded reports whether the record has become a later letter. Sending both would duplicate it.
func (f fate) superseded() bool { return f.laterLetters > 0 || f.failed }

// endedSince reports whether a redrive has ended since the letter's fate was before, and how.
func (f fate) endedSince(before fate) (ended, failed bool) {
	if f.receipts > before.receipts {
		return true, f.failed
	}
	// A later letter may be indexed after its receipt, and then says nothing of a new redrive.
	ended = f.laterLetters > max(before.laterLetters, before.redrives)
	return ended, ended
}
