package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A loader reads a topic into the slices that views share. It only appends to them, or
// replaces them, so that a view needs no lock. After an error it can go on from where it was.
type loader struct {
	archive driver.Archive
	topic   string

	table
	catalogue
	lettersCursor driver.Cursor
	sizes         []uint16 // by row, in KiB
	present       []bool   // by row, for a driver that scans everything again; otherwise nil
	links         []link
	unlinked      map[int32]ID // rows that name an earlier letter, which the same scan may yet bring

	entriesCursor driver.Cursor
	entries       []entry
	early         []driver.Entry // of letters that have no row, as yet
}

func (l *loader) readLetters(ctx context.Context) error {
	rescanner, rescans := l.archive.(driver.Rescanner)
	present := make([]bool, len(l.present))
	cursor, err := l.archive.Scan(ctx, l.topic, l.lettersCursor, func(id driver.LetterID, rec *driver.Record) error {
		at, known := l.find(ID(id))
		if !known {
			at = l.addLetter(ID(id), rec)
		}
		if rescans || len(l.lettersCursor) == 0 {
			present = append(present, make([]bool, int(l.rows.count)-len(present))...)
			present[at] = true
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("reading %q: %w", l.topic, err)
	}
	switch {
	case len(cursor) == 0, rescans && rescanner.Rescanned(l.lettersCursor, cursor):
		l.present = present // a scan of everything shows what has gone
	case !rescans:
		l.present = nil
	}
	l.lettersCursor = cursor

	for later, id := range l.unlinked {
		if earlier, found := l.find(id); found {
			l.links = append(l.links, link{earlier, later})
		}
	}
	l.unlinked = map[int32]ID{}
	return nil
}

func (l *loader) addLetter(id ID, rec *driver.Record) int32 {
	failure, _ := wire.Glance(rec) // empty if there is none, which is a cause too
	at := l.add(row{
		partition: id.Partition, offset: id.Offset,
		died:  timeOfDeath(&failure, rec),
		cause: l.causeOf(&failure), route: l.routeOf(&failure),
	})
	l.sizes = append(l.sizes, uint16(min(rec.Size()>>10, math.MaxUint16)))
	if topic, earlier, ok := wire.RedrivenFrom(rec.Headers); ok && topic == l.topic && ID(earlier) != id {
		l.unlinked[at] = ID(earlier)
	}
	return at
}

func timeOfDeath(failure *wire.Glimpse, rec *driver.Record) int64 {
	return cmp.Or(toMillis(failure.Failed), toMillis(rec.Time))
}

func (l *loader) readEntries(ctx context.Context) error {
	var (
		entries []entry
		early   []driver.Entry
	)
	take := func(e driver.Entry) {
		if at, found := l.find(ID(e.Letter)); found {
			entries = append(entries, newEntry(at, e))
		} else {
			early = append(early, e)
		}
	}
	if len(l.entriesCursor) > 0 { // otherwise all of them come again
		entries = l.entries
		for _, e := range l.early {
			take(e)
		}
	}

	routes := slices.DeleteFunc(slices.Clone(l.routes), func(r driver.Route) bool { return r.Topic == "" })
	cursor, err := l.archive.Entries(ctx, l.topic, routes, l.entriesCursor, take)
	if err != nil {
		return fmt.Errorf("reading what was done about %q: %w", l.topic, err)
	}
	l.entriesCursor, l.entries, l.early = cursor, entries, early
	return nil
}

// view returns what has been read. It takes from the last view what has not changed.
func (l *loader) view(last *view) *view {
	v := &view{rows: l.rows, sizes: l.sizes, present: l.present, causes: l.causes, routes: l.routes, entries: l.entries, links: l.links, derived: last.derived, fates: last.fates}
	if v.rows.count != last.rows.count {
		v.derived = new(derived)
	}
	if !slices.Equal(v.entries, last.entries) || len(v.links) != len(last.links) {
		v.fates = fatesOf(v.rows.count, v.entries, v.links)
	}
	return v
}
