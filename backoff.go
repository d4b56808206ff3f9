package hearken

import (
	"math"
	"math/rand/v2"
	"time"
)

// A Backoff gives the wait after an attempt has failed. Attempts count from 1. It is
// called concurrently.
type Backoff func(attempt int) time.Duration

// Fixed always waits the same.
func Fixed(wait time.Duration) Backoff {
	return func(int) time.Duration { return wait }
}

// Exponential waits first after the first attempt, and factor times as long after each
// further one, up to limit. A limit of zero means none, and a factor below 1 means 1.
func Exponential(first time.Duration, factor float64, limit time.Duration) Backoff {
	if limit <= 0 {
		limit = math.MaxInt64
	}
	if !(factor >= 1) {
		factor = 1
	}
	return func(attempt int) time.Duration {
		if first <= 0 {
			return 0
		}
		return atMost(float64(first)*math.Pow(factor, float64(max(attempt, 1)-1)), limit)
	}
}

// Jitter spreads each wait at random by up to fraction of it either way, so that
// records which failed together do not return together. The fraction is held to 0 to 1.
func (b Backoff) Jitter(fraction float64) Backoff {
	if !(fraction > 0) {
		return b
	}
	fraction = min(fraction, 1)
	return func(attempt int) time.Duration {
		spread := 1 + fraction*(2*rand.Float64()-1) //nolint:gosec // Jitter needs no secrecy.
		return atMost(float64(b(attempt))*spread, math.MaxInt64)
	}
}

func atMost(wait float64, limit time.Duration) time.Duration {
	if wait >= float64(limit) {
		return limit
	}
	return time.Duration(wait)
}
