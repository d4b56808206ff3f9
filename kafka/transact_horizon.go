package kafka

import (
	"slices"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/checkpoint"
)

// keepHorizon returns the progress to store under transactions, and the limit to encode it with.
//
// Outputs below published.Horizon are out, so storing less would repeat them. If the
// limit has shrunk too far to reach it, the rest is stored as it was. That fitted
// once, and fewer pending records take no more room.
func keepHorizon(p, published driver.Progress, limit int) (driver.Progress, int) {
	covered := checkpoint.Covers(p, limit)
	p.Horizon, p.Pending = covered, p.Pending[:countBelow(p.Pending, covered)]
	if covered >= published.Horizon {
		return p, limit
	}
	p.Pending = slices.Concat(p.Pending, published.Pending[countBelow(published.Pending, covered):])
	for i := range p.Pending {
		p.Pending[i].Attempts = 0 // they would take room
	}
	p.Offset, p.Horizon = published.Horizon, published.Horizon
	if len(p.Pending) > 0 {
		p.Offset = p.Pending[0].Offset
	}
	return p, checkpoint.DefaultLimit
}

func countBelow(pending []driver.Pending, offset int64) int {
	if i := slices.IndexFunc(pending, func(p driver.Pending) bool { return p.Offset >= offset }); i >= 0 {
		return i
	}
	return len(pending)
}
