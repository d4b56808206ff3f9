package deadletter

import (
	"cmp"
	"time"
)

const (
	defaultMaxFailures = 10

	// The window is how many letters may await their outcome. Each success widens it by one.
	firstWindow = 20
	maxWindow   = 5000

	// patience is how long a full window waits for an outcome before it doubles. The listener
	// may be down or slow, and its letters can as well wait in its redrive topic.
	patience = 5 * time.Second
)

// A throttle says how fast a redrive may go, and when it must stop.
type throttle struct {
	rate     float64
	credit   float64 // letters that the rate allows now
	credited time.Time

	window    int
	doublings int       // since the last outcome
	fullSince time.Time // zero while there is room, and after an outcome

	maxFailures int
	deficit     int // failures that no later success has made up for
	tripped     bool
}

func newThrottle(options RedriveOptions) throttle {
	t := throttle{rate: options.Rate, credit: 1, credited: time.Now(), window: firstWindow, maxFailures: cmp.Or(options.MaxFailures, defaultMaxFailures)}
	if t.maxFailures < 0 { // there is nothing to be careful of
		t.window = maxWindow
	}
	return t
}

// room returns how many letters may go now, while so many await their outcome.
func (t *throttle) room(awaited int) int {
	now, room := time.Now(), max(t.window<<t.doublings-awaited, 0)
	if room > 0 {
		t.fullSince = time.Time{}
	} else if t.fullSince.IsZero() {
		t.fullSince = now
	}
	if t.rate == 0 {
		return room
	}
	burst := 1 + t.rate*2*pollInterval.Seconds() // time spent waiting is not made up for
	t.credit, t.credited = min(t.credit+t.rate*now.Sub(t.credited).Seconds(), burst), now
	return int(min(float64(room), t.credit))
}

func (t *throttle) spend(letters int) { t.credit -= float64(letters) }

// outwaited reports whether patience has just run out, and if so doubles the window.
func (t *throttle) outwaited() bool {
	if t.fullSince.IsZero() || time.Since(t.fullSince) < patience {
		return false
	}
	t.doublings, t.fullSince = t.doublings+1, time.Time{}
	return true
}

// hear takes the outcome of one letter.
func (t *throttle) hear(failed bool) {
	t.doublings, t.fullSince = 0, time.Time{}
	if failed {
		t.deficit++
		t.tripped = t.tripped || t.deficit == t.maxFailures
	} else {
		t.deficit, t.window = max(t.deficit-1, 0), min(t.window+1, maxWindow)
	}
}
