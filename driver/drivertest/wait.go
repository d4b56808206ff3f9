package drivertest

import (
	"slices"
	"sync"
	"time"
)

const (
	// patience is how long a case waits for what should happen.
	patience = 30 * time.Second

	// never is a wait that no case sees the end of.
	never = time.Hour

	// brief is a back-off that a case does sit out.
	brief = 10 * time.Millisecond

	pollInterval = 20 * time.Millisecond
)

// A journal is a list that handlers add to and a case waits on. The zero journal is empty.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
	grown   chan struct{} // closed by the next add; nil if nobody waits
}

func (j *journal[T]) add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
}

func (j *journal[T]) all() []T {
	entries, _ := j.watch()
	return slices.Clone(entries)
}

// where returns the entries that match.
func (j *journal[T]) where(match func(T) bool) []T {
	return slices.DeleteFunc(j.all(), func(entry T) bool { return !match(entry) })
}

func (j *journal[T]) watch() (entries []T, grown <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.grown == nil {
		j.grown = make(chan struct{})
	}
	return j.entries, j.grown
}

// await returns the first n entries, once there are that many.
func (j *journal[T]) await(f *fixture, what string, n int) []T {
	f.Helper()
	return j.awaitWhere(f, what, n, func(T) bool { return true })
}

// awaitWhere returns the first n entries that match, once there are that many.
func (j *journal[T]) awaitWhere(f *fixture, what string, n int, match func(T) bool) []T {
	f.Helper()
	deadline := time.After(patience)
	var found []T
	for seen := 0; ; {
		entries, grown := j.watch()
		for ; seen < len(entries) && len(found) < n; seen++ {
			if match(entries[seen]) {
				found = append(found, entries[seen])
			}
		}
		if len(found) == n {
			return found
		}
		select {
		case <-grown:
		case <-deadline:
			f.Fatalf("gave up waiting for %s: got %d of %d", what, len(found), n)
		}
	}
}

// A gate holds handlers back until it is opened, or the case ends.
type gate struct {
	opened chan struct{}
	open   func()
}

func (f *fixture) gate() gate {
	opened := make(chan struct{})
	g := gate{opened: opened, open: sync.OnceFunc(func() { close(opened) })}
	f.gates = append(f.gates, g)
	return g
}

func (g gate) wait() { <-g.opened }

func (g gate) isOpen() bool {
	select {
	case <-g.opened:
		return true
	default:
		return false
	}
}

// poll reports whether the condition came to hold. It is for state that only the broker knows.
func poll(holds func() bool) bool {
	deadline, tick := time.After(patience), time.Tick(pollInterval)
	for !holds() {
		select {
		case <-tick:
		case <-deadline:
			return false
		}
	}
	return true
}

// wantPrompt checks that a call waits out no back-off, default Grace or client time-out.
// Its limit leaves room for a busy machine.
func (f *fixture) wantPrompt(what string, call func()) {
	f.Helper()
	const limit = 5 * time.Second
	began := time.Now()
	call()
	if took := time.Since(began); took > limit {
		f.Errorf("%s took %v, want at most %v", what, took, limit)
	}
}
