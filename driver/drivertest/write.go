package drivertest

import (
	"context"
	"fmt"
	"slices"

	"github.com/hearken-go/hearken"
)

func writeCases() []testCase {
	return slices.Concat(
		[]testCase{
			{name: "I6 a record is unsettled until its dead letter is written", run: deadLetterWriteIsRetried, breakable: true},
			{name: "I6 a stop leaves a record whose dead letter is unwritten", run: stopWithUnwrittenDeadLetter, breakable: true},
			{name: "I6 a record is unsettled until its output is confirmed", run: outputIsConfirmedFirst, breakable: true},
			{name: "outputs keep their order", run: outputsKeepOrder, partitions: 2},
			{name: "an oversize output dead-letters its input", run: oversizeOutputDeadLetters},
		},
		vary(testCase{name: "a failed attempt sends nothing"}, shapes, failedAttemptSendsNothing),
	)
}

// startWithBrokenDeadLetters breaks the dead-letter topic under a running listener,
// and returns once that has tried to write "poison" there.
func (f *fixture) startWithBrokenDeadLetters(l *hearken.Listener, names ...string) (m *member, heal func()) {
	f.Helper()
	m = f.start(l)
	m.await(hearken.EventStarted, 1)
	heal = f.server.Break(f.deadLetterTopic())
	f.publish(0, names...)
	m.await(hearken.EventWriteFailed, 1)
	return m, heal
}

func deadLetterWriteIsRetried(f *fixture) {
	_, heal := f.startWithBrokenDeadLetters(f.listener(f.each(failing(errBoom, "poison"))), "a", "poison", "b")
	f.awaitCalls("b", 1)
	f.awaitUnsettled(2) // b is done, but a lane settles in order (I1)

	heal()
	f.awaitSettled()
	f.wantDeadLetters("poison")
	wantList(f, "the calls", namesOf(f.calls.all()), "a", "poison", "poison", "poison", "b")
}

func stopWithUnwrittenDeadLetter(f *fixture) {
	m, heal := f.startWithBrokenDeadLetters(f.listener(f.each(failing(errBoom, "poison"))), "a", "poison")
	f.wantPrompt("the stop", m.stop)
	heal()
	wantList(f, "the calls after a restart", namesOf(f.replay()), "poison")
}

// echo sends each message on to a topic.
func echo(topic string) work {
	return func(_ context.Context, m message) error {
		m.Send(hearken.Outgoing{Topic: topic, Key: m.Key, Body: m.Body})
		return nil
	}
}

func outputIsConfirmedFirst(f *fixture) {
	outputs := f.server.Topic()
	heal := f.server.Break(outputs)
	f.publish(0, "silent", "a", "b")
	m := f.start(f.listener(f.each(func(ctx context.Context, m message) error {
		if m.Value == "silent" {
			return nil
		}
		return echo(outputs)(ctx, m)
	})))

	m.await(hearken.EventWriteFailed, 1)
	f.awaitUnsettled(2)
	heal()
	f.awaitSettled()
	wantList(f, "the outputs", bodiesOf(f.server.Records(outputs)), "a", "b")
	wantList(f, "the calls", namesOf(f.calls.all()), "silent", "a", "b")
}

func outputsKeepOrder(f *fixture) {
	outputs := f.server.Topic()
	names := f.fill("p", 300)
	f.finish(f.listener(f.each(echo(outputs))))

	sent := bodiesOf(f.server.Records(outputs))
	f.wantNames("the outputs", sent, names...)
	f.wantKeyOrder(sent)
}

func oversizeOutputDeadLetters(f *fixture) {
	outputs := f.server.Topic()
	oversize := f.oversize(outputs)
	f.publish(0, "a", "greedy", "b")
	l := f.listener(f.each(func(ctx context.Context, m message) error {
		if m.Value == "greedy" {
			m.Send(oversize)
			return nil
		}
		return echo(outputs)(ctx, m)
	}))
	finished := results(l)
	f.finish(l)

	wantList(f, "the calls", namesOf(f.calls.all()), "a", "greedy", "b")
	wantList(f, "the outputs", bodiesOf(f.server.Records(outputs)), "a", "b")
	f.wantDeadLetters("greedy")
	f.wantErr("the failure", f.awaitResult(finished, "greedy").Err, hearken.ErrRefused)
}

func failedAttemptSendsNothing(f *fixture, s shape) {
	outputs := f.server.Topic()
	f.publish(0, "a", "flaky", "poison", "b")
	f.finish(f.listener(f.handler(s, func(_ context.Context, m message) error {
		m.Send(hearken.Outgoing{Topic: outputs, Body: fmt.Append(nil, m.Value, " ", m.Attempt)})
		if m.Value == "poison" || m.Value == "flaky" && m.Attempt == 1 {
			return errBoom
		}
		return nil
	})))
	wantList(f, "the outputs", bodiesOf(f.server.Records(outputs)), "a 1", "flaky 2", "b 1")
}
