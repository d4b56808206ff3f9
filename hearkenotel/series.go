package hearkenotel

import (
	"maps"
	"sync"
	"sync/atomic"
)

// overflow stands for the values of an attribute that come after its limit.
const overflow = "_OTHER"

// A family has a series for each value of an attribute, up to a limit. Finding one takes no lock.
type family[S any] struct {
	limit  int
	create func(value string) *S

	mu     sync.Mutex // for writers, which replace the map
	series atomic.Pointer[map[string]*S]
}

func newFamily[S any](limit int, create func(value string) *S) *family[S] {
	f := &family[S]{limit: limit, create: create}
	f.series.Store(&map[string]*S{})
	return f
}

// all returns the series by value. The map is read-only.
func (f *family[S]) all() map[string]*S { return *f.series.Load() }

func (f *family[S]) get(value string) *S {
	if s := f.find(value); s != nil {
		return s
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if s := f.find(value); s != nil {
		return s
	}
	grown := maps.Clone(f.all())
	if len(grown) >= f.limit {
		value = overflow
	}
	grown[value] = f.create(value)
	f.series.Store(&grown)
	return grown[value]
}

// find returns nil if the series for a value is still to be created.
func (f *family[S]) find(value string) *S {
	all := f.all()
	if s := all[value]; s != nil || len(all) < f.limit {
		return s
	}
	return all[overflow]
}

// newCounters returns a family of counts in which the known values start at zero. A series
// that first appears at 1 shows no increase, so an alert on it would miss the first time.
func newCounters[V ~string](known ...V) *family[atomic.Int64] {
	const limit = 64 // the values are Hearken's own, and fewer
	counters := newFamily(limit, func(string) *atomic.Int64 { return new(atomic.Int64) })
	for _, value := range known {
		counters.get(string(value))
	}
	return counters
}
