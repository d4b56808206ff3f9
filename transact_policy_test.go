package hearken_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func TestARefusedSendOfThePolicyLeavesItsDeadLetterAsItWas(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				l := listen(shape(func(context.Context, message) error { return errBoom }))
				l.ExactlyOnce = true
				l.Policy.Decide = func(_ context.Context, f hearken.Failure) hearken.Action {
					f.Send(hearken.Outgoing{Topic: "out"})
					f.Reply(hearken.Outgoing{})
					return hearken.DeadLetter("chosen")
				}
				b.Start(t, l).Deliver(records("a")...)
				equal(t, "outputs and default dead letters", len(b.Records("out"))+len(b.Records(dlt)), 0)
				wantCause(t, b.Records("chosen"), "boom")
			})
		})
	}
}

func TestAReplyWithNoAddressSaysSoUnderExactlyOnce(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error {
			m.Reply(hearken.Outgoing{})
			return nil
		})
		l.ExactlyOnce = true
		b.Start(t, l).Deliver(records("a")...)
		wantCause(t, b.Records(dlt), "is no reply to a request that names one")
	})
}

func wantCause(t *testing.T, deadLetters []hearken.Record, want string) {
	t.Helper()
	if len(deadLetters) != 1 {
		t.Fatalf("%d dead letters, want 1", len(deadLetters))
	}
	var cause string
	for _, h := range deadLetters[0].Headers {
		if h.Key == "kafka_dlt-exception-message" {
			cause = string(h.Value)
		}
	}
	if !strings.Contains(cause, want) {
		t.Errorf("the cause is %q, want %q", cause, want)
	}
}

func TestWhatDecideSendsWithARetryIsPublishedWithItsAttempt(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error {
			if echo(m); m.Value == "b" && m.Attempt < 4 {
				return errBoom
			}
			return nil
		})
		l.ExactlyOnce = true
		l.Policy.Decide = func(_ context.Context, f hearken.Failure) hearken.Action {
			f.Send(hearken.Outgoing{Topic: "out", Body: []byte(strconv.Itoa(f.Attempt))})
			return hearken.Retry(time.Duration(f.Attempt/3) * time.Hour)
		}
		b.Publish(records("a", "b", "c")...)
		run := b.Start(t, l)
		elapse(time.Minute)
		equal(t, "outputs during the back-off", bodies(b.Records("out")), []string{"a", "1", "2", "3"})
		stop(t, run)
		b.Start(t, l)
		elapse(time.Minute)
		equal(t, "outputs", bodies(b.Records("out")), []string{"a", "1", "2", "3", "b", "c"})
	})
}

func TestWhatDecideSendsWithAnUnchargedRetryDoesNotPileUp(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(context.Context, message) error { return errNotNow })
		l.ExactlyOnce = true
		l.Policy.Decide = func(_ context.Context, f hearken.Failure) hearken.Action {
			f.Send(hearken.Outgoing{Topic: "out"})
			return hearken.Action{}
		}
		b.Publish(records("a")...)
		b.Start(t, l)
		elapse(150 * time.Minute)
		equal(t, "outputs", len(b.Records("out")), 3)
	})
}
