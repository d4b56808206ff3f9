package engine

import "github.com/hearken-go/hearken/driver"

// A window knows which records of a partition are done. It holds only the open
// items, in order of offset: every other record before the backlog is done, so a
// finished record costs nothing however long one before it waits.
type window struct {
	first, last *item
	streamed    bool // records after the last item succeeded without being opened

	// inherited is what the last owner stored, less what reading has passed.
	inherited driver.Progress
}

// inherits reports whether the last owner left word on records from offset on.
func (w *window) inherits(offset int64) bool { return offset < w.inherited.Horizon }

// recall returns what the last owner stored of the next record to be opened.
func (w *window) recall(offset int64) (attempts int, done bool) {
	if !w.inherits(offset) {
		return 0, false
	}
	w.pass(offset)
	if pending := w.inherited.Pending; len(pending) > 0 && pending[0].Offset == offset {
		return pending[0].Attempts, false
	}
	return 0, true
}

// pass forgets the inherited records below offset, which are open, done or gone.
func (w *window) pass(offset int64) {
	for len(w.inherited.Pending) > 0 && w.inherited.Pending[0].Offset < offset {
		w.inherited.Pending = w.inherited.Pending[1:]
	}
}

func (w *window) add(it *item) {
	it.afterGap, w.streamed = w.streamed, false
	it.prev = w.last
	if w.last == nil {
		w.first = it
	} else {
		w.last.next = it
	}
	w.last = it
}

func (w *window) remove(it *item) {
	if it.prev == nil {
		w.first = it.next
	} else {
		it.prev.next = it.next
	}
	if it.next == nil {
		w.last = it.prev
		w.streamed = w.streamed || it.afterGap
	} else {
		it.next.prev = it.prev
		it.next.afterGap = it.next.afterGap || it.afterGap
	}
}

// maxBridged is how many streamed records are listed as pending, to reach the count of
// attempts of an item behind them.
const maxBridged = 1024

// progress says what may be stored as done, given the offset of the first record
// that has not been opened. joins, if not nil, is asked of each item in order whether
// the commit itself will settle it.
func (w *window) progress(unopened int64, joins func(*item) bool) driver.Progress {
	var pending []driver.Pending
	horizon, gap := unopened, w.streamed
	for it := w.first; it != nil; it = it.next {
		if it.afterGap && len(pending) > 0 {
			last := pending[len(pending)-1].Offset
			if it.offset-last+int64(len(pending)) > maxBridged {
				gap = true
				break
			}
			for offset := last + 1; offset < it.offset; offset++ {
				pending = append(pending, driver.Pending{Offset: offset})
			}
		}
		if joins == nil || !joins(it) {
			pending = append(pending, driver.Pending{Offset: it.offset, Attempts: it.charged()})
		}
	}

	switch {
	case gap && len(pending) > 0:
		// Streamed records share a lane with the items before them, and a lane is
		// stored as done only from its start (I1).
		horizon = max(pending[len(pending)-1].Offset+1, w.inherited.Horizon)
	case w.inherits(unopened):
		w.pass(unopened)
		horizon = w.inherited.Horizon
		pending = append(pending, w.inherited.Pending...)
	}

	// Untried records at the very end are the same as no word on them.
	for n := len(pending); n > 0 && pending[n-1] == (driver.Pending{Offset: horizon - 1}); n-- {
		pending, horizon = pending[:n-1], horizon-1
	}
	if len(pending) == 0 {
		return driver.At(horizon)
	}
	return driver.Progress{Offset: pending[0].Offset, Horizon: horizon, Pending: pending}
}

// charged is the count of attempts that the next owner starts from. The attempt
// that finished an item is left out: if its outcome is never stored, that attempt
// is what runs again.
func (it *item) charged() int {
	if it.finished {
		return it.attempts - 1
	}
	return it.attempts
}
