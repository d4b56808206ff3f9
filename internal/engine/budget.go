package engine

import (
	"cmp"
	"slices"
	"time"
)

const (
	firstBudget = 1 << 20
	leastBudget = 16 << 10

	// briskTransaction is so far within a broker's time-out that twice the bytes would be too.
	briskTransaction = time.Second
)

// A budget is how many bytes of writes a transaction takes. Without one, a transaction
// that is too large to finish in time would be built again on every replay.
type budget int

// shrink follows a failed transaction of the given size.
func (b *budget) shrink(bytes int) { *b = max(min(*b, budget(bytes))/2, leastBudget) }

// grow follows a transaction that committed, and had to leave writes behind.
func (b *budget) grow(took time.Duration, limit int) {
	step := *b / 16
	if took < briskTransaction {
		step = *b
	}
	*b += min(step, max(budget(limit)-*b, 0))
}

// roundOrder returns the partitions in the order in which the round takes them, and
// counts those that share its budget. Who has waited longest goes first, because the
// budget may not reach the last.
func (e *Engine) roundOrder(r *round) []*partition {
	parts := make([]*partition, 0, len(e.parts))
	for _, p := range e.parts {
		parts = append(parts, p)
		if p.dirty && p.staged > 0 {
			r.sharers++
		}
	}
	if r.sharers > 1 {
		slices.SortFunc(parts, func(a, b *partition) int { return cmp.Compare(a.publishedIn, b.publishedIn) })
	}
	return parts
}

// allowance is the partition's part of what is left of the budget. An item joins while
// any of it remains, so that none is too large to go.
func (e *Engine) allowance(p *partition, r *round) int {
	left, sharers := int(e.budget)-r.bytes, max(r.sharers, 1)
	if p.staged > 0 {
		r.sharers--
	}
	return (left + sharers - 1) / sharers
}

// followUp has what a stored round left behind go at once.
func (e *Engine) followUp(r *round) {
	for _, p := range r.parts {
		p.behind = false
	}
	for _, p := range r.behind {
		p.behind, p.dirty = true, true
		e.commitSoon()
	}
}

func isBehind(p *partition) bool { return p.behind && !p.closed }
