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
	for batch := range slices.Chunk(picked, batchSize) {
		if err := x.archive.Dismiss(ctx, x.topic, v.letterIDs(batch)); err != nil {
			return noted, fmt.Errorf("dismissing letters of %q: %w", x.topic, err)
		}
		noted += len(batch)
	}
	return noted, x.refreshStates(ctx)
}
