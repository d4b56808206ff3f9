package hearken_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func failing(err error) *hearken.Listener {
	return each(func(context.Context, message) error { return err })
}

func TestDefaultPolicyMakesFiveAttemptsWithDoublingWaits(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var times journal[time.Time]
		run := b.Start(t, each(func(context.Context, message) error {
			times.add(time.Now())
			return errBoom
		}))
		run.Deliver(records("a")...)

		calls := times.all()
		equal(t, "calls", len(calls), 5)
		for i := 1; i < len(calls); i++ {
			if wait, most := calls[i].Sub(calls[i-1]), 100*time.Millisecond<<(i-1); wait > most || wait < most*79/100 {
				t.Errorf("waited %v after attempt %d, want a little under %v", wait, i, most)
			}
		}
		equal(t, "dead letters", bodies(b.Records(dlt)), []string{"a"})
	})
}

func TestChangingErrorsShareOneCount(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error {
			return []error{errBoom, context.DeadlineExceeded}[m.Attempt%2]
		})
		got := b.Start(t, l).Deliver(records("a")...)
		equal(t, "failures", len(got[0].Errs), 5)
	})
}

func TestRetryAfterChargesNoAttemptAndOpensNoBreaker(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		ready := time.Now().Add(time.Hour)
		l := each(func(_ context.Context, m message) error {
			equal(t, "attempt", m.Attempt, 1)
			if time.Now().Before(ready) {
				return fmt.Errorf("throttled: %w", hearken.RetryAfter(time.Minute, nil))
			}
			return nil
		})
		l.Order = hearken.ByKey
		run := b.Start(t, l)
		for _, got := range run.Deliver(numbered(10)...) {
			equal(t, "outcome", got.Outcome, hearken.Succeeded)
			equal(t, "waits", len(got.Errs), 60)
		}
		equal(t, "breaker events", len(eventsOf(run, hearken.EventBreakerOpened)), 0)
	})
}

func TestDecideSeesThePlanAndCanOutlastIt(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var seen journal[string]
		l := failing(errBoom)
		l.Policy = hearken.Policy{Attempts: 2, Backoff: hearken.Fixed(time.Second), Decide: func(_ context.Context, f hearken.Failure) hearken.Action {
			seen.add(fmt.Sprintln(f.Listener, f.Attempt, f.Final, time.Since(f.Since)))
			if f.Attempt == 2 {
				return hearken.Retry(time.Minute)
			}
			return hearken.Action{}
		}}
		b.Start(t, l).Deliver(records("a")...)
		equal(t, "failures", seen.all(), []string{"billing 1 false 0s\n", "billing 2 true 1s\n", "billing 3 true 1m1s\n"})
	})
}

func TestWhatEndsRunLeavesTheRecordUnacknowledged(t *testing.T) {
	decide := func(action hearken.Action) hearken.Policy {
		return hearken.Policy{Decide: func(context.Context, hearken.Failure) hearken.Action { return action }}
	}
	tests := map[string]struct {
		policy hearken.Policy
		want   string
	}{
		"Stop":              {decide(hearken.Stop()), "offset 1"},
		"NoDeadLetter":      {hearken.Policy{DeadLetter: hearken.NoDeadLetter}, "boom"},
		"nil Recover":       {decide(hearken.Recover(nil)), "nil function"},
		"permanent Recover": {decide(hearken.Recover(func(context.Context) error { return hearken.Permanent(errors.New("no table")) })), "no table"},
		"panicking Decide":  {hearken.Policy{Decide: func(context.Context, hearken.Failure) hearken.Action { panic("oops") }}, "oops"},
		"panicking Backoff": {hearken.Policy{Backoff: func(int) time.Duration { panic("oops") }}, "oops"},
		"empty destination": {hearken.Policy{Forward: func(_ hearken.Failure, out *hearken.Outgoing) { out.Topic = "" }}, "destination empty"},
		"refused":           {hearken.Policy{DeadLetter: "denied"}, `dead letter to "denied"`},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				b.FailPublish("denied", hearken.ErrRefused)
				b.Publish(records("a", "bad", "c")...)
				l := each(func(_ context.Context, m message) error {
					if m.Value == "bad" {
						return errBoom
					}
					return nil
				})
				l.Policy = tt.policy
				if err := l.Run(t.Context(), b); err == nil || !strings.Contains(err.Error(), tt.want) {
					t.Errorf("Run returned %v, want an error with %q", err, tt.want)
				}
				equal(t, "unfinished", bodies(b.Unfinished(group, topic)), []string{"bad", "c"})
			})
		})
	}
}

func TestRecoverIsRetriedWithoutRunningTheHandlerAgain(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		stores := 0
		l := failing(hearken.Permanent(errBoom))
		l.Policy.Decide = func(context.Context, hearken.Failure) hearken.Action {
			return hearken.Recover(func(context.Context) error {
				equal(t, "unfinished", len(b.Unfinished(group, topic)), 1)
				if stores++; stores < 8 {
					panic("the store is down")
				}
				return nil
			})
		}
		run := b.Start(t, l)
		got := run.Deliver(records("a")...)[0]
		equal(t, "outcome, calls and stores", fmt.Sprint(got.Outcome, " ", len(got.Errs), stores), "recovered 1 8")
		equal(t, "reports", len(eventsOf(run, hearken.EventWriteFailed)), 7)
	})
}

func TestForwardCanRequeueAtTheTailButNotChangeTheRecord(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := failing(hearken.Permanent(errBoom))
		l.Policy.Forward = func(f hearken.Failure, out *hearken.Outgoing) {
			out.Key, out.Body = nil, []byte("changed")
			if laps := f.Header("laps"); len(laps) < 2 {
				out.Topic = f.Topic
				out.Headers = append(out.Headers, hearken.Header{Key: "laps", Value: append(bytes.Clone(laps), '|')})
			}
		}
		b.Start(t, l)
		b.Publish(records("a")...)
		elapse(time.Second)
		equal(t, "source", bodies(b.Records(topic)), []string{"a", "a", "a"})
		dead := b.Records(dlt)[0]
		equal(t, "dead letter", fmt.Sprintf("%s %s %s", dead.Key, dead.Body, dead.Header("laps")), "a a ||")
	})
}

type quotaError struct{}

func (*quotaError) Error() string { return "over quota" }

func TestDeadLetterDescribesTheFailure(t *testing.T) {
	tests := map[string]struct {
		fail                         func() error
		class, cause, message, trace string
	}{
		"wrapped": {
			func() error { return hearken.Permanent(fmt.Errorf("charge: %w", &quotaError{})) },
			"*fmt.wrapError", "*hearken_test.quotaError", "charge: over quota", "Caused by: *hearken_test.quotaError: over quota",
		},
		"empty text": {func() error { return errors.New("") }, "*errors.errorString", "*errors.errorString", "*errors.errorString", "errorString"},
		"panic":      {func() error { panic("oops") }, "*hearken.PanicError", "*hearken.PanicError", "panic: oops", "policy_test.go"},
		"Goexit": {
			func() error { runtime.Goexit(); return nil },
			"*hearken.PanicError", "*errors.errorString", "panic: the handler called runtime.Goexit", "policy_test.go",
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				b.Start(t, each(func(context.Context, message) error { return tt.fail() })).Deliver(records("a")...)
				header := func(name string) string { return string(b.Records(dlt)[0].Header("kafka_dlt-exception-" + name)) }
				equal(t, "headers", []string{header("fqcn"), header("cause-fqcn"), header("message")}, []string{tt.class, tt.cause, tt.message})
				if !strings.Contains(header("stacktrace"), tt.trace) {
					t.Errorf("the trace lacks %q:\n%s", tt.trace, header("stacktrace"))
				}
			})
		})
	}
}

func TestAStormOfFailuresLogsLittleAndNoPayload(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var log bytes.Buffer
		quoting := hearken.Unmarshal[string](func(body []byte, _ any) error { return fmt.Errorf("cannot read %q", body) })
		l := listen(hearken.Each(quoting, func(context.Context, message) error { return nil }))
		l.Logger = slog.New(slog.NewTextHandler(&log, nil))
		l.Observer.Finished = func(hearken.Result) { panic("in the observer") }
		run := b.Start(t, l)
		for range 3 {
			outs := make([]hearken.Outgoing, 1000)
			for i := range outs {
				outs[i] = keyed("secret", "secret")
			}
			run.Deliver(outs...)
			elapse(time.Minute)
		}
		stop(t, run)

		equal(t, "lines", strings.Count(log.String(), "was dead-lettered"), 30)
		if text := log.String(); strings.Contains(text, "secret") || !strings.Contains(text, "suppressed=990") || !strings.Contains(text, "in the observer") {
			t.Errorf("the log is:\n%s", text)
		}
	})
}

func TestBackoffs(t *testing.T) {
	doubling := hearken.Exponential(time.Second, 2, 10*time.Second)
	for i, want := range []time.Duration{1, 2, 4, 8, 10, 10} {
		equal(t, "wait", doubling(i+1), want*time.Second)
	}
	equal(t, "a far attempt", doubling(1<<30), 10*time.Second)
	if wait := hearken.Exponential(time.Second, 2, 0).Jitter(0.5)(5000); wait < 100*365*24*time.Hour {
		t.Errorf("an unlimited wait overflowed to %v", wait)
	}

	waits := map[time.Duration]bool{}
	for range 100 {
		wait := hearken.Fixed(time.Second).Jitter(0.25)(1)
		if waits[wait] = true; wait < 750*time.Millisecond || wait > 1250*time.Millisecond {
			t.Fatalf("jitter of a quarter gave %v", wait)
		}
	}
	if len(waits) < 50 {
		t.Errorf("jitter gave only %d different waits", len(waits))
	}
}

func TestWhatDecideSendsKeepsItsPlaceAndFreesItsRoom(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := listen(shapes["FailedAt"](func(_ context.Context, m message) error {
			if m.Value == "stuck" {
				return errBoom
			}
			m.Send(hearken.Outgoing{Topic: "out", Key: []byte("k"), Body: m.Body})
			return nil
		}))
		b.Partitions, l.Buffer.Bytes = 2, 1<<20
		l.Policy = hearken.Policy{Attempts: hearken.Forever, Backoff: hearken.Fixed(time.Second), Decide: func(_ context.Context, f hearken.Failure) hearken.Action {
			f.Send(hearken.Outgoing{Topic: "out", Key: []byte("k"), Body: make([]byte, 20_000)})
			return hearken.Action{}
		}}
		b.Publish(onPartition(0, records("a", "stuck")...)...)
		b.Start(t, l)
		for range 2 {
			elapse(2 * time.Minute)
			b.Publish(onPartition(1, records("b")...)...)
		}
		elapse(time.Second)
		equal(t, "the size of the first output", len(b.Records("out")[0].Body), 1)
		equal(t, "committed", b.Committed(group, topic, 1), 2)
	})
}
