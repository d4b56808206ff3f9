package drivertest

import (
	"context"

	"github.com/hearken-go/hearken"
)

func decideCases() []testCase {
	return []testCase{
		{name: "Decide follows the plan with the zero Action", run: decideFollowsPlan},
		{name: "Decide retries past the plan", run: decideRetries},
		{name: "Decide dead-letters to a topic of its own", run: decideDeadLetters},
		{name: "I6 Decide recovers, and the record waits for the store", run: decideRecovers},
		{name: "Decide skips, and what it sends goes out", run: decideSkips},
		{name: "I1 Decide stops, and the record stays", run: decideStops},
		{name: "I7 Forward changes the destination and headers but not the bytes", run: forwardRedirects},
	}
}

// deciding publishes a, poison and b, and returns a listener that fails the poison.
func (f *fixture) deciding(decide func(hearken.Failure) hearken.Action) *hearken.Listener {
	f.Helper()
	f.publish(0, "a", "poison", "b")
	l := f.listener(f.each(failing(errBoom, "poison")))
	l.Policy.Decide = func(_ context.Context, failure hearken.Failure) hearken.Action { return decide(failure) }
	return l
}

func decideFollowsPlan(f *fixture) {
	var failures journal[hearken.Failure]
	f.finish(f.deciding(func(failure hearken.Failure) hearken.Action {
		failures.add(failure)
		return hearken.Action{}
	}))

	wantList(f, "Final", project(failures.all(), func(failure hearken.Failure) bool { return failure.Final }), false, false, true)
	for i, failure := range failures.all() {
		f.wantContent(failure.Record, f.record(0, "poison"))
		f.wantErr("Err", failure.Err, errBoom)
		want(f, "Attempt", failure.Attempt, i+1)
	}
	f.wantDeadLetters("poison")
}

func decideRetries(f *fixture) {
	f.finish(f.deciding(func(failure hearken.Failure) hearken.Action {
		if failure.Attempt < 5 {
			return hearken.Retry(brief)
		}
		return hearken.DeadLetter("")
	}))
	f.wantAttempts("poison", 1, 2, 3, 4, 5)
	f.wantDeadLetters("poison")
}

func decideDeadLetters(f *fixture) {
	elsewhere := f.server.Topic()
	f.finish(f.deciding(func(hearken.Failure) hearken.Action { return hearken.DeadLetter(elsewhere) }))

	f.wantAttempts("poison", 1)
	f.wantReason(f.only("the other topic", f.server.Records(elsewhere)), errBoom.Error())
	f.wantDeadLetters()
}

func decideRecovers(f *fixture) {
	storeIsUp := f.gate()
	var stored journal[string]
	m := f.start(f.deciding(func(failure hearken.Failure) hearken.Action {
		return hearken.Recover(func(context.Context) error {
			if !storeIsUp.isOpen() {
				return errBoom
			}
			stored.add(string(failure.Body))
			return nil
		})
	}))

	m.await(hearken.EventWriteFailed, 2)
	f.awaitUnsettled(2) // b is done, but a lane settles in order (I1)
	storeIsUp.open()
	f.awaitSettled()
	wantList(f, "the store", stored.all(), "poison")
	f.wantAttempts("poison", 1)
	f.wantDeadLetters()
}

func decideSkips(f *fixture) {
	audit := f.server.Topic()
	f.finish(f.deciding(func(failure hearken.Failure) hearken.Action {
		failure.Send(hearken.Outgoing{Topic: audit, Body: failure.Body})
		return hearken.Skip()
	}))

	wantList(f, "the calls", namesOf(f.calls.all()), "a", "poison", "b")
	wantList(f, "what Decide sent", bodiesOf(f.server.Records(audit)), "poison")
	f.wantDeadLetters()
}

func decideStops(f *fixture) {
	m := f.start(f.deciding(func(hearken.Failure) hearken.Action { return hearken.Stop() }))

	f.wantErr("Run", m.wait(), errBoom)
	wantList(f, "the calls", namesOf(f.calls.all()), "a", "poison")
	f.wantDeadLetters()
	wantList(f, "the calls after a restart", namesOf(f.replay()), "poison", "b")
}

func forwardRedirects(f *fixture) {
	f.publish(0, "poison")
	elsewhere, team := f.server.Topic(), hearken.Header{Key: "team", Value: []byte("billing")}
	l := f.listener(f.each(failing(errBoom, "poison")))
	l.Policy.Forward = func(_ hearken.Failure, out *hearken.Outgoing) {
		out.Topic, out.Headers = elsewhere, append(out.Headers, team)
		out.Key, out.Body = []byte("forged"), []byte("forged")
	}
	f.finish(l)

	expected := f.record(0, "poison")
	expected.Headers = []hearken.Header{team}
	deadLetter := f.only("the other topic", f.server.Records(elsewhere))
	f.wantContent(deadLetter, expected)
	f.wantReason(deadLetter, errBoom.Error())
	f.wantDeadLetters()
}
