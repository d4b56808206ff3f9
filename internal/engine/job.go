package engine

import "slices"

// A job is the items of one call, and the lanes that it holds for them. It outlives
// the call when a batch must run again whole, or in halves.
type job struct {
	items  []*item
	claims []claim
	bytes  int
	limit  int // of items; lowered to their number once no more fit

	rest     [][]*item // halves still to run, the next one last
	bisected bool

	probe   bool // of the breaker
	alone   bool // a suspect
	flushed bool // a partial batch that runs even while its partitions drain
	filling bool // it is being gathered, or waits for more
	running bool
	alarm   *alarm // ends a partial batch's wait
}

type claim struct {
	lane *lane
	part *partition
}

func (j *job) full() bool { return len(j.items) >= j.limit }

func (j *job) involves(p *partition) bool {
	return slices.ContainsFunc(j.claims, func(c claim) bool { return c.part == p })
}

func (j *job) hold(l *lane, p *partition) {
	l.held, l.job, l.home = true, j, p.slot
	j.claims = append(j.claims, claim{l, p})
}

// reset empties the job for reuse.
func (j *job) reset() {
	clear(j.items)
	clear(j.claims)
	*j = job{items: j.items[:0], claims: j.claims[:0]}
}

// prune removes from a job that is not running all that belongs to closed partitions.
func (j *job) prune() {
	stale := func(it *item) bool { return it.part.closed }
	j.claims = slices.DeleteFunc(j.claims, func(c claim) bool { return c.part.closed })
	j.items = slices.DeleteFunc(j.items, stale)
	for i := range j.rest {
		j.rest[i] = slices.DeleteFunc(j.rest[i], stale)
	}
	for len(j.items) == 0 && j.nextHalf() {
	}
}

// halve makes the first half of items the next to run, and the second the one after.
func (j *job) halve(items []*item) {
	mid := len(items) / 2
	j.bisected = true
	j.items, j.rest = items[:mid:mid], append(j.rest, items[mid:])
}

// nextHalf moves on to the next half, and reports whether there is one.
func (j *job) nextHalf() bool {
	if len(j.rest) == 0 {
		return false
	}
	j.items, j.rest = j.rest[len(j.rest)-1], j.rest[:len(j.rest)-1]
	return true
}
