package drivertest

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hearken-go/hearken"
)

func deadLetterCases() []testCase {
	return []testCase{
		{name: "I8 a record that keeps failing is dead-lettered with its origin", run: retriedThenDeadLettered, partitions: 2},
		{name: "I7 a dead letter has the original bytes", run: deadLetterHasOriginalBytes},
		{name: "I7 a huge error text is cut to fit", run: hugeErrorIsCut},
		{name: "a permanent error is not retried", run: permanentIsNotRetried},
		{name: "an undecodable record never reaches the handler", run: undecodableSkipsHandler},
		{name: "a panic is a failure like any other", run: panicIsFailure},
		{name: "I6 a timeout is dead-lettered with its cause", run: timeoutIsDeadLettered},
		{name: "dead letters go to the topic that the policy names", run: policyNamesDeadLetter, partitions: 2},
		{name: "with no dead letter, giving up stops the listener", run: noDeadLetterStops},
	}
}

func retriedThenDeadLettered(f *fixture) {
	f.publish(1, "a", "poison", "b")
	l := f.listener(f.each(failing(errBoom, "poison")))
	finished := results(l)
	f.finish(l)

	wantList(f, "the calls", namesOf(f.calls.all()), "a", "poison", "poison", "poison", "b")
	f.wantAttempts("poison", 1, 2, 3)
	source := f.record(1, "").Topic
	result := f.awaitResult(finished, "poison")
	want(f, "the outcome", result.Outcome, hearken.DeadLettered)
	want(f, "the result's attempts", result.Attempts, 3)
	want(f, "the destination", result.Destination, f.server.DeadLetterTopic(source))

	deadLetter := f.only("the dead letters", f.deadLetters())
	f.wantReason(deadLetter, errBoom.Error())
	origin := f.server.Explain(deadLetter)
	want(f, "the original topic", origin.Topic, source)
	if f.has(Partitions) {
		want(f, "the original partition", origin.Partition, 1)
		want(f, "the dead letter's partition", deadLetter.Partition, 1)
	}
	if f.has(Offsets) {
		want(f, "the original offset", origin.Offset, 1)
	}
	if f.has(Groups) {
		want(f, "the group", origin.Group, f.group)
	}
}

// awaitResult returns how the named record ended.
func (f *fixture) awaitResult(finished *journal[hearken.Result], name string) hearken.Result {
	f.Helper()
	return finished.awaitWhere(f, "the result of "+name, 1, func(r hearken.Result) bool { return string(r.Body) == name })[0]
}

func deadLetterHasOriginalBytes(f *fixture) {
	published := f.awkwardRecords(0)
	f.send(published...)
	f.finish(f.listener(keeping(new(journal[hearken.Record]), errBoom)))

	deadLetters := f.deadLetters()
	if len(deadLetters) != len(published) {
		f.Fatalf("got %d dead letters, want %d", len(deadLetters), len(published))
	}
	for i, got := range deadLetters {
		f.wantContent(got, published[i])
	}
}

func hugeErrorIsCut(f *fixture) {
	f.publish(0, "a")
	// A broker that takes larger records has a far lower limit on their headers.
	const longest = 2 << 20
	huge := errors.New("it begins so \xff" + strings.Repeat("é", min(f.harness.MaxRecordBytes, longest)))
	f.finish(f.listener(f.each(failing(hearken.Permanent(huge), "a"))))

	deadLetter := f.only("the dead letters", f.deadLetters())
	f.wantContent(deadLetter, f.record(0, "a"))
	f.wantReason(deadLetter, "it begins so")
}

func permanentIsNotRetried(f *fixture) {
	f.publish(0, "poison", "a")
	f.finish(f.listener(f.each(failing(hearken.Permanent(errBoom), "poison"))))
	wantList(f, "the calls", namesOf(f.calls.all()), "poison", "a")
	f.wantDeadLetters("poison")
}

func undecodableSkipsHandler(f *fixture) {
	f.publish(0, `"a"`, "{not JSON", "null", `"b"`)
	l := f.listener(hearken.Each(hearken.JSON, f.noting(succeed)))
	finished := results(l)
	f.finish(l)

	wantList(f, "the calls", namesOf(f.calls.all()), "a", "b")
	f.wantDeadLetters("{not JSON", "null")
	result := f.awaitResult(finished, "{not JSON")
	f.wantErr("the failure", result.Err, hearken.ErrDecode)
	want(f, "the attempts", result.Attempts, 1)
}

func panicIsFailure(f *fixture) {
	f.publish(0, "poison", "a")
	l := f.listener(f.each(func(_ context.Context, m message) error {
		if m.Value == "poison" {
			panic("out of cheese")
		}
		return nil
	}))
	finished := results(l)
	f.finish(l)

	wantList(f, "the calls", namesOf(f.calls.all()), "poison", "poison", "poison", "a")
	f.wantReason(f.only("the dead letters", f.deadLetters()), "out of cheese")
	err := f.awaitResult(finished, "poison").Err
	if _, ok := errors.AsType[*hearken.PanicError](err); !ok {
		f.Errorf("the failure is %v, want a PanicError", err)
	}
}

func timeoutIsDeadLettered(f *fixture) {
	f.publish(0, "slow", "a")
	l := f.listener(f.each(func(ctx context.Context, m message) error {
		if m.Value == "slow" {
			<-ctx.Done()
			return ctx.Err()
		}
		return nil
	}))
	l.Timeout, l.Policy.Attempts = 100*time.Millisecond, 1
	finished := results(l)
	f.finish(l)

	wantList(f, "the calls", namesOf(f.calls.all()), "slow", "a")
	f.wantErr("the failure", f.awaitResult(finished, "slow").Err, hearken.ErrTimeout)
	f.wantReason(f.only("the dead letters", f.deadLetters()), hearken.ErrTimeout.Error())
}

func policyNamesDeadLetter(f *fixture) {
	f.publish(0, "a")
	f.publish(1, "b")
	l := f.listener(f.each(failing(errBoom, "a", "b")))
	l.Policy.DeadLetter = f.server.Topic()
	f.finish(l)
	f.wantNames("the dead letters", bodiesOf(f.server.Records(l.Policy.DeadLetter)), "a", "b")
}

func noDeadLetterStops(f *fixture) {
	f.publish(0, "a", "poison", "b")
	l := f.listener(f.each(failing(errBoom, "poison")))
	l.Policy.DeadLetter = hearken.NoDeadLetter

	f.wantErr("Run", f.start(l).wait(), errBoom)
	wantList(f, "the calls", namesOf(f.calls.all()), "a", "poison", "poison", "poison")
	wantList(f, "the calls after a restart", namesOf(f.replay()), "poison", "b")
}
