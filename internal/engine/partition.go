package engine

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// A partition is the engine's state for one assignment.
type partition struct {
	*driver.Assignment
	slot *slot

	// ctx is its handlers' context. It ends when Grace runs out or the partition is lost.
	ctx       context.Context
	interrupt context.CancelFunc

	callbacks
	backlog backlog
	window  window
	open    Load // of the window's items

	dueAlarm    *alarm
	stream      *Call // the call that is working through the backlog
	stride      int   // how far the next stream may look, if it must
	unstreamed  int   // records to run before the next stream
	calls       int   // lanes held by running calls
	unconfirmed int   // writes
	staged      int   // writes that wait for a transaction
	publishedIn int   // the last round that took some of them

	queued       bool // in Engine.ready
	paused       bool // for holding its share
	held         bool // paused by the user
	unfetched    bool // paused at the driver, for either reason
	crowded      bool // in Engine.crowded
	dormant      bool // it is one of the listener's own, and has had no record
	called       bool // the assignment has had a call
	keyReported  bool
	awaitsMarker bool // nothing may run until a commit has stored the marker
	newcomer     bool // assigned during a transaction: nothing may run until its outcome is dealt with
	draining     bool // nothing new may start
	leaving      bool // drained: the next commit is its last
	behind       bool // the last commit had no room for all its writes
	closed       bool

	seekTo *int64 // where it starts again once drained
	start  int64  // the offset that it started at
	end    int64  // of the log when last fetched, or -1

	dirty     bool
	stored    driver.Progress // by the last commit
	echoDue   time.Time
	suspicion suspicion
	ownMarker bool // this process stored the marker that it found, which so shows no death
}

// A slot holds a partition's lanes. It outlives an assignment, so that a call that
// is still running keeps its lane's turn if the partition comes back (I3).
type slot struct {
	lanes
	owner    *partition         // the latest
	refusals map[int64]*refusal // by offset, for the replay after an abort
}

func (p *partition) id() driver.Partition { return driver.Partition{Topic: p.Topic, ID: p.Partition} }

func (p *partition) load() Load { return p.open.plus(p.backlog.load) }

func (p *partition) event(kind driver.EventKind, offset int64, message string) driver.Event {
	return driver.NewEvent(kind, message, nil).At(p.Topic, p.Partition, offset)
}

// canOpen reports whether a record may leave the backlog. Open items cannot be
// dropped to make room, so they never exceed the partition's share.
func (e *Engine) canOpen(p *partition) bool {
	return p.stream == nil && !p.backlog.empty() && !p.open.reaches(e.share) && e.isDue(p)
}

// isDue reports whether the backlog's first record has served its delay. If not, it
// sees to it that the partition gets a turn when it has (I9).
func (e *Engine) isDue(p *partition) bool {
	due := p.backlog.due()
	if due.IsZero() || !time.Now().Before(due) {
		return true
	}
	if p.dueAlarm == nil {
		// The wait is looked at anew now and then: the clock may be set, or the machine sleep.
		p.dueAlarm = e.after(min(time.Until(due), time.Minute), func() {
			p.dueAlarm = nil
			e.offer(p)
		})
	}
	return false
}

// open turns the backlog's first record into an item. It returns nil for one that
// the last owner finished, or the filter rejects.
func (e *Engine) open(p *partition) *item {
	seg := p.backlog.head()
	it := e.spareItems.get()
	seg.records.Read(seg.at, &it.rec)
	it.offset, it.part, it.from = seg.records.Offset(seg.at), p, seg.from
	it.bytes = it.rec.Size() + RecordOverhead

	var key laneKey
	filtered := false
	if seg.notes != nil {
		note := &seg.notes[seg.at]
		key, it.doom, it.history = note.lane, note.doom, note.history
		filtered = note.filtered
	} else {
		key = e.laneOf(it.rec.Key, it.offset)
	}

	attempts, done := p.window.recall(it.offset)
	freed := p.backlog.advance(1, it.bytes)
	if done || filtered {
		if !done {
			it.ending.Outcome = Filtered
			e.reportResult(it)
		}
		e.spareItems.put(it)
		e.free(p, freed)
		e.touch(p)
		return nil
	}
	it.attempts = attempts
	if e.Shape.Batch != nil {
		it.shared = attempts // the checkpoint does not say whose failures they were
	}
	if h := it.history; h != nil {
		it.attempts, it.since, it.counted = max(attempts, h.Attempts), h.Since, h.Stage > 0
		it.shared = max(it.shared-h.Attempts, 0)
	}
	if len(p.slot.refusals) > 0 {
		recallRefusal(it)
	}
	e.load = e.load.minus(freed)
	e.seat(it, key)
	return it
}

// seat puts a new item in its partition's window and in a lane.
func (e *Engine) seat(it *item, key laneKey) {
	p := it.part
	p.open, e.load = p.open.plus(it.load()), e.load.plus(it.load())
	p.window.add(it)
	p.slot.push(key, it)
	it.lane.home = p.slot
}

func (e *Engine) laneOf(key []byte, offset int64) laneKey {
	switch {
	case e.Order == ByPartition:
		return wholePartition
	case e.Order == ByKey && len(key) > 0:
		return keyLane(maphash.Bytes(e.seed, key))
	default:
		return recordLane(offset)
	}
}

// advance submits the writes of a lane's finished items, in order, and settles
// those of which nothing is outstanding.
func (e *Engine) advance(l *lane) {
	for it := l.pass(); it != nil; it = l.pass() {
		e.submit(it)
		e.noteJoinable(it)
	}
	if l.cursor != nil {
		e.submit(l.cursor) // what Decide sent with a retry
	}
	for it := l.settle(); it != nil; it = l.settle() {
		p := it.part
		e.reportResult(it)
		if it.refusal != nil {
			delete(p.slot.refusals, it.offset)
		}
		p.window.remove(it)
		p.open = p.open.minus(it.load())
		e.free(p, it.load())
		e.touch(p)
		e.spareItems.put(it)
	}
}

// charge changes what an item costs the buffer.
func (e *Engine) charge(it *item, bytes int) {
	if p := it.part; !p.closed {
		it.bytes += bytes
		p.open.Bytes += bytes
		e.free(p, Load{Bytes: -bytes})
	}
}

// release lets a lane run again.
func (e *Engine) release(l *lane) {
	home := l.home
	home.release(l)
	e.offer(home.owner)
}
