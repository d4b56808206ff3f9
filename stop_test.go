package hearken_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

type contextKey struct{}

func TestCancellingRunStopsIntakeButNotTheHandler(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		ctx, cancel := context.WithCancel(context.WithValue(t.Context(), contextKey{}, "kept"))
		defer cancel()
		l := each(func(ctx context.Context, m message) error {
			equal(t, "the context's value", ctx.Value(contextKey{}), "kept")
			if m.Value == "b" {
				cancel()
				time.Sleep(19 * time.Second)
			}
			return ctx.Err()
		})
		b.Publish(records("a", "b", "c")...)
		equal(t, "Run", l.Run(ctx, b), nil)
		equal(t, "unfinished", bodies(b.Unfinished(group, topic)), []string{"c"})
	})
}

func TestAnErrorAfterGraceChargesNothing(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				var calls journal[string]
				l := listen(shape(func(ctx context.Context, m message) error {
					calls.add(label(m))
					<-ctx.Done()
					return hearken.Permanent(errBoom)
				}))
				b.Publish(records("a")...)
				for range 2 {
					run := b.Start(t, l)
					elapse(time.Second)
					began := time.Now()
					stop(t, run)
					equal(t, "time to stop", time.Since(began), 20*time.Second)
				}
				equal(t, "calls", calls.all(), []string{"a1", "a1"})
				equal(t, "dead letters", len(b.Records(dlt)), 0)
			})
		})
	}
}

func TestAHandlerThatIgnoresItsContextIsAbandoned(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		b.Publish(records("a", "deaf")...)
		run := b.Start(t, each(func(_ context.Context, m message) error {
			if m.Value == "deaf" {
				time.Sleep(time.Hour)
			}
			return nil
		}))
		elapse(time.Millisecond)
		began := time.Now()
		equal(t, "ErrAbandoned", errors.Is(run.Stop(), hearken.ErrAbandoned), true)
		equal(t, "time to stop", time.Since(began), 21*time.Second)
		elapse(time.Hour)
		equal(t, "unfinished", bodies(b.Unfinished(group, topic)), []string{"deaf"})
	})
}

func TestAnOverrunningCallKeepsItsLaneWhenItsPartitionReturns(t *testing.T) {
	for name, order := range orders {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				start := time.Now()
				var starts journal[time.Duration]
				l := each(func(context.Context, message) error {
					starts.add(time.Since(start))
					time.Sleep(time.Until(start.Add(time.Hour)))
					return nil
				})
				l.Order = order
				b.Publish(records("a")...)
				run := b.Start(t, l)
				elapse(time.Second)
				run.Rebalance()
				elapse(2 * time.Hour)
				equal(t, "starts", starts.all(), []time.Duration{0, time.Hour})
				stop(t, run)
			})
		})
	}
}

func TestStopWaitsForNoFailingWriteOrCommit(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		b.FailPublish(dlt, errBoom)
		b.Publish(records("a")...)
		run := b.Start(t, failing(hearken.Permanent(errBoom)))
		elapse(time.Minute)
		b.FailCommit(errBoom)
		began := time.Now()
		stop(t, run)
		equal(t, "time to stop", time.Since(began), 4*time.Second)
		equal(t, "unfinished", bodies(b.Unfinished(group, topic)), []string{"a"})
		equal(t, "reported", len(eventsOf(run, hearken.EventCommitFailed)) > 0, true)
	})
}

func TestRunNamesEveryWrongSettingAtOnce(t *testing.T) {
	l := &hearken.Listener{
		Topics:  []string{"a", " "},
		Handler: hearken.Batch(hearken.String, hearken.BatchLimits{Size: 11}, nil),
		Policy:  hearken.Policy{Attempts: -2, DeadLetter: "a"},
		Key:     func(hearken.Record) []byte { return nil },
		Workers: -1,
		Timeout: 5,
		Buffer:  hearken.Buffer{Records: 10},
	}
	err := l.Run(t.Context(), nil)
	for _, want := range []string{"Broker is nil", "Name is empty", "Topics has an empty", "nil function", "Size is 11", "Attempts is -2", "circle", "Key is set", "Workers is -1", "Timeout is 5ns"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %q: %v", want, err)
		}
	}
}

func TestAListenerRunsOnceAtATime(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := failing(nil)
		b.Start(t, l)
		if err := l.Run(t.Context(), b); err == nil || !strings.Contains(err.Error(), "running already") {
			t.Errorf("a second Run returned %v", err)
		}
		other := *l
		stop(t, b.Start(t, &other))
	})
}

func TestAttemptsCarryOnBehindAnUnconfirmedDeadLetter(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var calls journal[string]
		l := each(func(_ context.Context, m message) error {
			if m.Value == "c" {
				calls.add(label(m))
			}
			return map[string]error{"a": hearken.Permanent(errBoom), "c": errBoom}[m.Value]
		})
		l.Policy.Backoff = hearken.Fixed(time.Minute)
		b.FailPublish(dlt, errBoom)
		b.Publish(records("a", "b", "c")...)
		for range 2 {
			run := b.Start(t, l)
			elapse(90 * time.Second)
			stop(t, run)
		}
		equal(t, "calls", calls.all(), []string{"c1", "c2", "c3", "c4"})
		equal(t, "unfinished", len(b.Unfinished(group, topic)), 3)
	})
}

func TestTheStartIsStoredEvenWithNoRecordAndNoMarker(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := failing(nil)
		l.Policy.Crashes = hearken.Never
		b.Start(t, l)
		elapse(time.Millisecond)
		equal(t, "committed", b.Committed(group, topic, 0), 0)
	})
}

func TestStoppingWithAForgottenAckSaysSo(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		b.Publish(records("a")...)
		run := b.Start(t, listen(hearken.Async(hearken.String, func(context.Context, message, hearken.Ack) {})))
		elapse(time.Second)
		if err := run.Stop(); !errors.Is(err, hearken.ErrAbandoned) || !strings.Contains(err.Error(), "Ack.Done") {
			t.Errorf("Run returned %v", err)
		}
	})
}
