package drivertest

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hearken-go/hearken"
)

func batchCases() []testCase {
	return []testCase{
		{name: "a batch restarts at the record that failed", run: batchRestartsAtFailure, breakable: true},
		{name: "I1 a batch settles only what its handler claims", run: batchSettlesOnlyClaims},
		{name: "I8 a batch of one uses its attempts and is dead-lettered", run: batchOfOneIsDeadLettered},
		{name: "a failing batch is halved until the guilty record stands alone", run: batchIsBisected},
		{name: "a stop flushes the partial batch", run: stopFlushesPartialBatch},
	}
}

// batches returns a handler whose batches hold n records if that many are at hand, and
// a journal of those batches.
func batches(n int, handle func(context.Context, []message) error) (hearken.Handler, *journal[string]) {
	seen := new(journal[string])
	limits := hearken.BatchLimits{Size: n, Wait: 500 * time.Millisecond}
	return hearken.Batch(hearken.String, limits, func(ctx context.Context, ms []message) error {
		seen.add(strings.Join(project(ms, func(m message) string { return m.Value }), " "))
		return handle(ctx, ms)
	}), seen
}

// A failed write of the dead letter runs no batch again.
func batchRestartsAtFailure(f *fixture) {
	handler, seen := batches(6, func(ctx context.Context, ms []message) error {
		return inTurn(ctx, ms, failing(errBoom, "poison"))
	})
	l := f.listener(handler)
	l.Policy.Attempts = 2
	_, heal := f.startWithBrokenDeadLetters(l, "a", "b", "poison", "d", "e", "f")
	heal()
	f.awaitSettled()

	wantList(f, "the batches", seen.all(), "a b poison d e f", "poison d e f", "d e f")
	f.wantDeadLetters("poison")
}

func batchSettlesOnlyClaims(f *fixture) {
	f.publish(0, "0", "1", "unfinished", "3", "4", "5", "6", "poison", "8", "9")
	verdicts := map[string]error{"unfinished": hearken.RetryAfter(never, nil), "poison": hearken.Permanent(errBoom)}
	handler, _ := batches(10, func(_ context.Context, ms []message) error {
		return hearken.FailedEach(project(ms, func(m message) error { return verdicts[m.Value] }))
	})
	l := f.ordered(hearken.Unordered, handler)
	finished := results(l)
	m := f.start(l)

	finished.await(f, "the other records", 9)
	m.stop()
	f.awaitHeld(7)
	f.wantDeadLetters("poison")
	if replayed := namesOf(f.replay()); !slices.Contains(replayed, "unfinished") {
		f.Errorf("a restart handled %q, want the unfinished record among them", replayed)
	}
}

func batchOfOneIsDeadLettered(f *fixture) {
	f.publish(0, "poison")
	var attempts journal[int]
	l := f.listener(hearken.Batch(hearken.String, hearken.BatchLimits{}, func(_ context.Context, ms []message) error {
		attempts.add(ms[0].Attempt)
		return errBoom
	}))
	l.Policy.Attempts = 4
	f.finish(l)

	wantList(f, "the attempts", attempts.all(), 1, 2, 3, 4)
	f.wantDeadLetters("poison")
}

func batchIsBisected(f *fixture) {
	const size, halvings, attempts = 16, 4, 3
	names := series("r", size)
	guilty := names[11]
	f.publish(0, names...)
	var done journal[string]
	handler, seen := batches(size, func(_ context.Context, ms []message) error {
		if slices.ContainsFunc(ms, func(m message) bool { return m.Value == guilty }) {
			return errBoom
		}
		for _, m := range ms {
			done.add(m.Value)
		}
		return nil
	})
	f.finish(f.listener(handler))

	whole := strings.Join(names, " ")
	wantList(f, "the first batches", seen.await(f, "the batches", attempts), whole, whole, whole)
	if calls := len(seen.all()) - attempts; calls > 2*halvings {
		f.Errorf("the search took %d calls, want at most %d", calls, 2*halvings)
	}
	wantList(f, "the records done", done.all(), slices.Delete(names, 11, 12)...)
	f.wantDeadLetters(guilty)
}

func stopFlushesPartialBatch(f *fixture) {
	f.publish(0, "a", "b", "c")
	var fetched, handled journal[string]
	l := f.ordered(hearken.ByKey, hearken.Batch(hearken.String, hearken.BatchLimits{Size: 2, Wait: never}, func(_ context.Context, ms []message) error {
		for _, m := range ms {
			handled.add(m.Value)
		}
		return nil
	}))
	l.Key = func(r hearken.Record) []byte {
		fetched.add(string(r.Body))
		return r.Body
	}
	m := f.start(l)

	fetched.await(f, "the records", 3)
	f.awaitUnsettled(1)
	f.wantPrompt("the stop", m.stop)
	f.wantNames("the records handled", handled.all(), "a", "b", "c")
	f.awaitSettled()
}
