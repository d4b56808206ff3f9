// Package drivertest is the conformance suite that every driver passes.
//
// It runs real listeners and publishers on the driver, and judges them by what
// handlers see and what the broker holds afterwards. A driver's test describes
// its broker in a [Harness] and calls [Run].
//
// A case is named after a behaviour, with the number of the invariant that it
// guards, if any. The suite runs in real time, but never sleeps.
//
// Like package driver, this package is unstable.
package drivertest

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

// casesAtOnce does not follow -parallel, because a case mostly waits for the broker.
const casesAtOnce = 8

// A testCase is one behaviour.
type testCase struct {
	name  string
	run   func(*fixture)
	needs Capability

	partitions int // zero means 1
	breakable  bool
}

// Run runs every case that the broker is capable of, and then checks that no goroutine
// is left (I14). For that check, no other test may be running: do not call t.Parallel.
func Run(t *testing.T, h Harness) {
	run(t, h, slices.Concat(
		deliveryCases(), publisherCases(), retryCases(), deadLetterCases(), decideCases(), writeCases(),
		orderCases(), batchCases(), asyncCases(), commitCases(), stopCases(), bufferCases(), groupCases(),
		laterCases(), laterGroupCases(), replyCases(), transactCases(), exactlyOnceCases(), exactlyOnceGroupCases(),
		controlCases(), controlGroupCases(),
	))
}

// RunRebalances runs the part of [Run] in which members join and leave. It is for a
// broker with more than one way to share out its partitions.
func RunRebalances(t *testing.T, h Harness) {
	run(t, h, slices.Concat(groupCases(), laterGroupCases(), exactlyOnceGroupCases(), controlGroupCases()))
}

func run(t *testing.T, h Harness, cases []testCase) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())

	var running sync.WaitGroup
	turns := make(chan struct{}, casesAtOnce)
	for _, c := range cases {
		if !h.Has.includes(c.needs) {
			continue
		}
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(c.name, func(t *testing.T) { c.run(newFixture(t, h, c)) })
		})
	}
	running.Wait()
}

// vary returns a copy of the case for each variant, named after it.
func vary[V fmt.Stringer](c testCase, variants []V, run func(*fixture, V)) []testCase {
	cases := make([]testCase, len(variants))
	for i, v := range variants {
		cases[i] = c
		cases[i].name += "/" + v.String()
		cases[i].run = func(f *fixture) { run(f, v) }
	}
	return cases
}
