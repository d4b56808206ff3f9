package engine

import (
	"math"
	"slices"
)

// scheduler decides what runs next. Partitions take turns, and so do the ready
// lanes within one.
type scheduler struct {
	ready   deque[*partition]   // may have something to run
	due     deque[*job]         // batches that are formed already, and need only a worker
	partial map[*partition]*job // batches that wait to fill; the key is nil unless PerPartition

	workers     []*Call
	idle        []*Call
	running     int
	mayHaveWork bool
	waking      bool // a worker is on its way to look for work
}

// keyedWorkers is the default for Workers where lanes outnumber partitions.
const keyedWorkers = 64

// workerLimit is the most calls at once. By default every partition can run.
func (e *Engine) workerLimit() int {
	switch {
	case e.Workers > 0:
		return e.Workers
	case e.Order == ByPartition:
		return math.MaxInt
	default:
		return max(keyedWorkers, len(e.parts))
	}
}

// hasWork reports whether a call could start on the partition.
func (e *Engine) hasWork(p *partition) bool {
	if p.draining || p.held || p.awaitsMarker || p.greeting != nil || p.newcomer {
		return false
	}
	if p.slot.ready.len() > 0 {
		return true
	}
	return e.canOpen(p) && (e.Order != ByPartition || e.laneTakesMore(p))
}

// laneTakesMore reports whether a record opened now would run next in a partition
// that is one lane. Otherwise it is better left in the backlog.
func (e *Engine) laneTakesMore(p *partition) bool {
	l := p.slot.byKey[wholePartition]
	return l == nil || !l.held || l.job != nil && l.job.filling && !l.job.full()
}

// offer gives the partition a turn if it has work.
func (e *Engine) offer(p *partition) {
	if p.queued || !e.hasWork(p) {
		return
	}
	p.queued = true
	e.ready.pushBack(p)
	e.mayHaveWork = true
}

func (e *Engine) enqueue(j *job) {
	e.due.pushBack(j)
	e.mayHaveWork = true
}

// take gives a worker its next job, and reports whether there is one.
func (e *Engine) take(c *Call) bool {
	e.releaseProcess()
	found := e.running < e.workerLimit() && e.enterProcess() && e.find(c)
	e.mayHaveWork = found && e.ready.len()+e.due.len() > 0
	if !found {
		if e.running == 0 {
			e.leaveProcess()
		}
		return false
	}

	j := c.job
	j.filling, j.running = false, true
	e.markProbe(j)
	for _, it := range j.items {
		if it.busy = true; e.callsCopy {
			it.own()
		}
	}
	for _, claim := range j.claims {
		claim.part.calls++
		claim.part.called = true
	}
	e.running++
	e.pace(len(j.items))
	e.tend()
	return true
}

func (e *Engine) find(c *Call) bool {
	if e.isolated || e.throttled() && !e.flushesNext() {
		return false
	}
	for e.due.len() > 0 {
		if j := e.due.popFront(); e.resume(j) {
			c.job = j
			return true
		}
	}
	if e.stopping() || !e.breaker.admits() {
		return false
	}

	j := c.job
	j.limit = e.batchSize()
	if e.breaker.open {
		j.limit = 1
	}
	if p := e.nextSuspect(); p != nil {
		return e.isolate(p, j)
	}
	if e.noteStored {
		return false
	}
	for e.ready.len() > 0 && !j.full() {
		p := e.ready.popFront()
		p.queued = false
		if !e.hasWork(p) || !e.allows(p) {
			continue
		}
		if e.startStream(c, p) {
			return true
		}
		if len(j.items) == 0 {
			j = e.joinPartial(c, p)
		}
		e.gather(p, j)
		if !j.full() && e.Shape.Batch != nil && e.Shape.Batch.PerPartition && e.lingers(c, p) {
			j = c.job
			j.limit = e.batchSize()
			continue
		}
		e.offer(p)
		if len(j.items) > 0 && (e.Shape.Batch == nil || e.Shape.Batch.PerPartition) {
			break
		}
	}
	if len(j.items) == 0 || !j.full() && e.lingers(c, j.claims[0].part) {
		return false
	}
	e.cancel(j.alarm)
	return true
}

// resume reports whether a formed batch may run as it is. If not, it is dissolved.
func (e *Engine) resume(j *job) bool {
	j.prune()
	barred := func(c claim) bool { return c.part.draining || e.stopping() }
	held := func(c claim) bool { return c.part.held || c.part.seekTo != nil }
	if len(j.items) > 0 && !e.breaker.open && !slices.ContainsFunc(j.claims, held) && (j.flushed || !slices.ContainsFunc(j.claims, barred)) {
		j.flushed = false
		return true
	}
	e.dissolve(j)
	e.changed.Broadcast()
	return false
}

// dissolve gives up a job that is not running. Its items stay in their lanes.
func (e *Engine) dissolve(j *job) {
	j.prune()
	for _, claim := range j.claims {
		e.release(claim.lane)
	}
}

// gather adds to the job what the partition can run now, until it is full.
func (e *Engine) gather(p *partition, j *job) {
	if e.breaker.wantsFresh() && e.Order != ByPartition {
		e.openAhead(p)
	}
	for !j.full() && e.allows(p) {
		if l := p.slot.claim(); l != nil {
			j.hold(l, p)
			j.filling = true
			for it := l.cursor; it != nil && !j.full(); it = it.nextInLane {
				if !it.finished {
					e.add(j, it)
				}
			}
			continue
		}
		if !e.canOpen(p) || e.Order == ByPartition && !e.laneTakesMore(p) {
			break
		}
		if it := e.open(p); it != nil && it.lane.job == j {
			e.add(j, it)
		}
	}
	e.resumeIfHungry(p)
}

// add puts an item in the job, or marks the job full if it does not fit.
func (e *Engine) add(j *job, it *item) {
	if limits := e.Shape.Batch; limits != nil && limits.Bytes > 0 {
		size := it.rec.Size()
		if len(j.items) > 0 && j.bytes+size > limits.Bytes {
			j.limit = len(j.items)
			return
		}
		if j.bytes += size; j.bytes >= limits.Bytes {
			j.limit = len(j.items) + 1
		}
	}
	e.refund(it)
	j.items = append(j.items, it)
	it.part.suspicion.allowance--
}
