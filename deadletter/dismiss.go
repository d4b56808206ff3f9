package deadletter

import (
	"context"
	"fmt"
	"slices"
)

// Dismiss notes that nothing is to be done about the letters that the filter picks, and returns
// how many it noted. If the filter names no states, it takes only open letters. They stay in
// the topic, and a filter for [StateDismissed] can still redrive them.
func (x *Index) Dismiss(ctx context.Context, filter Filter) (noted int, err error) {
	if err := x.refreshStates(ctx); err != nil {
		return 0, err
	}
	v, picked, err := x.pick(ctx, filter.orOpen())
	if err != nil {
		return 0, err
	}
	return x.dismiss(ctx, v, picked)
}

// A Dismissal is a dismissal that has not begun. Its letters are fixed: those that die
// later have not been seen, and stay open.
type Dismissal struct {
	Breakdown // of its letters

	index *Index
	view  *view // that it was made from
	rows  []int32
}

// PlanDismissal works out what [Index.Dismiss] would take now, and changes nothing.
func (x *Index) PlanDismissal(ctx context.Context, filter Filter) (*Dismissal, error) {
	v, picked, err := x.pick(ctx, filter.orOpen())
	if err != nil {
		return nil, err
	}
	return &Dismissal{Breakdown: v.breakdown(picked), index: x, view: v, rows: picked}, nil
}

// Run dismisses the letters that nobody has acted on since the plan was made, and returns how many.
func (d *Dismissal) Run(ctx context.Context) (noted int, err error) {
	if err := d.index.Refresh(ctx); err != nil {
		return 0, err
	}
	now := d.index.current.Load()
	return d.index.dismiss(ctx, now, slices.DeleteFunc(slices.Clone(d.rows), func(at int32) bool {
		return !now.exists(at) || now.fate(at).acts > d.view.fate(at).acts
	}))
}

func (x *Index) dismiss(ctx context.Context, v *view, rows []int32) (noted int, err error) {
	for batch := range slices.Chunk(rows, batchSize) {
		if err := x.archive.Dismiss(ctx, x.topic, v.letterIDs(batch)); err != nil {
			return noted, fmt.Errorf("dismissing letters of %q: %w", x.topic, err)
		}
		noted += len(batch)
	}
	return noted, x.refreshStates(ctx)
}
