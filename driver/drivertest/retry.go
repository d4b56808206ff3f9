package drivertest

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hearken-go/hearken"
)

func retryCases() []testCase {
	return slices.Concat(
		[]testCase{{name: "an outage opens the breaker and work resumes by itself", run: breakerRidesOutOutage}},
		vary(testCase{name: "I8 a retry runs no other record again", partitions: 3}, commitModes, retryRunsOneRecord),
		vary(testCase{name: "RetryAfter waits and charges no attempt", partitions: 3}, shapes, retryAfterIsFree),
	)
}

// publishPairs writes a and b to the first partition, c and d to the second, and e and
// f to the third.
func (f *fixture) publishPairs() {
	f.Helper()
	f.publish(0, "a", "b")
	f.publish(1, "c", "d")
	f.publish(2, "e", "f")
}

func retryRunsOneRecord(f *fixture, mode commitMode) {
	f.publishPairs()
	lastTry := f.gate()
	l := f.listener(f.each(func(_ context.Context, m message) error {
		switch {
		case m.Value != "d":
		case m.Attempt < 3:
			return errBoom
		default:
			lastTry.wait()
		}
		return nil
	}))
	l.Commit.EachRecord = bool(mode)
	f.start(l)

	f.awaitCalls("d", 3)
	f.awaitUnsettled(1)
	lastTry.open()
	f.awaitSettled()
	f.wantNames("the calls", namesOf(f.calls.all()), "a", "b", "c", "d", "d", "d", "e", "f")
	f.wantAttempts("d", 1, 2, 3)
	f.wantDeadLetters()
}

func retryAfterIsFree(f *fixture, s shape) {
	const wait = 50 * time.Millisecond
	f.publishPairs()
	var deferred atomic.Bool
	l := f.listener(f.handler(s, func(_ context.Context, m message) error {
		if m.Value == "d" && !deferred.Swap(true) {
			return hearken.RetryAfter(wait, nil)
		}
		return nil
	}))
	l.Policy.Attempts = 1
	f.finish(l)

	f.wantNames("the calls", namesOf(f.calls.all()), "a", "b", "c", "d", "d", "e", "f")
	f.wantAttempts("d", 1, 1)
	calls := f.awaitCalls("d", 2)
	if gap := calls[1].began.Sub(calls[0].began); gap < wait {
		f.Errorf("d ran again after %v, want at least %v", gap, wait)
	}
	f.wantDeadLetters()
}

func breakerRidesOutOutage(f *fixture) {
	names := series("r", 100)
	f.publish(0, names...)
	recovered := f.gate()
	var done journal[string]
	l := f.ordered(hearken.ByKey, f.each(func(_ context.Context, m message) error {
		if !recovered.isOpen() {
			return errBoom
		}
		done.add(m.Value)
		return nil
	}))
	// Every record would be dead-lettered at once, but for the breaker.
	l.Policy.Backoff = hearken.Fixed(0)
	l.Policy.Breaker.Probe = func(int) time.Duration { recovered.wait(); return brief }
	m := f.start(l)

	m.await(hearken.EventBreakerOpened, 1)
	recovered.open()
	m.await(hearken.EventBreakerClosed, 1)
	f.awaitSettled()

	deadLetters := bodiesOf(f.deadLetters())
	if len(deadLetters) >= 5 {
		f.Errorf("%d records were dead-lettered, want fewer than the five that open the breaker", len(deadLetters))
	}
	f.wantNames("the records done or dead-lettered", append(done.all(), deadLetters...), names...)
}
