package drivertest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hearken-go/hearken"
)

// tinyBuffer is far below the backlog of any case that uses it.
var tinyBuffer = hearken.Buffer{Records: 24}

func bufferCases() []testCase {
	return slices.Concat(
		[]testCase{
			{name: "I12 stuck partitions do not starve the others", run: stuckPartitionsStarveNobody, partitions: 4},
			{name: "I12 waiting records stay within Buffer", run: waitingRecordsAreBounded, partitions: 2},
			{name: "I12 a record larger than Buffer is still handled", run: recordLargerThanBuffer},
		},
		vary(testCase{name: "I12 a tiny Buffer loses and repeats nothing", partitions: 3}, orders, tinyBufferLosesNothing),
	)
}

// succeeding returns a handler that does the work, and a journal of the records that succeed.
func (f *fixture) succeeding(do work) (hearken.Handler, *journal[string]) {
	done := new(journal[string])
	return f.each(func(ctx context.Context, m message) error {
		err := do(ctx, m)
		if err == nil {
			done.add(m.Value)
		}
		return err
	}), done
}

func tinyBufferLosesNothing(f *fixture, o order) {
	names := f.fill("a", 100)
	l := f.ordered(hearken.Order(o), f.each(succeed))
	l.Buffer = tinyBuffer
	f.start(l)
	for _, prefix := range []string{"b", "c", "d"} {
		names = append(names, f.fill(prefix, 100)...)
	}
	f.awaitSettled()

	handled := namesOf(f.calls.all())
	f.wantNames("the calls", handled, names...)
	if l.Order != hearken.Unordered {
		f.wantKeyOrder(handled)
	}
}

// startStuck starts a listener whose partitions but the last have a backlog that it
// cannot handle until the gate opens. It returns once the last has done some work all
// the same, which takes pausing the others.
func (f *fixture) startStuck(unstuck gate) (l *hearken.Listener, done *journal[string], names []string) {
	f.Helper()
	healthy := f.width - 1
	for partition := range healthy {
		backlog := series(fmt.Sprint("stuck", partition, "/"), 100)
		f.publish(partition, backlog...)
		names = append(names, backlog...)
	}
	handler, done := f.succeeding(func(ctx context.Context, m message) error {
		if strings.HasPrefix(m.Value, "stuck") {
			return until(unstuck)(ctx, m)
		}
		return nil
	})
	l = f.listener(handler)
	l.Buffer = tinyBuffer
	f.start(l)

	for partition := range healthy {
		f.awaitCalls(names[100*partition], 1)
	}
	stuck := len(names)
	names = append(names, series("healthy/", 100)...)
	f.publish(healthy, names[stuck:]...)
	f.awaitUnsettled(stuck)
	return l, done, names
}

func stuckPartitionsStarveNobody(f *fixture) {
	unstuck := f.gate()
	_, done, names := f.startStuck(unstuck)
	unstuck.open()
	f.awaitSettled()

	f.wantNames("the records done", done.all(), names...)
	f.wantKeyOrder(done.all())
}

func waitingRecordsAreBounded(f *fixture) {
	names := f.fill("p", 200)
	unstuck := f.gate()
	handler, done := f.succeeding(until(unstuck))
	l := f.ordered(hearken.Unordered, handler)
	l.Buffer = tinyBuffer
	f.start(l)

	// With no order, every record that is taken on runs at once, and again and again.
	held := distinct(namesOf(f.calls.await(f, "calls", 5*tinyBuffer.Records)))
	if len(held) > tinyBuffer.Records {
		f.Errorf("%d records are waiting, want at most %d", len(held), tinyBuffer.Records)
	}
	unstuck.open()
	f.awaitSettled()
	f.wantNames("the records done", done.all(), names...)
}

func recordLargerThanBuffer(f *fixture) {
	const limit = 4 << 10
	f.publish(0, "a", "large/"+strings.Repeat("x", 16*limit), "b")
	l := f.listener(f.each(succeed))
	l.Buffer.Bytes = limit
	f.finish(l)
	wantList(f, "the calls", project(namesOf(f.calls.all()), keyOf), "a", "large", "b")
}
