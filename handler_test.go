package hearken_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func TestEachAttemptGetsAFreshValue(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var seen journal[string]
		l := listen(hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[map[string]int]) error {
			seen.add(fmt.Sprint(m.Value))
			if m.Value["spoilt"] = 1; m.Attempt == 1 {
				return errBoom
			}
			return nil
		}))
		b.Start(t, l).Deliver(records(`{"a":1}`, `{"b":2}`)...)
		equal(t, "values", seen.all(), []string{"map[a:1]", "map[a:1]", "map[b:2]", "map[b:2]"})
	})
}

func TestADecodersPlainErrorIsRetriedAndBadKeyBlamesTheKey(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		registryUp := time.Now().Add(150 * time.Millisecond)
		decode := func(_ context.Context, r *hearken.Record, _ *string) error {
			if string(r.Key) == "bad" {
				return hearken.BadKey(errBoom)
			}
			if time.Now().Before(registryUp) {
				return errors.New("the registry is down")
			}
			return nil
		}
		got := b.Start(t, listen(hearken.Each(decode, func(context.Context, message) error { return nil }))).Deliver(records("a", "bad")...)

		equal(t, "outcomes", fmt.Sprint(got[0].Outcome, " ", len(got[0].Errs), " ", got[1].Outcome, " ", len(got[1].Errs)), "succeeded 2 dead-lettered 1")
		equal(t, "ErrDecode", errors.Is(got[0].Errs[0], hearken.ErrDecode), true)
		dead := b.Records(dlt)[0]
		equal(t, "key's and value's class", fmt.Sprintf("%s|%s", dead.Header("kafka_dlt-key-exception-fqcn"), dead.Header("kafka_dlt-exception-fqcn")), "*errors.errorString|")
	})
}

func TestATombstoneNeedsAPointer(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		got := b.Start(t, failing(nil)).Deliver(hearken.Outgoing{Topic: topic})[0]
		if len(got.Errs) != 1 || !strings.Contains(got.Errs[0].Error(), "Message[*string]") {
			t.Errorf("the errors are %v, want one that says to use a pointer", got.Errs)
		}
	})
}

func TestNilIsASuccessPastTimeoutAndTheCallKeepsItsLane(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		start := time.Now()
		var starts journal[time.Duration]
		l := each(func(ctx context.Context, _ message) error {
			starts.add(time.Since(start))
			time.Sleep(time.Minute)
			equal(t, "cause", context.Cause(ctx), hearken.ErrTimeout)
			return nil
		})
		l.Timeout = time.Second
		run := b.Start(t, l)
		got := run.Deliver(records("a", "b")...)
		equal(t, "outcome", got[0].Outcome, hearken.Succeeded)
		equal(t, "starts", starts.all(), []time.Duration{0, time.Minute})
		equal(t, "reports", len(eventsOf(run, hearken.EventHandlerStuck)), 2)
	})
}

func TestALongCallIsReportedAndHidesNoFinishedWork(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		b.Publish(records("a", "b", "slow", "d")...)
		run := b.Start(t, each(func(_ context.Context, m message) error {
			if m.Value == "slow" {
				time.Sleep(6 * time.Minute)
			}
			return nil
		}))
		elapse(4 * time.Minute)
		equal(t, "committed", b.Committed(group, topic, 0), 2)
		equal(t, "early reports", len(eventsOf(run, hearken.EventHandlerStuck)), 0)
		elapse(3 * time.Minute)
		if stuck := eventsOf(run, hearken.EventHandlerStuck); len(stuck) != 1 || stuck[0].Offset != 2 {
			t.Errorf("the reports are %v, want one of offset 2", stuck)
		}
		equal(t, "committed", b.Committed(group, topic, 0), 4)
	})
}

func TestALateSendIsReportedAndCreditedToNoRecord(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				var earlier message // at first a literal, whose Send does nothing
				run := b.Start(t, listen(shape(func(_ context.Context, m message) error {
					earlier.Send(hearken.Outgoing{Topic: "out", Body: []byte("late")})
					earlier = m
					return nil
				})))
				run.Deliver(records("a")...)
				run.Deliver(records("b")...)
				equal(t, "outputs", len(b.Records("out")), 0)
				equal(t, "reports", len(eventsOf(run, hearken.EventMisuse)), 1)
			})
		})
	}
}

func TestOutputsStayInOrderWhileTheirTopicFails(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		b.FailPublish("out", errBoom)
		b.Start(t, each(func(_ context.Context, m message) error {
			time.Sleep(time.Second)
			m.Send(hearken.Outgoing{Topic: "out", Body: m.Body})
			return nil
		}))
		b.Publish(numbered(20)...)
		elapse(10 * time.Second)
		equal(t, "committed", b.Committed(group, topic, 0), 0)
		b.FailPublish("out", nil)
		elapse(time.Minute)
		equal(t, "outputs", bodies(b.Records("out")), bodies(b.Records(topic)))
		equal(t, "committed", b.Committed(group, topic, 0), 20)
	})
}

func TestARefusedOutputDeadLettersItsInputWithoutRunningItAgain(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		calls := 0
		l := each(func(_ context.Context, m message) error {
			calls++
			m.Send(hearken.Outgoing{})
			return nil
		})
		l.Policy.Decide = func(_ context.Context, f hearken.Failure) hearken.Action {
			f.Send(hearken.Outgoing{})
			return hearken.Retry(0)
		}
		got := b.Start(t, l).Deliver(records("a")...)[0]
		equal(t, "outcome and calls", fmt.Sprint(got.Outcome, " ", calls), "dead-lettered 1")
		equal(t, "dead letters", bodies(b.Records(dlt)), []string{"a"})
	})
}

func TestAForgottenAckIsReportedAndFailsAtTimeout(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var stale hearken.Ack
		l := listen(hearken.Async(hearken.String, func(_ context.Context, m message, ack hearken.Ack) {
			if m.Offset != 3 {
				ack.Done(nil)
				ack.Done(errBoom)
				return
			}
			stale.Done(nil)
			stale = ack
		}))
		l.Timeout, l.Policy.Attempts = 2*time.Second, 2
		run := b.Start(t, l)
		got := run.Deliver(numbered(5)...)

		equal(t, "dead letters", bodies(b.Records(dlt)), []string{"3"})
		equal(t, "ErrTimeout", errors.Is(got[3].Errs[1], hearken.ErrTimeout), true)
		forgotten := eventsOf(run, hearken.EventAckForgotten)
		equal(t, "reports", fmt.Sprint(len(forgotten), forgotten[0].Partition, forgotten[0].Offset), "2 0 3")
	})
}

func TestAnAsyncContextEndsWithItsDeadlineAtTimeout(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var contexts journal[context.Context]
		l := listen(hearken.Async(hearken.String, func(ctx context.Context, _ message, _ hearken.Ack) { contexts.add(ctx) }))
		l.Timeout, l.Policy.Attempts = time.Second, 100 // each is a race between two timers
		l.Policy.Backoff = hearken.Fixed(0)
		b.Start(t, l).Deliver(records("a")...)
		equal(t, "attempts", len(contexts.all()), 100)
		for _, ctx := range contexts.all() {
			equal(t, "the context's error", ctx.Err(), context.DeadlineExceeded)
		}
	})
}
