package pulsar

import (
	"cmp"
	"slices"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// A receipt is a message that has not been acknowledged.
type receipt struct {
	offset  int64
	id      pulsar.MessageID
	record  driver.Record
	history *driver.History // nil for one that has not come back
}

// doneBy reports whether the progress covers the message.
func (r *receipt) doneBy(progress driver.Progress) bool {
	_, pending := slices.BinarySearchFunc(progress.Pending, r.offset, func(p driver.Pending, offset int64) int {
		return cmp.Compare(p.Offset, offset)
	})
	return r.offset < progress.Horizon && !pending
}

// receipts are in the order of their offsets.
type receipts []*receipt

func (rs receipts) Len() int                        { return len(rs) }
func (rs receipts) Offset(i int) int64              { return rs[i].offset }
func (rs receipts) Read(i int, into *driver.Record) { *into = rs[i].record }
func (receipts) Release()                           {}

// below counts those before an offset.
func (rs receipts) below(offset int64) int {
	n, _ := slices.BinarySearchFunc(rs, offset, func(r *receipt, offset int64) int { return cmp.Compare(r.offset, offset) })
	return n
}

// fetched leaves Histories nil if it can, which keeps the engine on its fast path.
func (rs receipts) fetched(a *driver.Assignment, end int64) driver.Fetched {
	f := driver.Fetched{Assignment: a, Records: rs, Next: rs[len(rs)-1].offset + 1, End: end}
	for i, r := range rs {
		f.Bytes += r.record.Size()
		if r.history != nil {
			if f.Histories == nil {
				f.Histories = make([]driver.History, len(rs))
			}
			f.Histories[i] = *r.history
		}
	}
	return f
}

// A ledger holds the unacknowledged messages of one term. It does no I/O.
type ledger struct {
	held receipts

	// The last of them are spare: the engine does not have them.
	spare, spareBytes int
}

func (l *ledger) add(r *receipt) {
	l.held = append(l.held, r)
	l.spare++
	l.spareBytes += r.record.Size()
}

// fills reports whether the spare messages leave no room in the window.
func (l *ledger) fills(w window) bool { return l.spare >= w.records || l.spareBytes >= w.bytes }

// handOver returns the next messages for the engine: as many as fit, and at least one if there is one.
func (l *ledger) handOver(w window) receipts {
	spare := l.held[len(l.held)-l.spare:]
	n, bytes := 0, 0
	for _, r := range spare {
		size := r.record.Size()
		if n > 0 && (n == w.records || bytes+size > w.bytes) {
			break
		}
		n, bytes = n+1, bytes+size
	}
	l.spare -= n
	l.spareBytes -= bytes
	return slices.Clone(spare[:n])
}

// rewind makes the messages from an offset on spare again.
func (l *ledger) rewind(offset int64) {
	spare := l.held[l.held.below(offset):]
	l.spare, l.spareBytes = len(spare), 0
	for _, r := range spare {
		l.spareBytes += r.record.Size()
	}
}

// covered returns the messages that the engine has and that the progress speaks of.
func (l *ledger) covered(progress driver.Progress) receipts {
	return l.held[:min(l.held.below(progress.Horizon), len(l.held)-l.spare)]
}

// done returns the ids to acknowledge.
func (l *ledger) done(progress driver.Progress) []pulsar.MessageID {
	var ids []pulsar.MessageID
	for _, r := range l.covered(progress) {
		if r.doneBy(progress) {
			ids = append(ids, r.id)
		}
	}
	return ids
}

// forget drops the messages that done returns.
func (l *ledger) forget(progress driver.Progress) {
	covered := l.covered(progress)
	kept := slices.DeleteFunc(covered, func(r *receipt) bool { return r.doneBy(progress) })
	l.held = slices.Delete(l.held, len(kept), len(covered))
}
