package engine

import (
	"fmt"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// pacer holds calls to the rate limit, and notices when there is nothing to do.
type pacer struct {
	nextStart time.Time
	paceAlarm *alarm

	lastBusy  time.Time
	idleAlarm *alarm
}

// paceSlack is how much lost time a rate limit makes up for, since timers fire late.
const paceSlack = 10 * time.Millisecond

// throttled reports whether the next call must wait for the rate limit. It waits here,
// not on a worker, so that a stop or a revoke need not wait with it (I5).
func (e *Engine) throttled() bool {
	if e.RateLimit == 0 || !time.Now().Before(e.nextStart) {
		return false
	}
	if e.paceAlarm == nil {
		e.paceAlarm = e.after(time.Until(e.nextStart), func() { e.paceAlarm, e.mayHaveWork = nil, true })
	}
	return true
}

// pace charges the rate limit for a call.
func (e *Engine) pace(records int) {
	if e.RateLimit == 0 {
		return
	}
	if now := time.Now(); now.Sub(e.nextStart) > paceSlack {
		e.nextStart = now
	}
	e.nextStart = e.nextStart.Add(time.Duration(min(float64(records)/e.RateLimit*float64(time.Second), 1<<62)))
}

// noteActivity restarts the wait for an idle event.
func (e *Engine) noteActivity() {
	if e.IdleAfter == 0 {
		return
	}
	e.lastBusy = time.Now()
	if e.idleAlarm == nil {
		e.idleAlarm = e.after(e.IdleAfter, e.checkIdle)
	}
}

func (e *Engine) checkIdle() {
	if e.running > 0 {
		e.lastBusy = time.Now()
	}
	quiet := time.Since(e.lastBusy)
	if quiet >= e.IdleAfter && !e.stopping() {
		e.report(driver.NewEvent(driver.Idle, fmt.Sprintf("no record for %v", quiet.Round(time.Millisecond)), nil))
	}
	e.idleAlarm = e.after(e.IdleAfter-quiet%e.IdleAfter, e.checkIdle)
}
