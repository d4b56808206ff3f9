package drivertest

import (
	"context"
	"slices"

	"github.com/hearken-go/hearken"
)

func exactlyOnceCases() []testCase {
	cases := []testCase{
		{name: "I10 a refused output aborts, and its input is dead-lettered on the replay", run: refusedOutputAborts, needs: Transactions},
		{name: "I10 an output that fails for now commits nothing until it can", run: brokenOutputHoldsAll, needs: Transactions, breakable: true},
		{name: "I10 a call that times out holds no transaction open", run: timeoutSendsNothing, needs: Transactions},
		{name: "I10 a retry commits with its input", run: delayCommitsWithInput, needs: Transactions | Delays},
	}
	for _, s := range shapes {
		c := testCase{name: "I10 each input has one output or dead letter/" + s.String(), needs: Transactions, partitions: 2}
		cases = append(cases, vary(c, orders, func(f *fixture, o order) { endsExactlyOnce(f, s, o) })...)
	}
	return cases
}

func exactlyOnceGroupCases() []testCase {
	return []testCase{
		{name: "I10 members come and go and no output repeats", run: exactlyOnceAcrossMembers, needs: Transactions, partitions: 4},
	}
}

func (f *fixture) exactlyOnce(o hearken.Order, handler hearken.Handler) *hearken.Listener {
	l := f.ordered(o, handler)
	l.ExactlyOnce = true
	return l
}

// echoThen sends each message on to a topic, and then does the rest.
func echoThen(topic string, rest work) work {
	return func(ctx context.Context, m message) error {
		m.Send(hearken.Outgoing{Topic: topic, Key: m.Key, Body: m.Body})
		return rest(ctx, m)
	}
}

func endsExactlyOnce(f *fixture, s shape, o order) {
	outputs := f.server.Topic()
	poison := f.record(0, "poison")
	poison.Headers = []hearken.Header{{Key: "trace", Value: []byte("t-1")}}
	f.send(poison, f.record(1, "flaky"))
	names := append(f.fill("p", 50), "flaky")

	l := f.exactlyOnce(hearken.Order(o), f.handler(s, echoThen(outputs, func(_ context.Context, m message) error {
		if m.Value == "poison" || m.Value == "flaky" && m.Attempt == 1 {
			return errBoom
		}
		return nil
	})))
	m := f.start(l)
	f.awaitSettled()
	m.stop()

	sent := bodiesOf(f.server.Records(outputs))
	f.wantNames("the outputs", sent, names...)
	if l.Order != hearken.Unordered {
		f.wantKeyOrder(sent)
	}
	deadLetter := f.only("the dead letters", f.deadLetters())
	f.wantContent(deadLetter, poison)
	f.wantReason(deadLetter, errBoom.Error())
	f.wantAttempts("poison", 1, 2, 3)
	m.wantNo(hearken.EventAborted) // a failed attempt has sent nothing
}

func refusedOutputAborts(f *fixture) {
	outputs := f.server.Topic()
	oversize := f.oversize(outputs)
	f.publish(0, "a", "greedy", "b")
	m := f.start(f.exactlyOnce(hearken.ByPartition, f.each(echoThen(outputs, func(_ context.Context, m message) error {
		if m.Value == "greedy" {
			m.Send(oversize)
		}
		return nil
	}))))
	m.await(hearken.EventAborted, 1)
	f.awaitSettled()

	wantList(f, "the outputs", bodiesOf(f.server.Records(outputs)), "a", "b")
	f.wantDeadLetters("greedy")
	f.wantAttempts("greedy", 1)
}

func brokenOutputHoldsAll(f *fixture) {
	sound, broken := f.server.Topic(), f.server.Topic()
	heal := f.server.Break(broken)
	f.publish(0, "a", "b")
	m := f.start(f.exactlyOnce(hearken.ByPartition, f.each(echoThen(sound, echo(broken)))))
	m.await(hearken.EventAborted, 1)
	want(f, "unsettled records", f.unsettled(), 2)

	heal()
	f.awaitSettled()
	wantList(f, "the outputs to the sound topic", bodiesOf(f.server.Records(sound)), "a", "b")
	wantList(f, "the outputs to the healed topic", bodiesOf(f.server.Records(broken)), "a", "b")
	f.wantDeadLetters()
}

func timeoutSendsNothing(f *fixture) {
	outputs := f.server.Topic()
	f.publish(0, "slow", "quick")
	l := f.exactlyOnce(hearken.ByPartition, f.each(echoThen(outputs, func(ctx context.Context, m message) error {
		if m.Value == "quick" {
			return nil
		}
		<-ctx.Done()
		return ctx.Err()
	})))
	l.Timeout = 5 * brief
	f.finish(l)

	f.wantAttempts("slow", 1, 2, 3)
	f.wantDeadLetters("slow")
	wantList(f, "the outputs", bodiesOf(f.server.Records(outputs)), "quick")
}

func delayCommitsWithInput(f *fixture) {
	outputs := f.server.Topic()
	f.publish(0, "flaky", "poison")
	l := f.delaying(f.each(echoThen(outputs, func(ctx context.Context, m message) error {
		if m.Value == "poison" {
			return errBoom
		}
		return failingOnce(ctx, m)
	})), brief)
	l.ExactlyOnce = true
	finished := results(l)
	first := f.start(l)
	f.awaitOutcomes(finished, hearken.DeadLettered, 1)
	first.stop()

	// A restart finds nothing ahead of a new record, in the source or in the retry topic.
	f.publish(0, "last")
	f.start(l)
	f.awaitOutcomes(finished, hearken.Succeeded, 2)
	wantList(f, "the outputs", bodiesOf(f.server.Records(outputs)), "flaky", "last")
	f.wantDeadLetters("poison")
	f.wantAttempts("flaky", 1, 2)
}

func exactlyOnceAcrossMembers(f *fixture) {
	outputs := f.server.Topic()
	moved := f.gate()
	// The first record of each partition waits, so that a checkpoint must cover the rest.
	l := f.exactlyOnce(hearken.ByKey, f.each(echoThen(outputs, func(ctx context.Context, m message) error {
		if m.Offset == 0 {
			return until(moved)(ctx, m)
		}
		return nil
	})))
	names := slices.Concat(f.fill("held", 1), f.fill("first", 20))
	first := f.start(l)
	first.await(hearken.EventAssigned, f.width)

	second := f.start(l)
	names = append(names, f.fill("second", 20)...)
	second.await(hearken.EventAssigned, 1)
	names = append(names, f.fill("third", 20)...)
	first.stop()
	moved.open()
	f.awaitSettled()

	sent := bodiesOf(f.server.Records(outputs))
	f.wantNames("the outputs", sent, names...)
	f.wantKeyOrder(sent)
}
