package drivertest

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hearken-go/hearken"
)

func asyncCases() []testCase {
	return []testCase{
		{name: "I1 an ack covers its own record alone", run: ackCoversOneRecord},
		{name: "I1 failures in flight together are each dead-lettered/first ends first", run: func(f *fixture) { failuresEndInTurn(f, "a", "b") }},
		{name: "I1 failures in flight together are each dead-lettered/last ends first", run: func(f *fixture) { failuresEndInTurn(f, "b", "a") }},
		{name: "I8 async failures each get exactly their attempts", run: asyncFailuresAreCounted},
		{name: "I11 a forgotten ack is reported and fails", run: forgottenAckFails},
	}
}

// A flight is an async attempt that the case has yet to end.
type flight struct {
	name string
	ack  hearken.Ack
}

func ackCoversOneRecord(f *fixture) {
	f.publish(0, "a", "b", "c", "d")
	var flights journal[flight]
	l := f.ordered(hearken.Unordered, hearken.Async(hearken.String, func(_ context.Context, m message, ack hearken.Ack) {
		flights.add(flight{m.Value, ack})
	}))
	finished := results(l)
	f.start(l)
	acks := map[string]hearken.Ack{}
	for _, fl := range flights.await(f, "records in flight", 4) {
		acks[fl.name] = fl.ack
	}

	// The ack of a comes last, so that the commit which covers it has seen the others.
	for _, name := range []string{"d", "c", "a"} {
		acks[name].Done(nil)
		acks[name].Done(errBoom) // a second call does nothing
		f.awaitResult(finished, name)
	}
	f.awaitHeld(2)

	acks["b"].Done(nil)
	f.awaitSettled()
	want(f, "calls", len(flights.all()), 4)
}

func failuresEndInTurn(f *fixture, first, second string) {
	f.publish(0, "a", "b")
	turns := map[string]gate{first: f.gate(), second: f.gate()}
	l := f.ordered(hearken.Unordered, f.handler(async, func(_ context.Context, m message) error {
		turns[m.Value].wait()
		return errBoom
	}))
	finished := results(l)
	f.start(l)
	f.calls.await(f, "records in flight", 2)

	turns[first].open()
	f.awaitResult(finished, first)
	f.wantDeadLetters(first)
	if second == "a" {
		f.awaitHeld(1)
	} else {
		f.awaitHeld(0)
	}

	turns[second].open()
	f.awaitSettled()
	f.wantAttempts("a", 1, 2, 3)
	f.wantAttempts("b", 1, 2, 3)
	f.wantDeadLetters("a", "b")
}

func asyncFailuresAreCounted(f *fixture) {
	names := series("r", 10)
	f.publish(0, names...)
	l := f.ordered(hearken.Unordered, f.handler(async, failing(errBoom, names...)))
	l.Policy.Breaker.After = hearken.Never
	f.finish(l)

	for _, name := range names {
		f.wantAttempts(name, 1, 2, 3)
	}
	f.wantDeadLetters(names...)
}

func forgottenAckFails(f *fixture) {
	const workers, forgotten = 100, 3
	names := series("r", 1000)
	f.publish(0, names...)

	full := f.gate()
	var inFlight atomic.Int32 // but for the forgotten one
	l := f.ordered(hearken.Unordered, hearken.Async(hearken.String, func(_ context.Context, m message, ack hearken.Ack) {
		if m.Value == names[forgotten] {
			return
		}
		switch n := inFlight.Add(1); {
		case n > workers:
			f.Errorf("%d records are in flight, want at most %d", n, workers)
		case n == workers-1:
			full.open()
		}
		go func() {
			full.wait()
			inFlight.Add(-1)
			ack.Done(nil)
		}()
	}))
	l.Workers, l.Timeout, l.Policy.Attempts = workers, 2*time.Second, 1
	finished := results(l)
	m := f.start(l)

	report := m.await(hearken.EventAckForgotten, 1)[0]
	want(f, "the topic reported", report.Topic, f.topics[0])
	if f.has(Offsets) {
		wantList(f, "the partition and offset reported", []int64{int64(report.Partition), report.Offset}, 0, forgotten)
	}
	f.awaitSettled()
	f.wantErr("the failure", f.awaitResult(finished, names[forgotten]).Err, hearken.ErrTimeout)
	f.wantDeadLetters(names[forgotten])
	succeeded := finished.awaitWhere(f, "the successes", len(names)-1, func(r hearken.Result) bool { return r.Outcome == hearken.Succeeded })
	f.wantNames("the successes", project(succeeded, func(r hearken.Result) string { return string(r.Body) }), slices.Delete(names, forgotten, forgotten+1)...)
}
