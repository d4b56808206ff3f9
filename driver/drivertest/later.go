package drivertest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hearken-go/hearken"
)

// shortDelay is a delay that a case sits out, and long enough to tell from none.
const shortDelay = 200 * time.Millisecond

func laterCases() []testCase {
	return slices.Concat(
		[]testCase{
			{name: "I9 a short delay does not wait behind a long one", run: shortDelayOvertakes, needs: Delays},
			{name: "I9 a retry returns only to the group that failed", run: groupsShareNoRetries, needs: Delays | Groups},
			{name: "I7 null and empty bodies stay apart through a delay", run: delayKeepsNullness, needs: Delays | Tombstones},
			{name: "a retry does not wait for a later call in place", run: retryOvertakesRunningCall, needs: Delays},
			{name: "removing a delay strands no record", run: removedDelayIsStillRead, needs: Delays},
		},
		vary(testCase{name: "I9 a record returns on time and as it was", needs: Delays, partitions: 2}, shapes, returnsThroughDelays),
	)
}

func laterGroupCases() []testCase {
	return []testCase{
		{name: "I4 a waiting retry follows its partition away and back", run: retryFollowsPartition, needs: Delays | Partitions, partitions: 2},
	}
}

// delaying returns a listener that makes one call in place, and then one after each delay.
func (f *fixture) delaying(handler hearken.Handler, delays ...time.Duration) *hearken.Listener {
	l := f.listener(handler)
	l.Policy.Attempts, l.Policy.Later = 1, delays
	return l
}

// failingOnce fails each record's first attempt.
func failingOnce(_ context.Context, m message) error {
	if m.Attempt == 1 {
		return errBoom
	}
	return nil
}

// awaitOutcomes waits until n records have had the outcome.
func (f *fixture) awaitOutcomes(finished *journal[hearken.Result], outcome hearken.Outcome, n int) []hearken.Result {
	f.Helper()
	return finished.awaitWhere(f, "records "+string(outcome), n, func(r hearken.Result) bool { return r.Outcome == outcome })
}

func (f *fixture) wantNotEarly(before, after call, delay time.Duration) {
	f.Helper()
	if gap := after.began.Sub(before.began); gap < delay {
		f.Errorf("attempt %d of %s came after %v, want at least %v", after.Attempt, after.Value, gap, delay)
	}
}

func returnsThroughDelays(f *fixture, s shape) {
	poison := f.record(1, "poison")
	poison.Headers = []hearken.Header{{Key: "trace", Value: []byte{0, 0xff}}}
	if f.has(TextHeaders) {
		poison.Headers[0].Value = []byte("\x00ÿ")
	}
	f.send(f.record(1, "a"), poison, f.record(1, "b"))
	delays := []time.Duration{shortDelay, shortDelay, 2 * shortDelay}
	l := f.delaying(f.handler(s, failing(errBoom, "poison")), delays...)
	l.Policy.Attempts = 2
	finished := results(l)
	f.start(l)
	f.awaitOutcomes(finished, hearken.DeadLettered, 1)
	f.awaitSettled()

	f.wantAttempts("poison", 1, 2, 3, 4, 5)
	f.wantAttempts("a", 1)
	f.wantAttempts("b", 1)
	calls := f.awaitCalls("poison", 5)
	identity := func(c call) string {
		if !f.has(Offsets) {
			c.Offset = 0
		}
		return fmt.Sprint(c.Topic, c.Partition, c.Offset, c.Time.UnixMilli(), c.Headers)
	}
	for i, delay := range delays {
		before, after := calls[i+1], calls[i+2]
		f.wantNotEarly(before, after, delay)
		f.wantContent(after.Record, poison)
		want(f, "the record that returns", identity(after), identity(calls[0]))
	}
	// By now every retry topic is being read, so only a busy machine can add to the delay.
	if late := calls[4].began.Sub(calls[3].began) - delays[2]; late > 3*time.Second {
		f.Errorf("the last retry was %v late", late)
	}

	deadLetter := f.only("the dead letters", f.deadLetters())
	f.wantContent(deadLetter, poison)
	explained := f.server.Explain(deadLetter)
	want(f, "the dead letter's origin", explained.Topic, calls[0].Topic)
	if f.has(Offsets) {
		want(f, "the dead letter's offset", explained.Offset, calls[0].Offset)
	}
}

func shortDelayOvertakes(f *fixture) {
	l := f.delaying(f.each(func(ctx context.Context, m message) error {
		if m.Value == "slow" {
			return errBoom
		}
		return failingOnce(ctx, m)
	}), shortDelay, never)
	finished := results(l)
	f.publish(0, "slow")
	m := f.start(l)
	f.awaitOutcomes(finished, hearken.Delayed, 2)

	f.publish(0, "quick")
	f.awaitOutcomes(finished, hearken.Succeeded, 1)
	f.wantPrompt("the stop", m.stop)
	f.wantAttempts("slow", 1, 2)
	f.wantAttempts("quick", 1, 2)
}

func groupsShareNoRetries(f *fixture) {
	f.publish(0, "ours", "theirs")
	var theirCalls journal[string]
	ours := f.delaying(f.each(failing(errBoom, "ours")), shortDelay)
	theirs := f.delaying(shaped(each, hearken.String, func(ctx context.Context, m message) error {
		theirCalls.add(m.Value)
		return failing(errBoom, "theirs")(ctx, m)
	}), shortDelay)
	theirs.Name += "-other"

	// In turn, so that the second would find the first's retry ahead of its own.
	for _, l := range []*hearken.Listener{ours, theirs} {
		finished := results(l)
		f.start(l)
		f.awaitOutcomes(finished, hearken.DeadLettered, 1)
	}
	f.wantNames("our calls", namesOf(f.calls.all()), "ours", "ours", "theirs")
	f.wantNames("their calls", theirCalls.all(), "ours", "theirs", "theirs")
}

func delayKeepsNullness(f *fixture) {
	null, empty := f.record(0, "null"), f.record(0, "empty")
	null.Body, empty.Body = nil, []byte{}
	f.send(null, empty)
	l := f.delaying(hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error { return errBoom }), brief)
	finished := results(l)
	f.start(l)
	for _, result := range f.awaitOutcomes(finished, hearken.DeadLettered, 2) {
		want(f, "attempts", result.Attempts, 2)
	}
	f.awaitSettled()

	deadLetters := f.deadLetters()
	if len(deadLetters) != 2 {
		f.Fatalf("got %d dead letters, want 2", len(deadLetters))
	}
	f.wantContent(deadLetters[0], null)
	f.wantContent(deadLetters[1], empty)
}

func retryOvertakesRunningCall(f *fixture) {
	retried := f.gate()
	f.publish(0, "poison", "patient")
	l := f.delaying(f.handler(async, func(_ context.Context, m message) error {
		if m.Value == "patient" {
			retried.wait()
			return nil
		}
		if m.Attempt == 2 {
			retried.open()
		}
		return errBoom
	}), brief, brief, brief, brief)
	if !f.has(RetryLanes) {
		l.Order = hearken.Unordered // or the retry would share the running call's lane
	}
	finished := results(l)
	f.start(l)
	f.awaitOutcomes(finished, hearken.DeadLettered, 1)
	f.awaitSettled()

	f.wantAttempts("poison", 1, 2, 3, 4, 5)
	f.wantAttempts("patient", 1)
	f.wantDeadLetters("poison")
}

func removedDelayIsStillRead(f *fixture) {
	f.publish(0, "a")
	removed := f.gate()
	first := f.start(f.delaying(f.each(func(ctx context.Context, m message) error {
		if m.Attempt == 1 {
			return errBoom
		}
		return until(removed)(ctx, m)
	}), shortDelay))
	f.awaitSettled()
	first.stop()

	removed.open()
	l := f.listener(f.each(succeed))
	finished := results(l)
	f.start(l)
	want(f, "attempts", f.awaitOutcomes(finished, hearken.Succeeded, 1)[0].Attempts, 2)
	calls := f.callsOf("a")
	f.wantNotEarly(calls[0], calls[1], shortDelay)
}

func retryFollowsPartition(f *fixture) {
	const delay = time.Second
	names := f.fill("before", 1)
	l := f.delaying(f.each(failingOnce), delay)
	finished := results(l)
	f.start(l)
	f.awaitSettled()

	visitor := f.start(l)
	visitor.await(hearken.EventAssigned, 1)
	visitor.stop()
	names = append(names, f.fill("after", 1)...)

	for _, name := range names {
		finished.awaitWhere(f, "the success of "+name, 1, func(r hearken.Result) bool {
			return r.Outcome == hearken.Succeeded && string(r.Body) == name
		})
		calls := f.callsOf(name)
		f.wantNotEarly(calls[0], calls[1], delay)
		f.wantAttempts(name, 1, 2)
	}
}
