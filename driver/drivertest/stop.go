package drivertest

import (
	"context"
	"slices"

	"github.com/hearken-go/hearken"
)

func stopCases() []testCase {
	return slices.Concat(
		[]testCase{
			{name: "I14 a stop is prompt at any moment", run: stopAtAnyMoment, partitions: 2},
			{name: "I14 a call cut short by Grace is charged nothing", run: graceChargesNothing},
			{name: "I14 a handler that ignores its context is abandoned", run: deafHandlerIsAbandoned},
		},
		vary(testCase{name: "I14 a stop drains and commits, and a restart replays nothing"}, shapes, stopDrainsAndCommits),
		vary(testCase{name: "I5 a stop interrupts a back-off and leaves the record"}, shapes, stopInterruptsBackoff),
	)
}

// Each run must also leave the group, or the next would wait for it to be evicted.
func stopAtAnyMoment(f *fixture) {
	l := f.listener(f.each(func(_ context.Context, m message) error {
		if m.Value == "panic" {
			panic(errBoom)
		}
		return nil
	}))
	l.Policy.Backoff = hearken.Fixed(never)
	stopOnce := func(moment string, reached func(*member)) {
		m := f.start(l)
		reached(m)
		f.wantPrompt("a stop "+moment, m.stop)
	}

	stopOnce("while connecting", func(*member) {})
	stopOnce("when idle", func(m *member) { m.await(hearken.EventAssigned, f.width) })
	names := f.fill("p", 500)
	stopOnce("amid records", func(*member) { f.calls.await(f, "a call", 1) })
	f.publish(0, "panic")
	stopOnce("after a panic", func(*member) { f.awaitCalls("panic", 1) })

	f.finish(f.listener(f.each(succeed)))
	f.wantNames("the calls", namesOf(f.calls.all()), append(names, "panic", "panic")...)
}

func graceChargesNothing(f *fixture) {
	f.publish(0, "slow")
	l := f.listener(f.each(func(ctx context.Context, _ message) error {
		<-ctx.Done()
		return errBoom
	}))
	l.Grace, l.Policy.Attempts = shortGrace, 1
	m := f.start(l)

	f.awaitCalls("slow", 1)
	f.wantPrompt("the stop", m.stop)
	f.wantDeadLetters()
	wantList(f, "the attempts after a restart", attemptsOf(f.replay()), 1)
}

func deafHandlerIsAbandoned(f *fixture) {
	f.publish(0, "a", "deaf")
	deaf := f.gate()
	l := f.listener(f.each(func(_ context.Context, m message) error {
		if m.Value == "deaf" {
			deaf.wait()
		}
		return nil
	}))
	l.Grace = shortGrace
	m := f.start(l)

	f.awaitCalls("deaf", 1)
	m.cancel()
	f.wantPrompt("the stop", func() { f.wantErr("Run", m.wait(), hearken.ErrAbandoned) })
	deaf.open()
	wantList(f, "the calls after a restart", namesOf(f.replay()), "deaf")
}

func stopDrainsAndCommits(f *fixture, s shape) {
	outputs := f.server.Topic()
	f.publish(0, "a", "b", "slow")
	slow := f.gate()
	l := f.listener(f.handler(s, func(ctx context.Context, m message) error {
		if m.Value == "slow" {
			slow.wait()
			m.Send(hearken.Outgoing{Topic: outputs, Body: m.Body})
		}
		return ctx.Err()
	}))
	l.Commit.Every = never
	m := f.start(l)

	f.awaitCalls("slow", 1)
	m.cancel()
	m.await(hearken.EventStopping, 1)
	slow.open()
	m.stop()

	f.awaitSettled()
	wantList(f, "the outputs", bodiesOf(f.server.Records(outputs)), "slow")
	wantList(f, "the calls after a restart", namesOf(f.replay()))
}

func stopInterruptsBackoff(f *fixture, s shape) {
	f.publish(0, "poison", "behind")
	handler := f.handler(s, failing(errBoom, "poison"))
	if s == batch { // the whole batch waits, not one record of it
		handler, _ = batches(2, func(ctx context.Context, ms []message) error {
			return f.noting(failing(errBoom, "poison"))(ctx, ms[0])
		})
	}
	l := f.listener(handler)
	l.Policy.Attempts, l.Policy.Backoff = hearken.Forever, hearken.Fixed(never)
	judged := failures(l)
	m := f.start(l)

	judged.await(f, "the failure", 1)
	f.wantPrompt("the stop", m.stop)
	wantList(f, "the calls", namesOf(f.calls.all()), "poison")
	f.wantDeadLetters()
	wantList(f, "the calls after a restart", namesOf(f.replay()), "poison", "behind")
}
