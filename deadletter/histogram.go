package deadletter

import "time"

const (
	maxSteps = 60
	day      = 24 * time.Hour
	year     = 365 * day
)

// roundSteps are those that make a readable axis. The last covers every time that a row can hold.
var roundSteps = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
	day, 2 * day, 7 * day, 30 * day, year, 10 * year, 200 * year,
}

// A span is the first and last of some times, in Unix milliseconds. It ignores those that are unknown.
type span struct{ first, last int64 }

func (s *span) include(ms int64) {
	if ms != 0 && (s.first == 0 || ms < s.first) {
		s.first = ms
	}
	s.last = max(s.last, ms)
}

// An axis divides a span into steps, in milliseconds.
type axis struct {
	start, step int64
	steps       int
}

func (s span) axis() (a axis) {
	for _, step := range roundSteps {
		a.step = step.Milliseconds()
		a.start = s.first - s.first%a.step
		if a.steps = a.stepOf(s.last) + 1; a.steps <= maxSteps {
			break
		}
	}
	return a
}

// stepOf puts an unknown time in the first step, so that a histogram adds up.
func (a axis) stepOf(ms int64) int { return int(min(max(ms-a.start, 0)/a.step, maxSteps)) }
