package drivertest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hearken-go/hearken"
)

func groupCases() []testCase {
	return []testCase{
		{name: "two members share the work and hand it over with no loss", run: membersShareAndHandOver, partitions: 4},
		{name: "I8 a join between attempts adds none and loses none", run: joinKeepsAttempts, needs: Partitions | Checkpoints, partitions: 2},
		{name: "I5 a long wait does not keep a new member out", run: waitDoesNotBlockJoin, needs: Partitions, partitions: 2},
		{name: "I3 a stale owner commits nothing", run: staleOwnerCommitsNothing, needs: Partitions | Offsets, partitions: 2},
		{name: "I3 an ack from an earlier assignment settles nothing", run: staleAckSettlesNothing, needs: Partitions, partitions: 4},
		{name: "I4 a pause for back-pressure ends with its assignment", run: pauseEndsWithAssignment, needs: Partitions, partitions: 4},
		{name: "I12 a stuck partition makes room for one that is gained", run: stuckPartitionMakesRoom, needs: Partitions, partitions: 2},
		{name: "I12 the last member takes on every backlog", run: survivorTakesEveryBacklog, partitions: 12},
	}
}

func membersShareAndHandOver(f *fixture) {
	firstHandler, first := f.succeeding(succeed)
	secondHandler, second := f.succeeding(succeed)
	var names []string
	// Records keep coming, so that each change finds some in flight.
	feedUntil := func(what string, done *journal[string]) {
		before := len(done.all())
		fed := poll(func() bool {
			names = append(names, f.fill(fmt.Sprint("from", len(names), "-"), 5)...)
			return len(done.all()) > before
		})
		if !fed {
			f.Fatalf("gave up waiting for %s", what)
		}
	}

	leaver := f.start(f.listener(firstHandler))
	feedUntil("the first member to work", first)
	f.start(f.listener(secondHandler))
	feedUntil("the second member to get a share", second)
	feedUntil("the first member to keep a share", first)
	leaver.cancel()
	feedUntil("the second member to work on", second)
	leaver.stop()
	names = append(names, f.fill("last", 5)...)
	f.awaitSettled()

	handled := namesOf(f.calls.all())
	f.wantNames("the calls", handled, names...)
	if f.has(Partitions) {
		f.wantKeyOrder(handled)
	}
}

// One record stays with its member, and the other moves.
func joinKeepsAttempts(f *fixture) {
	names := f.fill("poison", 1)
	joined := f.gate()
	var charged journal[call]
	l := f.listener(f.each(func(ctx context.Context, m message) error {
		if err := until(joined)(ctx, m); err != nil && m.Attempt > 2 {
			return err
		}
		charged.add(call{message: m})
		return errBoom
	}))
	l.Policy.Attempts = 4
	first := f.start(l)
	charged.await(f, "two attempts at each record", 4)

	f.start(l).await(hearken.EventAssigned, 1)
	joined.open()
	f.awaitSettled()
	for _, name := range names {
		wantList(f, "the attempts of "+name, attemptsOf(charged.where(named(name))), 1, 2, 3, 4)
	}
	f.wantDeadLetters(names...)
	first.wantNo(hearken.EventLost)
}

func waitDoesNotBlockJoin(f *fixture) {
	names := f.fill("p", 1)
	first := f.start(f.listener(f.each(failing(hearken.RetryAfter(never, nil), names...))))
	f.calls.await(f, "both records to be put off", 2)

	handler, done := f.succeeding(succeed)
	f.start(f.listener(handler))
	done.await(f, "the new member to handle a record that was put off", 1)
	f.awaitUnsettled(1)
	first.wantNo(hearken.EventLost)
}

func staleOwnerCommitsNothing(f *fixture) {
	const backlog, stuckAt = 100, 10
	f.fill("p", backlog)
	awake := f.gate()
	l := f.listener(f.each(func(_ context.Context, m message) error {
		if m.Offset == stuckAt {
			awake.wait()
		}
		return nil
	}))
	l.Grace = shortGrace
	stale := f.start(l)
	f.awaitUnsettled(2 * (backlog - stuckAt))

	heir := f.start(f.listener(f.each(succeed)))
	f.awaitUnsettled(backlog - stuckAt)
	awake.open()
	f.awaitSettled()
	stale.stop()

	// The heir is still there: its last commit would mend a stale one.
	want(f, "records unsettled once the stale owner has gone", f.unsettled(), 0)
	heir.stop()
	wantList(f, "the calls after a restart", namesOf(f.replay()))
}

// A record's first delivery succeeds late, and a second one fails. So a record that
// is delivered twice must end as a dead letter.
func staleAckSettlesNothing(f *fixture) {
	old := f.fill("old", 5)
	staleAcksSent := f.gate()
	var first, again journal[flight]
	l := f.ordered(hearken.Unordered, hearken.Async(hearken.String, func(_ context.Context, m message, ack hearken.Ack) {
		switch {
		case !strings.HasPrefix(m.Value, "old"):
			ack.Done(nil)
		case len(first.all()) < len(old):
			first.add(flight{m.Value, ack})
		default:
			again.add(flight{m.Value, ack})
			go func() {
				staleAcksSent.wait()
				ack.Done(hearken.Permanent(errBoom))
			}()
		}
	}))
	if f.has(SharedPartitions) { // a lane for each record is no order either, and partitions move
		l.Order, l.Key = hearken.ByKey, func(r hearken.Record) []byte { return r.Body }
	}
	l.Grace = shortGrace
	f.start(l)
	flights := first.await(f, "records in flight", len(old))

	f.start(l)
	again.await(f, "the records that moved", len(old)/2)
	for _, fl := range slices.Backward(flights) {
		fl.ack.Done(nil)
	}
	staleAcksSent.open()
	f.fill("new", 5)
	f.awaitSettled()
	f.wantDeadLetters(project(again.all(), func(fl flight) string { return fl.name })...)
}

func pauseEndsWithAssignment(f *fixture) {
	unstuck := f.gate()
	l, done, names := f.startStuck(unstuck)

	visitor := f.start(l)
	visitor.await(hearken.EventAssigned, f.width/2)
	visitor.stop()
	unstuck.open()
	names = append(names, f.fill("new", 10)...)
	f.awaitSettled()

	f.wantNames("the records done", done.all(), names...)
	f.wantKeyOrder(done.all())
}

// The stuck partition fills the whole buffer while it is the only one. Half of that must
// then be dropped, and fetched again after a rewind.
func stuckPartitionMakesRoom(f *fixture) {
	backlog, healthy := series("stuck/", 100), series("healthy/", 100)
	unstuck := f.gate()
	handler, done := f.succeeding(func(ctx context.Context, m message) error {
		if keyOf(m.Value) == "stuck" {
			return until(unstuck)(ctx, m)
		}
		return nil
	})
	l := f.listener(handler)
	l.Buffer = tinyBuffer
	f.start(l).await(hearken.EventAssigned, f.width)
	visitor := f.start(l)
	lent := int(visitor.await(hearken.EventAssigned, 1)[0].Partition)

	f.publish(1-lent, backlog...)
	f.awaitCalls(backlog[0], 3)
	visitor.stop()
	f.publish(lent, healthy...)
	f.awaitUnsettled(len(backlog))

	unstuck.open()
	f.awaitSettled()
	wantList(f, "the records done", done.all(), slices.Concat(healthy, backlog)...)
}

func survivorTakesEveryBacklog(f *fixture) {
	names := f.fill("p", 50)
	unstuck := f.gate()
	handler, done := f.succeeding(until(unstuck))
	l := f.listener(handler)
	l.Buffer = tinyBuffer
	members := []*member{f.start(l), f.start(l), f.start(l)}
	for _, m := range members {
		m.await(hearken.EventAssigned, 1)
	}
	f.calls.await(f, "a call", 1)

	for _, m := range members[1:] {
		m.stop()
	}
	unstuck.open()
	f.awaitSettled()
	f.wantNames("the records done", done.all(), names...)
}
