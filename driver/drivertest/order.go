package drivertest

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/hearken-go/hearken"
)

func orderCases() []testCase {
	cases := []testCase{
		{name: "a partition is handled in order", run: partitionIsInOrder, partitions: 3},
		{name: "partitions run side by side", run: partitionsRunSideBySide, partitions: 3},
		{name: "a waiting record holds only its partition", run: waitHoldsOnlyItsPartition, partitions: 2},
		{name: "keys run side by side", run: keysRunSideBySide},
	}
	for _, s := range shapes {
		cases = append(cases, vary(
			testCase{name: "I1 each record ends once, in its order/" + s.String(), partitions: 2}, orders,
			func(f *fixture, o order) { eachRecordEndsOnce(f, s, hearken.Order(o)) },
		)...)
	}
	return append(cases, vary(testCase{name: "a waiting record holds only its key"}, shapes, waitHoldsOnlyItsKey)...)
}

func partitionIsInOrder(f *fixture) {
	names := f.fill("p", 1000)
	f.finish(f.listener(f.each(succeed)))

	handled := namesOf(f.calls.all())
	f.wantNames("the calls", handled, names...)
	f.wantKeyOrder(handled)
}

// wantAtOnce checks that the listener has n calls in progress together.
func (f *fixture) wantAtOnce(o hearken.Order, n int) {
	f.Helper()
	together := f.gate()
	f.start(f.ordered(o, f.each(func(context.Context, message) error {
		together.wait()
		return nil
	})))
	f.calls.await(f, "calls at once", n)
	together.open()
	f.awaitSettled()
}

func partitionsRunSideBySide(f *fixture) {
	f.fill("p", 1)
	f.wantAtOnce(hearken.ByPartition, f.width)
}

func keysRunSideBySide(f *fixture) {
	f.publish(0, series("k", 16)...)
	f.wantAtOnce(hearken.ByKey, 16)
}

func waitHoldsOnlyItsPartition(f *fixture) {
	f.publish(0, "stuck", "behind")
	l := f.listener(f.each(failing(errBoom, "stuck")))
	l.Policy.Backoff, l.Workers = hearken.Fixed(never), 1
	f.start(l)

	f.awaitCalls("stuck", 1)
	f.publish(1, "a", "b")
	f.awaitUnsettled(2)
	wantList(f, "the calls", namesOf(f.calls.all()), "stuck", "a", "b")
}

func waitHoldsOnlyItsKey(f *fixture, s shape) {
	others := series("k", 50)
	f.publish(0, append([]string{"stuck/0", "stuck/1"}, others...)...)
	l := f.ordered(hearken.ByKey, f.handler(s, failing(errBoom, "stuck/0")))
	l.Policy.Backoff, l.Workers = hearken.Fixed(never), 1
	finished := results(l)
	m := f.start(l)

	finished.await(f, "the other keys", len(others))
	m.stop()
	f.wantNames("the calls", namesOf(f.calls.all()), append(others, "stuck/0")...)
}

// eachRecordEndsOnce mixes healthy, flaky and poison records over several keys.
func eachRecordEndsOnce(f *fixture, s shape, o hearken.Order) {
	const perPartition, keys = 120, 7
	var expected, poison []string
	failures, places := map[string]int{}, map[string]place{}
	for partition := range f.width {
		names := make([]string, perPartition)
		for i := range names {
			name := fmt.Sprintf("p%d-k%d/%04d", partition, i%keys, i)
			switch {
			case i%40 == 13:
				failures[name], poison = 3, append(poison, name)
			case i%10 == 5:
				failures[name] = 1
			}
			names[i], places[name] = name, place{partition, i}
			expected = append(expected, slices.Repeat([]string{name}, min(failures[name]+1, 3))...)
		}
		f.publish(partition, names...)
	}

	var busy sync.Map // of the lanes that are in a call
	l := f.ordered(o, f.handler(s, func(_ context.Context, m message) error {
		lane := laneOf(o, m.Value, places[m.Value])
		if _, taken := busy.LoadOrStore(lane, true); taken {
			f.Errorf("%s ran beside another record of its lane", m.Value)
		}
		defer busy.Delete(lane)
		runtime.Gosched()
		if m.Attempt <= failures[m.Value] {
			return errBoom
		}
		return nil
	}))
	l.Policy.Breaker.After = hearken.Never
	f.finish(l)

	handled := namesOf(f.calls.all())
	f.wantNames("the calls", handled, expected...)
	f.wantKeyOrder(project(handled, func(name string) string {
		return fmt.Sprintf("%s/%04d", laneOf(o, name, places[name]), places[name].index)
	}))
	f.wantDeadLetters(poison...)
}

// A place is where a record was published.
type place struct{ partition, index int }

// laneOf names the records that must stay in order with the one given.
func laneOf(o hearken.Order, name string, p place) string {
	switch o {
	case hearken.ByPartition:
		return fmt.Sprint(p.partition)
	case hearken.ByKey:
		return keyOf(name)
	default:
		return fmt.Sprint(p)
	}
}
