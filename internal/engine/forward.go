package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
	"github.com/hearken-go/hearken/internal/pause"
)

// forwarder gets writes confirmed (I6). Each destination has one wave of writes in
// flight, and what arrives meanwhile forms the next: they are coalesced, stay in
// order when some must be sent again, and wait for no other destination.
type forwarder struct {
	destinations    map[address]*destination // those with writes
	receiptsRefused bool
}

// maxWave keeps a wave well within its deadline.
const maxWave = 16384

// A write is something that must be confirmed before its item settles.
type write struct {
	driver.Write
	role           role
	fromPolicy     bool  // an output of Decide or Forward
	attemptsBefore int32 // charged to its record before the attempt that made it
	recover        func(context.Context) error
	item           *item
	offset         int64 // of the record that it is for
}

func (w *write) cost() int { return w.Size() + RecordOverhead }

type role uint8

const (
	handlerOutput role = iota // from Send or Reply
	delayedRetry
	deadLetter
	recovery
	receipt // of a redrive
)

type address struct {
	topic, exchange string
	recovering      *partition
}

type destination struct {
	address
	queue    []write        // the wave in flight comes first
	plain    []driver.Write // scratch space
	err      error          // of the last wave that failed
	reorders bool           // see nextWave
	failures int            // waves in a row
}

// nextWave is the head of the queue. For a destination that has taken a write after turning
// away an earlier one of its lane, it has one write of each lane at most.
func (d *destination) nextWave() []write {
	wave := d.queue[:min(len(d.queue), maxWave)]
	if d.reorders {
		seen := map[*lane]bool{}
		for i := range wave {
			if seen[wave[i].item.lane] {
				return wave[:i:i]
			}
			seen[wave[i].item.lane] = true
		}
	}
	return slices.Clip(wave)
}

// overtook reports whether a write was confirmed behind one of its lane that must be sent again.
func overtook(wave []write, errs []error) bool {
	var behind map[*lane]bool
	for i, err := range errs {
		switch l := wave[i].item.lane; {
		case err == nil && behind[l]:
			return true
		case err != nil && !errors.Is(err, driver.ErrRefused):
			if behind == nil {
				behind = map[*lane]bool{}
			}
			behind[l] = true
		}
	}
	return false
}

// submit hands an item's writes to their destinations.
func (e *Engine) submit(it *item) {
	for _, w := range it.writes {
		w.item, w.offset = it, it.offset
		if e.ExactlyOnce && w.role != recovery {
			e.stage(w)
			continue
		}
		to := address{topic: w.Topic, exchange: w.Exchange}
		if w.role == recovery {
			to.recovering = it.part
		}
		d := e.destinations[to]
		if d == nil {
			d = &destination{address: to}
			e.destinations[to] = d
			e.spawn(func() { e.deliver(d) })
		}
		d.queue = append(d.queue, w)
		e.countWrite(it, +1)
	}
	it.writes = nil
	e.submitReceipt(it)
}

// submitReceipt tells how a redriven record has ended, once that is certain: its other writes
// are confirmed, or share the receipt's transaction.
func (e *Engine) submitReceipt(it *item) {
	if !it.owesReceipt || !it.finished || it.unconfirmed > len(it.staged) || it.writes != nil || it.part.closed || e.receiptsRefused {
		return
	}
	it.owesReceipt = false
	it.writes = []write{{Write: driver.Write{Outgoing: it.history.Receipt(string(it.ending.Outcome))}, role: receipt}}
	e.charge(it, it.writes[0].cost())
	e.submit(it)
}

func (e *Engine) countWrite(it *item, n int) {
	it.unconfirmed += n
	it.part.unconfirmed += n
}

// writing reports whether the partition has writes that are worth waiting for.
func (e *Engine) writing(p *partition) bool {
	hopeful := p.unconfirmed
	for _, d := range e.destinations {
		for i := 0; d.failures > 0 && i < len(d.queue); i++ {
			if d.queue[i].item.part == p {
				hopeful--
			}
		}
	}
	return hopeful > 0 && !p.closed
}

// deliver sends wave after wave, until the destination has no writes left.
func (e *Engine) deliver(d *destination) {
	defer delete(e.destinations, d.address)
	for e.base.Err() == nil {
		d.queue = slices.DeleteFunc(d.queue, func(w write) bool {
			if w.item.part.closed {
				e.countWrite(w.item, -1)
			}
			return w.item.part.closed
		})
		e.mayHaveWork = e.mayHaveWork || e.isolating > 0
		if len(d.queue) == 0 {
			return
		}

		wave := d.nextWave()
		var errs []error
		e.unlocked(func() { errs = e.send(d, wave) })
		d.reorders = d.reorders || overtook(wave, errs)
		again, err := e.confirm(wave, errs)
		d.queue = slices.Replace(d.queue, 0, len(wave), again...)

		if len(again) == 0 {
			d.failures = 0
			e.changed.Broadcast()
			continue
		}
		d.failures, d.err = d.failures+1, err
		e.mayHaveWork = e.mayHaveWork || e.isolating > 0
		e.changed.Broadcast()
		e.unlocked(func() { pause.For(e.base, brokerBackoff(d.failures)) })
	}
}

// send writes a wave, without the lock. The result is nil, or has an entry for each write.
func (e *Engine) send(d *destination, wave []write) []error {
	if d.recovering != nil {
		return recoverAll(d.recovering.ctx, wave)
	}
	if d.topic == "" && d.exchange == "" {
		return slices.Repeat([]error{errNoAddress}, len(wave))
	}
	ctx, cancel := context.WithTimeout(e.base, brokerTimeout)
	defer cancel()
	d.plain = appendPlain(slices.Grow(d.plain[:0], len(wave)), wave)
	defer clear(d.plain)
	return e.consumer.Write(ctx, d.plain)
}

var errNoAddress = fmt.Errorf("%w: it has no Topic, and is no reply to a request that names one", driver.ErrRefused)

func appendPlain(plain []driver.Write, writes []write) []driver.Write {
	for i := range writes {
		plain = append(plain, writes[i].Write)
	}
	return plain
}

// recoverAll runs the user's Recover functions in order. A failure holds back the
// rest of its lane.
func recoverAll(ctx context.Context, wave []write) []error {
	errs := make([]error, len(wave))
	held := map[*lane]error{}
	for i, w := range wave {
		if errs[i] = cmp.Or(held[w.item.lane], ctx.Err()); errs[i] != nil {
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, brokerTimeout)
		errs[i] = fault.Guard(func() error { return w.recover(ctx) })
		cancel()
		if errs[i] != nil {
			held[w.item.lane] = errs[i]
		}
	}
	return errs
}

// confirm acts on the answers to a wave, and returns the writes to send again with the
// first of their errors.
func (e *Engine) confirm(wave []write, errs []error) (again []write, first error) {
	for i := range wave {
		w, it := &wave[i], wave[i].item
		if errs != nil && errs[i] != nil && !it.part.closed {
			if !errors.Is(errs[i], driver.ErrRefused) && !fault.Has(fault.Permanent, errs[i]) {
				again, first = append(again, *w), cmp.Or(first, errs[i])
				continue
			}
			e.refuse(w, errs[i])
		}
		e.countWrite(it, -1)
		e.charge(it, -w.cost())
		if it.passed {
			e.submitReceipt(it)
			e.noteJoinable(it)
		}
		e.resettle(it)
	}

	if len(again) > 0 {
		failed := again[0].event("failed, and is being retried", first)
		failed.Count = int64(len(again))
		e.report(failed)
	}
	return again, first
}

// resettle settles what was waiting for an item's writes.
func (e *Engine) resettle(it *item) {
	if p, l := it.part, it.lane; !p.closed {
		e.advance(l)
		p.slot.retire(l)
		e.offer(p)
	}
}

func (w *write) describe() string {
	switch to := cmp.Or(w.Topic, w.Exchange); w.role {
	case recovery:
		return "the Recover function"
	case delayedRetry:
		return fmt.Sprintf("the retry to %q", to)
	case receipt:
		return fmt.Sprintf("the note of a redrive's outcome to %q", to)
	case deadLetter:
		return fmt.Sprintf("the dead letter to %q", to)
	default:
		return fmt.Sprintf("the output to %q", to)
	}
}

func (w *write) event(what string, err error) driver.Event {
	rec := &w.item.rec
	offset := rec.Offset + w.offset - w.item.offset // one item may stand for many streamed records
	return driver.NewEvent(driver.WriteFailed, w.describe()+" "+what, err).At(rec.Topic, rec.Partition, offset)
}
