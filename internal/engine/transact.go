package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// Under ExactlyOnce a write is staged in memory, and goes out in the transaction of the
// commit that stores its record as done (I10), or its attempt if Decide sent it with a retry.
// Handlers never run inside a transaction, so neither a failure nor a back-off aborts one
// or holds it open.

// A member is an item with the writes that a round publishes. One that is still being
// retried may stage more meanwhile.
type member struct {
	*item
	sent []write
}

func (e *Engine) stage(w write) {
	it := w.item
	if it.staged == nil && len(it.writes) == 1 {
		it.staged = it.writes[:0] // the usual case needs no second slice
	}
	it.staged = append(it.staged, w)
	it.unconfirmed++
	it.part.staged++
	e.noteStaged(it)
}

// stageStreamed makes finished items stand for the records that a stream has done since
// the last harvest, and gives them their outputs. Each is small enough for any budget,
// unless one record's outputs are not.
func (e *Engine) stageStreamed(p *partition, outputs []write) {
	from, bytes := p.backlog.offset(), 0
	for n := 0; n < len(outputs); n++ {
		if bytes >= leastBudget && outputs[n].offset != outputs[n-1].offset {
			e.stageRun(p, from, outputs[:n:n], bytes)
			from, outputs, n, bytes = outputs[n].offset, outputs[n:], 0, 0
		}
		bytes += outputs[n].cost()
	}
	e.stageRun(p, from, outputs, bytes)
}

// stageRun makes one item of the streamed records from an offset on.
func (e *Engine) stageRun(p *partition, from int64, outputs []write, bytes int) {
	it := e.spareItems.get()
	it.part, it.offset = p, from
	it.rec = driver.Record{Topic: p.Topic, Partition: p.Partition, Offset: it.offset}
	it.attempts, it.finished, it.staged, it.unconfirmed = 1, true, outputs, len(outputs)
	e.seat(it, wholePartition)
	p.window.streamed = true
	p.staged += len(outputs)
	e.charge(it, bytes)
	e.advance(it.lane)
	e.noteStaged(it)
}

// noteStaged brings the commit forward when staged writes begin to crowd their partition.
func (e *Engine) noteStaged(it *item) {
	e.touch(it.part)
	if it.finished && it.part.open.reaches(e.share.over(2)) {
		e.commitSoon()
	}
}

// noteJoinable has a later round store an item that has just come to owe nothing more. It may
// settle along with a transaction that began without it, which by itself asks for no commit.
func (e *Engine) noteJoinable(it *item) {
	if e.transacting && !it.part.closed {
		e.touch(it.part)
	}
}

// enlist returns the partition's progress as it will be if the round's transaction
// commits, and adds to the round the items whose writes go with that.
func (e *Engine) enlist(p *partition, r *round) driver.Progress {
	var joining, waiting []*item
	allowance, cut := e.allowance(p, r), false
	progress := p.window.progress(p.backlog.offset(), func(it *item) bool {
		joins := it.lane.heldBackIn != r.number && it.unconfirmed == len(it.staged)
		if joins && len(it.staged) > 0 && allowance <= 0 {
			joins, cut = false, true
		}
		switch {
		case joins && len(it.staged) > 0:
			joining, allowance = append(joining, it), allowance-costOf(it.staged)
		case !joins && it.charged() > 0:
			waiting = append(waiting, it)
		}
		if !joins || !it.finished {
			it.lane.heldBackIn = r.number
		}
		return joins && it.finished
	})
	for _, it := range waiting {
		withholdAttempts(it, progress.Pending)
	}

	covered := e.transactor.Covers(progress)
	for _, it := range joining {
		nothingToStore := !it.finished && it.attempts == 0 && covered == progress.Horizon
		if it.offset >= covered && !nothingToStore {
			return progress // the rest wait for the checkpoint, not for the budget
		}
		r.members, r.bytes = append(r.members, member{it, it.staged}), r.bytes+costOf(it.staged)
		p.publishedIn = r.number
	}
	if cut {
		r.behind = append(r.behind, p)
	}
	return progress
}

// withholdAttempts keeps the attempts whose writes stay behind from being stored.
func withholdAttempts(it *item, pending []driver.Pending) {
	unsent := it.staged
	if len(unsent) == 0 {
		unsent = it.writes
	}
	i, listed := slices.BinarySearchFunc(pending, it.offset, func(p driver.Pending, offset int64) int { return cmp.Compare(p.Offset, offset) })
	if listed && len(unsent) > 0 {
		pending[i].Attempts = min(pending[i].Attempts, int(unsent[0].attemptsBefore))
	}
}

// transact commits a round that has writes. If that fails, nobody can say which fetched
// records are done, so all are dropped and read again. The driver may assign them anew
// even before it has returned, and those assignments stay.
func (e *Engine) transact(ctx context.Context, r *round) error {
	var refused []error
	var err error
	began := time.Now()
	e.transacting = true
	defer e.admitNewcomers()
	e.unlocked(func() {
		writes := e.transaction[:0]
		for _, m := range r.members {
			writes = appendPlain(writes, m.sent)
		}
		refused, err = e.transactor.Transact(ctx, writes, r.commits)
		clear(writes)
		e.transaction = writes
	})
	if err == nil {
		if len(r.behind) > 0 {
			e.budget.grow(time.Since(began), e.Buffer.Bytes)
		}
		e.settleMembers(r)
		return nil
	}

	next, explained := 0, false
	for _, m := range r.members {
		for _, w := range m.sent {
			if refused != nil && errors.Is(refused[next], driver.ErrRefused) { // all else may pass, as a missing topic does
				w.item, explained = m.item, true
				e.rememberRefusal(&w, refused[next])
			}
			next++
		}
	}
	e.report(driver.NewEvent(driver.Aborted, "a transaction did not commit, so reading restarts at the committed offsets", err))
	e.inFlight = nil
	e.drop(slices.DeleteFunc(slices.Collect(maps.Values(e.parts)), func(p *partition) bool { return p.newcomer }))
	if explained && !errors.Is(err, driver.ErrRefused) {
		return nil // the cause is dealt with, so there is no need to back off
	}
	e.budget.shrink(r.bytes)
	return err
}

func (e *Engine) admitNewcomers() {
	e.transacting = false
	for _, p := range e.parts {
		if p.newcomer {
			p.newcomer = false
			e.offer(p)
		}
	}
}

func (e *Engine) settleMembers(r *round) {
	for _, m := range r.members {
		p := m.part
		dirty := p.dirty
		m.unconfirmed -= len(m.sent)
		p.staged -= len(m.sent)
		if m.staged = m.staged[len(m.sent):]; len(m.staged) == 0 {
			m.staged = nil
		}
		e.charge(m.item, -costOf(m.sent))
		e.resettle(m.item)
		p.dirty = dirty // the transaction has stored this
	}
}

func costOf(writes []write) (bytes int) {
	for i := range writes {
		bytes += writes[i].cost()
	}
	return bytes
}
