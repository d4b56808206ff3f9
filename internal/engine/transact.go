package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hearken-go/hearken/driver"
)

// Under ExactlyOnce a write is staged in memory, and goes out in the transaction of the
// commit that stores its record as done (I10). Handlers never run inside a transaction,
// so neither a failure nor a back-off aborts one or holds it open.

func (e *Engine) stage(w write) {
	it := w.item
	if it.staged == nil && len(it.writes) == 1 {
		it.staged = it.writes[:0] // the usual case needs no second slice
	}
	it.staged = append(it.staged, w)
	it.unconfirmed++
	e.noteStaged(it)
}

// stageStreamed makes one finished item stand for the records that a stream has done since
// the last harvest, and gives it their outputs.
func (e *Engine) stageStreamed(p *partition, outputs []write, bytes int) {
	it := e.spareItems.get()
	it.part, it.offset, it.age = p, p.backlog.offset(), owned
	it.rec = driver.Record{Topic: p.Topic, Partition: p.Partition, Offset: it.offset}
	it.attempts, it.finished, it.staged, it.unconfirmed = 1, true, outputs, len(outputs)
	e.seat(it, wholePartition)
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

// enlist returns the partition's progress as it will be if the round's transaction
// commits, and adds to the round the items with writes that this stores as done.
func (e *Engine) enlist(p *partition, r *round) driver.Progress {
	var joining []*item
	progress := p.window.progress(p.backlog.offset(), func(it *item) bool {
		if !it.finished || it.unconfirmed > len(it.staged) {
			it.lane.heldBackIn = r.number
		}
		joins := it.lane.heldBackIn != r.number
		if joins && len(it.staged) > 0 {
			joining = append(joining, it)
		}
		return joins
	})

	covered := e.transactor.Covers(progress)
	for _, it := range joining {
		if it.offset < covered {
			r.members = append(r.members, it)
		}
	}
	return progress
}

// transact commits a round that has writes. If that fails, nobody can say which fetched
// records are done, so all are dropped and read again. The driver may assign them anew
// even before it has returned, and those assignments stay.
func (e *Engine) transact(ctx context.Context, r *round) error {
	var refused []error
	var err error
	e.transacting = true
	defer e.admitNewcomers()
	e.unlocked(func() {
		writes := e.transaction[:0]
		for _, it := range r.members {
			writes = appendPlain(writes, it.staged)
		}
		refused, err = e.transactor.Transact(ctx, writes, r.commits)
		clear(writes)
		e.transaction = writes
	})
	if err == nil {
		e.settleMembers(r)
		return nil
	}

	next, explained := 0, false
	for _, it := range r.members {
		for _, w := range it.staged {
			if refused != nil && errors.Is(refused[next], driver.ErrRefused) { // all else may pass, as a missing topic does
				w.item, explained = it, true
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
	for _, it := range r.members {
		p := it.part
		dirty := p.dirty
		it.unconfirmed -= len(it.staged)
		it.staged = nil
		e.resettle(it)
		p.dirty = dirty // the transaction has stored this
	}
}
