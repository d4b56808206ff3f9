package engine

import "slices"

// A partial batch holds its lanes, but no worker, while it waits to fill.

// batchScope is the key of the partial batch that the partition's records join.
func (e *Engine) batchScope(p *partition) *partition {
	if e.Shape.Batch != nil && e.Shape.Batch.PerPartition {
		return p
	}
	return nil
}

// joinPartial makes the partition's partial batch, if there is one, the worker's job.
func (e *Engine) joinPartial(c *Call, p *partition) *job {
	scope := e.batchScope(p)
	if j := e.partial[scope]; j != nil {
		delete(e.partial, scope)
		c.job = j
	}
	return c.job
}

// lingers sets the worker's job aside to fill, if it should wait, and reports that.
func (e *Engine) lingers(c *Call, p *partition) bool {
	j, limits := c.job, e.Shape.Batch
	if limits == nil || limits.Wait == 0 || len(j.items) == 0 || p.paused || e.full() {
		return false // with no room, no more records can come
	}
	if j.alarm == nil {
		j.alarm = e.after(limits.Wait, func() { e.flushBatch(p) })
	}
	if e.partial == nil {
		e.partial = map[*partition]*job{}
	}
	e.partial[e.batchScope(p)], c.job = j, &job{}
	return true
}

// flushBatch ends the wait of the partial batch that the partition's records join.
func (e *Engine) flushBatch(p *partition) {
	scope := e.batchScope(p)
	if j := e.partial[scope]; j != nil {
		delete(e.partial, scope)
		e.cancel(j.alarm)
		j.filling, j.flushed = false, true
		e.enqueue(j)
	}
}

// flushesNext reports whether the next job is a batch that a drain is waiting for.
func (e *Engine) flushesNext() bool {
	return e.due.len() > 0 && slices.ContainsFunc((*e.due.at(0)).claims, func(c claim) bool { return c.part.draining })
}

// flushing reports whether a flushed batch of the partitions still waits for a worker.
func (e *Engine) flushing(parts []*partition) bool {
	for i := range e.due.len() {
		if j := *e.due.at(i); j.flushed && slices.ContainsFunc(parts, j.involves) {
			return true
		}
	}
	return false
}
