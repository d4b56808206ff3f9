package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// ErrNotFound says that the topic has no letter with an ID, or has it no longer.
var ErrNotFound = errors.New("no such letter")

// A Detail is a letter with its story.
type Detail struct {
	Letter

	// Story is all that has happened to the record, in order. A record that was redriven
	// and failed again is several letters, and each of them tells the whole story.
	Story []Event `json:"story"`
}

// An Event is one step in a record's story.
type Event struct {
	Kind   EventKind `json:"kind"`
	Letter ID        `json:"letter"` // that it happened to
	Time   time.Time `json:"time"`

	// Detail is the [Cause.Text] for [EventDied], and the [hearken.Outcome] for
	// [EventSucceeded] and [EventFailedAgain].
	Detail string `json:"detail,omitempty"`
}

// An EventKind is a kind of [Event].
type EventKind string

// The kinds of event.
const (
	EventDied             EventKind = "died"
	EventRedriven         EventKind = "redriven"
	EventRedrivenToSource EventKind = "redriven-to-source"
	EventSucceeded        EventKind = "succeeded"
	EventFailedAgain      EventKind = "failed-again"
	EventDismissed        EventKind = "dismissed"
)

// Show reads one letter and tells its story. The error may wrap [ErrNotFound].
func (x *Index) Show(ctx context.Context, id ID) (Detail, error) {
	v, picked, err := x.pick(ctx, Filter{IDs: []ID{id}})
	if err != nil {
		return Detail{}, err
	}
	found, err := x.read(ctx, v, picked)
	if err != nil {
		return Detail{}, err
	}
	if len(found) == 0 {
		return Detail{}, fmt.Errorf("%w: %s in %q", ErrNotFound, id, x.topic)
	}
	detail := Detail{Letter: v.letter(&found[0])}
	for _, at := range v.lineage(found[0].at) {
		detail.Story = append(detail.Story, v.eventsOf(at)...)
	}
	return detail, nil
}

// maxLineage bounds a story, whose links come from headers that anyone may have written.
const maxLineage = 100

// lineage returns the rows of one record's letters, each after the one that it came from.
func (v *view) lineage(at int32) []int32 {
	for range maxLineage / 2 {
		i := slices.IndexFunc(v.links, func(l link) bool { return l.later == at })
		if i < 0 {
			break
		}
		at = v.links[i].earlier
	}
	rows := []int32{at}
	for i := 0; i < len(rows); i++ {
		known := len(rows)
		for _, l := range v.links {
			if l.earlier == rows[i] && len(rows) < maxLineage && !slices.Contains(rows, l.later) {
				rows = append(rows, l.later)
			}
		}
		slices.Sort(rows[known:])
	}
	return rows
}

func (v *view) eventsOf(at int32) []Event {
	var acts, receipts []entry
	for _, e := range v.entries {
		if e.row == at && e.kind == driver.Ended {
			receipts = append(receipts, e)
		} else if e.row == at {
			acts = append(acts, e)
		}
	}
	slices.SortStableFunc(acts, func(a, b entry) int { return cmp.Compare(a.time, b.time) })

	r := v.rows.at(at)
	events := []Event{{Kind: EventDied, Letter: r.id(), Time: fromMillis(r.died), Detail: v.causes[r.cause].text}}
	for _, act := range acts {
		events = append(events, act.event(r.id()))
		if act.kind == driver.Redriven && len(receipts) > 0 {
			events, receipts = append(events, receipts[0].event(r.id())), receipts[1:]
		}
	}
	for _, receipt := range receipts {
		events = append(events, receipt.event(r.id()))
	}
	return events
}

var eventKinds = map[driver.EntryKind]EventKind{
	driver.Redriven:         EventRedriven,
	driver.RedrivenToSource: EventRedrivenToSource,
	driver.Ended:            EventSucceeded,
	driver.Dismissed:        EventDismissed,
}

func (e entry) event(id ID) Event {
	event := Event{Kind: eventKinds[e.kind], Letter: id, Time: fromMillis(e.time), Detail: string(outcomes[e.outcome])}
	if e.failed() {
		event.Kind = EventFailedAgain
	}
	return event
}
