package deadletter

import (
	"cmp"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A view is the index at one moment. It never changes, and a row has the same number in
// every later view.
type view struct {
	rows    rowList
	sizes   []uint16 // by row, in KiB
	present []bool   // nil if no letter is known to have gone
	causes  []causeKind
	routes  []driver.Route
	entries []entry
	links   []link
	fates   []fate // may be shorter than rows

	*derived
}

// derived is what is slow to work out from the rows, and is kept while there are no new ones.
type derived struct {
	sortOnce sync.Once
	sorted   []int32

	// lastSearch spares a reader who pages through a search from repeating it.
	lastSearch atomic.Pointer[search]
}

func (v *view) fate(at int32) fate {
	if int(at) < len(v.fates) {
		return v.fates[at]
	}
	return fate{}
}

func (v *view) exists(at int32) bool {
	return v.present == nil || int(at) < len(v.present) && v.present[at]
}

// oldestFirst returns the numbers of all rows, by time of death.
func (v *view) oldestFirst() []int32 {
	v.sortOnce.Do(func() {
		v.sorted = make([]int32, v.rows.count)
		for at := range v.sorted {
			v.sorted[at] = int32(at)
		}
		slices.SortFunc(v.sorted, func(a, b int32) int {
			return cmp.Or(cmp.Compare(v.rows.at(a).died, v.rows.at(b).died), cmp.Compare(a, b))
		})
	})
	return v.sorted
}

func (v *view) letterIDs(rows []int32) []driver.LetterID {
	ids := make([]driver.LetterID, len(rows))
	for i, at := range rows {
		ids[i] = driver.LetterID(v.rows.at(at).id())
	}
	return ids
}

// batches splits rows into stretches whose letters may be held in memory at once.
func (v *view) batches(rows []int32) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		for rest := rows; len(rest) > 0; {
			n := 0
			for size := 0; n < min(len(rest), batchSize) && size < batchKiB; n++ {
				size += int(v.sizes[rest[n]])
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// describes reports whether the record has the row's route and time of death.
func (v *view) describes(r *row, rec *driver.Record) bool {
	failure, _ := wire.Glance(rec)
	group, topic := failure.Route()
	route := driver.Route{Group: string(group), Topic: string(topic)}
	return r.died == timeOfDeath(&failure, rec) && (r.route == noRoute || v.routes[r.route] == route)
}
