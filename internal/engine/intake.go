package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

func (e *Engine) fetchLoop() {
	var segments []*segment
	var ctx context.Context
	for e.awaitRoom() {
		if ctx == nil || ctx.Err() != nil {
			ctx, e.interruptFetch = context.WithCancel(e.live)
		}
		if rewinds := e.rewinds; len(rewinds) > 0 {
			e.rewinds = map[*driver.Assignment]int64{}
			e.unlocked(func() { e.consumer.Rewind(rewinds) })
			continue
		}

		var fetched []driver.Fetched
		var err error
		e.unlocked(func() {
			fetched, err = e.consumer.Fetch(ctx)
			for i := range fetched {
				segments = append(segments, e.newSegment(&fetched[i]))
			}
		})
		from := &fetch{sweep: e.sweeps}
		for i := range fetched {
			if seg := segments[i]; seg != nil && !e.traits.OwnBytes {
				seg.from, from.bytes = from, from.bytes+seg.bytes
			}
			e.accept(&fetched[i], segments[i])
		}
		clear(segments)
		segments = segments[:0]
		if err != nil && !e.stopping() && (ctx.Err() == nil || !errors.Is(err, ctx.Err())) {
			e.fail(err)
		}
	}
}

// newSegment prepares a run for the backlog, without the lock. It returns nil for
// a fetch with no records.
func (e *Engine) newSegment(f *driver.Fetched) *segment {
	if f.Records == nil || f.Records.Len() == 0 {
		return nil
	}
	n := f.Records.Len()
	seg := &segment{records: f.Records, end: n, bytes: f.Bytes + n*RecordOverhead}
	if e.Key == nil && e.Filter == nil && f.Histories == nil {
		return seg
	}

	seg.notes = make([]note, n)
	var rec driver.Record
	for i := range seg.notes {
		f.Records.Read(i, &rec)
		seg.notes[i] = e.noteOf(&rec, f.Records.Offset(i))
		if f.Histories != nil {
			n := &seg.notes[i]
			if n.history = &f.Histories[i]; n.filtered && n.history.Receipt != nil {
				n.lane, n.filtered, n.doom = e.laneOf(nil, f.Records.Offset(i)), false, errFiltered
			}
		}
	}
	return seg
}

// errFiltered takes a rejected record through its lane, for it has a receipt to write.
var errFiltered = fault.With(fault.Permanent, errors.New("filtered"))

func (e *Engine) noteOf(rec *driver.Record, offset int64) note {
	if e.Filter != nil {
		wanted := false
		if err := fault.Guard(func() error { wanted = e.Filter(rec); return nil }); err != nil {
			return note{lane: e.laneOf(nil, offset), doom: fault.With(fault.Permanent, fmt.Errorf("Listener.Filter: %w", err))}
		}
		if !wanted {
			return note{filtered: true}
		}
	}
	key, err := e.keyOf(rec)
	return note{lane: e.laneOf(key, offset), doom: err}
}

// keyOf returns the key that orders a record. It is called without the lock.
func (e *Engine) keyOf(rec *driver.Record) (key []byte, err error) {
	if e.Key == nil {
		return rec.Key, nil
	}
	if err := fault.Guard(func() error { key = e.Key(rec); return nil }); err != nil {
		return nil, fault.With(fault.BadKey, fmt.Errorf("Listener.Key: %w", err))
	}
	return key, nil
}

func (e *Engine) accept(f *driver.Fetched, seg *segment) {
	p := e.parts[f.Assignment]
	if _, stale := e.rewinds[f.Assignment]; p == nil || stale {
		return
	}
	moved := f.Next > p.backlog.next
	p.backlog.next = max(p.backlog.next, f.Next)
	if f.End >= 0 {
		p.end = f.End
	}
	if seg == nil {
		if moved {
			e.touch(p)
		}
		return
	}
	e.noteActivity()
	p.backlog.push(seg)
	e.load = e.load.plus(seg.load())
	if p.dormant {
		p.dormant = false
		e.reshare()
	}
	if _, holds := e.consumer.(driver.Holder); holds && p.held { // it was on its way at the pause
		e.cutBack(p, Load{})
		return
	}
	e.noteCrowding(p)
	e.noteArrival(p)
	e.suspectRecords(p, f)
	e.offer(p)
	e.tend()
}
