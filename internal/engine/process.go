package engine

import (
	"sync/atomic"
	"time"
)

// A Process is what the listeners that die together share. A suspect on trial runs
// alone in the whole process, or another listener's killer would frame it.
//
// Engines poll it rather than wake each other: it is rarely contended, and they may
// live on different clocks in tests.
type Process struct {
	busy     atomic.Int32 // engines that have a call running
	isolator atomic.Pointer[Engine]
}

// ThisProcess is the real one.
var ThisProcess Process

const processPoll = 10 * time.Millisecond

// enterProcess counts the engine as busy, and reports whether it may start a call.
func (e *Engine) enterProcess() bool {
	if !e.countedBusy {
		e.countedBusy = true
		e.Process.busy.Add(1) // before the look, so that one of two engines sees the other
	}
	if e.yieldsProcess() {
		e.pollProcess()
		return false
	}
	return true
}

// leaveProcess stops counting the engine as busy.
func (e *Engine) leaveProcess() {
	if e.countedBusy {
		e.countedBusy = false
		e.Process.busy.Add(-1)
	}
}

func (e *Engine) yieldsProcess() bool {
	isolator := e.Process.isolator.Load()
	return isolator != nil && isolator != e
}

// holdProcess keeps other engines from starting calls, and reports whether they have none left.
func (e *Engine) holdProcess() bool {
	e.Process.isolator.CompareAndSwap(nil, e)
	if e.yieldsProcess() || e.Process.busy.Load() > 1 {
		e.pollProcess()
		return false
	}
	return true
}

// releaseProcess lets the other engines go on, once no note names a suspect on trial.
func (e *Engine) releaseProcess() {
	if e.Process.isolator.Load() != e || e.trying || !e.committed(e.trialRound) {
		return
	}
	if next := e.nextSuspect(); next == nil || !e.onTrial(next) {
		e.Process.isolator.Store(nil)
	}
}

func (e *Engine) pollProcess() {
	if e.processAlarm == nil {
		e.processAlarm = e.after(processPoll, func() { e.processAlarm, e.mayHaveWork = nil, true })
	}
}
