// Package pause waits between tries.
package pause

import (
	"context"
	"math/rand/v2"
	"time"
)

// For waits, and reports whether ctx has outlasted the wait.
func For(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Doubling returns first, doubled so many times but no more than limit. Up to a quarter
// is taken off at random, so that clients do not come back all at once.
func Doubling(first time.Duration, doublings int, limit time.Duration) time.Duration {
	wait := min(first<<min(max(doublings, 0), 16), limit)
	return wait - rand.N(wait/4)
}
