package kafka

import (
	"maps"
	"sync"
	"time"
)

// stumblePatience is how long a partition's fetches may fail before that is an outage,
// and how long a quiet spell ends one. A leader moves in less.
const stumblePatience = 5 * time.Second

// stumbles tells fetch errors that last from those that pass.
type stumbles struct {
	mu      sync.Mutex
	streaks map[*claim]streak
}

// A streak is failed fetches with no record between them.
type streak struct {
	first, last time.Time
	err         error
}

func (s streak) over() bool    { return time.Since(s.last) > stumblePatience }
func (s streak) lasting() bool { return s.last.Sub(s.first) > stumblePatience }

// add reports whether the claim's errors have lasted.
func (s *stumbles) add(c *claim, err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	streak := s.streaks[c]
	if streak.over() {
		streak.first = now
	}
	streak.last, streak.err = now, err
	s.streaks[c] = streak
	return streak.lasting()
}

func (s *stumbles) end(c *claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.streaks, c)
}

// lasting returns an error that has lasted for one of the live claims, or nil.
func (s *stumbles) lasting(live *claims) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.streaks, func(c *claim, streak streak) bool { return streak.over() || live.of(c.Assignment) == nil })
	for _, streak := range s.streaks {
		if streak.lasting() {
			return streak.err
		}
	}
	return nil
}
