package hearken_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

const day = 24 * time.Hour

func TestDelaysFollowTheAttemptsInPlaceAndHoldNothingUp(t *testing.T) {
	for name, shape := range shapes {
		for _, exactlyOnce := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", exactlyOnce), func(t *testing.T) {
				bubble(t, func(t *testing.T, b *hearkentest.Broker) {
					start := time.Now()
					var calls journal[string]
					l := listen(shape(func(_ context.Context, m message) error {
						calls.add(fmt.Sprintf("%s %s@%d %v", label(m), m.Topic, m.Offset, time.Since(start).Round(time.Hour)))
						equal(t, "headers", len(m.Headers), 0)
						return map[string]error{"a": errBoom}[m.Value]
					}))
					l.Policy, l.ExactlyOnce = hearken.Policy{Attempts: 2, Later: []time.Duration{time.Hour, time.Hour, 3 * day}}, exactlyOnce
					b.Publish(records("a")...)
					run := b.Start(t, l)
					elapse(time.Minute)
					b.Publish(records("b")...)
					elapse(day)
					stop(t, run)
					b.Start(t, l)
					elapse(3 * day)

					equal(t, "calls", calls.all(), []string{
						"a1 orders@0 0s", "a2 orders@0 0s", "b1 orders@1 0s", "a3 orders@0 1h0m0s", "a4 orders@0 2h0m0s", "a5 orders@0 74h0m0s",
					})
					equal(t, "dead letters", bodies(b.Records(dlt)), []string{"a"})
				})
			})
		}
	}
}

func TestDecideAndForwardOnTheWayThroughTheDelays(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var seen journal[string]
		l := failing(errBoom)
		l.Policy = hearken.Policy{
			Later:  []time.Duration{time.Minute, time.Hour},
			Decide: func(context.Context, hearken.Failure) hearken.Action { return hearken.Later() },
			Forward: func(f hearken.Failure, _ *hearken.Outgoing) {
				seen.add(fmt.Sprint(f.Attempt, f.Final, f.Delay, time.Since(f.Since).Round(time.Minute)))
			},
		}
		got := b.Start(t, l).Deliver(records("a")...)
		equal(t, "outcome", got[0].Outcome, hearken.DeadLettered)
		equal(t, "forwards", seen.all(), []string{"1 false 1m0s 0s", "2 false 1h0m0s 1m0s", "3 true 0s 1h1m0s"})
	})
}

func TestAPermanentErrorSkipsTheDelays(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := failing(hearken.Permanent(errBoom))
		l.Policy.Later = []time.Duration{time.Hour}
		equal(t, "calls", len(b.Start(t, l).Deliver(records("a")...)[0].Errs), 1)
	})
}

func TestOnlyTheGuiltyOfABatchGoToADelay(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, calls := batching(hearken.BatchLimits{}, hearken.String, failOn("b", func(int, int) error { return errBoom }))
		l.Policy = hearken.Policy{Attempts: 1, Later: []time.Duration{time.Hour}}
		b.Start(t, l).Deliver(records("a", "b", "c", "d")...)
		equal(t, "calls", calls.all(), []string{"a1 b1 c1 d1", "a1 b1", "a1", "b1", "c1 d1", "b2"})
	})
}

func TestRemovingADelayStrandsNoRecord(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error { return map[int]error{1: errBoom}[m.Attempt] })
		l.Policy = hearken.Policy{Attempts: 1, Later: []time.Duration{time.Hour}}
		b.Publish(records("a")...)
		run := b.Start(t, l)
		elapse(time.Minute)
		stop(t, run)

		var outcomes journal[hearken.Outcome]
		l.Policy.Later, l.Observer.Finished = nil, func(r hearken.Result) { outcomes.add(r.Outcome) }
		b.Start(t, l)
		elapse(58 * time.Minute)
		equal(t, "early outcomes", outcomes.all(), nil)
		elapse(2 * time.Minute)
		equal(t, "outcomes", outcomes.all(), []hearken.Outcome{hearken.Succeeded})
	})
}

func TestARefusedRetryBecomesADeadLetter(t *testing.T) {
	for _, exactlyOnce := range []bool{false, true} {
		bubble(t, func(t *testing.T, b *hearkentest.Broker) {
			b.FailPublish("denied", hearken.ErrRefused)
			l := failing(errBoom)
			l.ExactlyOnce = exactlyOnce
			l.Policy = hearken.Policy{Attempts: 1, Later: []time.Duration{time.Hour}, Forward: func(f hearken.Failure, out *hearken.Outgoing) {
				if f.Delay > 0 {
					out.Topic = "denied"
				}
			}}
			b.Start(t, l).Deliver(records("a")...)
			equal(t, "dead letters", bodies(b.Records(dlt)), []string{"a"})
		})
	}
}

// Records that wait long are copied out of their fetch. They must keep their place in the
// retry topic, which is not the offset that the handler sees (I2).
func TestAWaitingRetryIsCommittedWhereItLies(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error {
			return map[string]error{"71": errBoom, "91": errBoom}[label(m)]
		})
		l.Policy = hearken.Policy{Attempts: 1, Later: []time.Duration{time.Hour}}
		b.Publish(numbered(8)...)
		b.Start(t, l)
		elapse(time.Minute)
		b.Publish(records("9")...)
		elapse(time.Hour - 30*time.Second)
		equal(t, "committed", b.Committed(group, "billing.orders.retry.3600000", 0), 1)
	})
}
