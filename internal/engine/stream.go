package engine

import (
	"context"

	"github.com/hearken-go/hearken/driver"
)

// A stream is a worker running the records of one segment straight from the backlog.
// It is the default success path: a record costs one compare-and-swap on the
// worker's outbox, which counts it as done and notices a Send or a halt. The first
// record that is anything but a plain success ends the stream, and is opened.
type stream struct {
	records driver.Records // nil when the call is not a stream
	at, end int            // the worker's own
	room    int            // bytes of outputs that it may still keep; see [Call.keepSends]

	part       *partition
	from       *fetch
	harvested  uint64 // the outbox's sequence number up to which the backlog has advanced
	done, left int    // records, as of that number
	watched    uint64 // one more than the number at the last look for a stall
}

// afterFalseStart is how many records run as items after a stream that ended with its first:
// a handler that always sends, or acks later, gains nothing by one.
const afterFalseStart = 16

// startStream makes the call a stream, if the partition's next records allow it.
func (e *Engine) startStream(c *Call, p *partition) bool {
	if e.Shape.Batch != nil || e.CommitEachRecord || e.RateLimit > 0 || e.breaker.open ||
		p.backlog.empty() || !p.slot.idle(wholePartition) || p.window.inherits(p.backlog.offset()) {
		return false
	}
	if p.unstreamed > 0 {
		p.unstreamed--
		return false
	}
	seg := p.backlog.head()
	if len(p.slot.refusals) > 0 || e.callsCopy && seg.from != nil {
		return false
	}
	n := seg.len()
	if e.maySprint() || seg.notes != nil {
		n = seg.plain(min(n, max(p.stride, 1)))
	}
	if e.maySprint() {
		n = e.sprintLength(p, seg, n)
	}
	if n == 0 {
		return false
	}
	if e.maySprint() {
		e.watchSprints()
	}
	if p.suspicion.watched {
		n = min(n, p.suspicion.allowance)
	}

	c.job.hold(p.slot.lane(wholePartition), p)
	c.stream = stream{records: seg.records, at: seg.at, end: seg.at + n, left: n, part: p, from: seg.from, harvested: c.outbox.sequence()}
	if e.ExactlyOnce && e.Order == ByPartition && e.Hooks.Finished == nil {
		c.stream.room = e.share.Bytes - p.open.Bytes
	}
	p.stream = c
	e.scheduleCommit()
	return true
}

// runStream calls the handler for record after record, without the lock. If it stops
// short of the end, the attempt at c.stream.at is still to be concluded.
func (c *Call) runStream(ctx context.Context) error {
	e, s := c.engine, &c.stream
	observed := e.Hooks.Attempted != nil || e.Hooks.Finished != nil
	for end := s.end; s.at < end; {
		if e.stopping() || c.outbox.state.Load()&halted != 0 {
			s.end = s.at
			break
		}
		if observed {
			s.records.Read(s.at, &c.seen.Record) // once it is counted, the run may be released
		}
		if err := c.attempt(ctx); err != nil || !c.outbox.closeUntouched(c.sequence) && !c.keepSends() {
			return err
		}
		c.sequence++
		if s.at++; observed {
			s.end = s.at // should the observer exit the goroutine, no attempt is left open
			c.reportStreamed(ctx)
			s.end = end
		}
	}
	return nil
}

// keepSends ends an attempt that has succeeded and sent, without ending the stream, and
// reports whether it could. Under ExactlyOnce a refused output has its input read again,
// so the outputs are all that must be kept.
func (c *Call) keepSends() bool {
	s, o := &c.stream, &c.outbox
	if s.room <= 0 {
		return false
	}
	offset := s.records.Offset(s.at)
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.state.CompareAndSwap(c.sequence<<flagBits|touched, (c.sequence+1)<<flagBits) {
		return false
	}
	if cap(o.kept) == 0 {
		o.kept = make([]write, 0, s.end-s.at)
	}
	for i := range o.sends {
		o.kept = append(o.kept, write{Write: o.sends[i].Write, offset: offset})
		c.stamp(o.kept[len(o.kept)-1:])
		s.room -= o.kept[len(o.kept)-1].cost()
	}
	clear(o.sends)
	o.sends = o.sends[:0]
	return true
}

// harvest advances the backlog over the records that the partition's stream has
// done so far.
func (e *Engine) harvest(p *partition) {
	c := p.stream
	if c == nil || p.closed {
		return
	}
	// An attempt that is more than a plain success keeps its number until endStream.
	done, kept := c.outbox.takeKept()
	n := int(done - c.stream.harvested) //nolint:gosec // At most a segment's length.
	if n == 0 {
		return
	}
	c.stream.harvested, c.stream.done, c.stream.left = done, c.stream.done+n, c.stream.left-n

	if len(kept) > 0 {
		e.stageStreamed(p, kept)
	}
	seg := p.backlog.head()
	e.free(p, p.backlog.advance(n, seg.bytes/seg.len()*n))
	p.window.streamed = p.window.streamed || e.Order == ByPartition
	p.suspicion.allowance -= n
	e.touch(p)
	e.noteSuccess()
}

// haltStream makes the partition's stream end with the record that it is on.
func (e *Engine) haltStream(p *partition) {
	if p.stream == nil {
		return
	}
	p.stream.outbox.halt()
	e.harvest(p)
	if !p.backlog.empty() {
		p.backlog.head().shared = true
	}
	switch c := p.stream; {
	case !e.maySprint():
	case c.stream.left > 0:
		e.detach(c)
	default: // only the observer can still be holding it up
		p.stream = nil
		e.offer(p)
	}
}

// endStream turns what is left of a stream into an ordinary job, of one item or none.
func (e *Engine) endStream(c *Call) {
	if s, p := &c.stream, c.stream.part; p.stream == c { // or it was detached
		e.harvest(p)
		p.stream, p.stride = nil, min(2*s.done, longestSprint)
		if s.done == 0 && s.at < s.end {
			p.unstreamed = afterFalseStart
		}
		switch {
		case s.at == s.end || p.closed:
		case e.maySprint():
			e.detach(c)
		default:
			e.openCurrent(c)
		}
	}
	c.stream, c.outbox.kept = stream{}, nil
}

// openCurrent makes the record that a stream is on its job's item.
func (e *Engine) openCurrent(c *Call) {
	p := c.stream.part
	it := e.open(p)
	it.busy = true
	c.job.items = append(c.job.items, it)
	p.suspicion.allowance--
}
