package hearken_test

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func TestATenMinuteOutageDeadLettersAtMost15(t *testing.T) {
	outs := numbered(100_000 / scale)
	for shapeName, shape := range shapes {
		for orderName, order := range orders {
			for _, partitions := range []int{1, 8} {
				t.Run(fmt.Sprint(shapeName, "/", orderName, "/", partitions), func(t *testing.T) {
					t.Parallel()
					bubble(t, func(t *testing.T, b *hearkentest.Broker) {
						recovery := time.Now().Add(10 * time.Minute)
						l := listen(shape(func(context.Context, message) error {
							if time.Now().Before(recovery) {
								return errBoom
							}
							return nil
						}))
						b.Partitions, l.Order = partitions, order
						b.Publish(outs...)
						run := b.Start(t, l)
						elapse(11 * time.Minute)

						if dead := len(b.Records(dlt)); dead > 15 {
							t.Errorf("%d dead letters", dead)
						}
						equal(t, "unfinished", len(b.Unfinished(group, topic)), 0)
						equal(t, "opened and closed", fmt.Sprint(len(eventsOf(run, hearken.EventBreakerOpened)), len(eventsOf(run, hearken.EventBreakerClosed))), "1 1")
					})
				})
			}
		}
	}
}

func TestOneLaneDeadLettersOneFewerThanOpensTheBreaker(t *testing.T) {
	for _, attempts := range []int{1, 5} {
		bubble(t, func(t *testing.T, b *hearkentest.Broker) {
			l := failing(errBoom)
			l.Policy = hearken.Policy{Attempts: attempts, Breaker: hearken.Breaker{After: 3, Probe: hearken.Fixed(time.Hour)}}
			b.Publish(numbered(10)...)
			b.Start(t, l)
			elapse(time.Minute)
			equal(t, "dead letters", bodies(b.Records(dlt)), []string{"0", "1"})
			elapse(time.Duration(8*attempts) * time.Hour)
			equal(t, "dead letters in the end", len(b.Records(dlt)), 10)
		})
	}
}

func TestWhatIsKnownToBePoisonOpensNoBreaker(t *testing.T) {
	skip := func(context.Context, hearken.Failure) hearken.Action { return hearken.Skip() }
	tests := map[string]struct {
		err    error
		policy hearken.Policy
	}{
		"permanent":          {hearken.Permanent(errBoom), hearken.Policy{}},
		"given up by Decide": {errBoom, hearken.Policy{Decide: skip}},
		"turned off":         {errBoom, hearken.Policy{Breaker: hearken.Breaker{After: hearken.Never}}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				l := failing(tt.err)
				l.Policy = tt.policy
				run := b.Start(t, l)
				run.Deliver(numbered(20)...)
				equal(t, "openings", len(eventsOf(run, hearken.EventBreakerOpened)), 0)
			})
		})
	}
}

func TestKeysThatFailForEverDoNotHoldTheBreakerOpen(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error {
			if n, _ := strconv.Atoi(m.Value); n < 5 {
				return errBoom
			}
			return nil
		})
		l.Order, l.Workers, l.Policy.Attempts = hearken.ByKey, 1, hearken.Forever
		b.Publish(numbered(100)...)
		run := b.Start(t, l)
		elapse(10 * time.Second)
		equal(t, "openings", len(eventsOf(run, hearken.EventBreakerOpened)), 1)
		equal(t, "unfinished", len(b.Unfinished(group, topic)), 5)
	})
}

func TestARebalanceEarlyInAnOutageCostsABatchNothing(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		b.Publish(numbered(2000)...)
		run := b.Start(t, listen(shapes["Batch"](func(context.Context, message) error { return errBoom })))
		elapse(time.Second)
		run.Rebalance()
		elapse(10 * time.Minute)
		if dead := len(b.Records(dlt)); dead > 15 {
			t.Errorf("%d dead letters", dead)
		}
	})
}

// A broker that gives back what was unfinished puts all the failing records first.
func TestBreakerProbesPastARunOfBadKeys(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		const bad, good = 40, 500
		var handled atomic.Int64
		l := each(func(_ context.Context, m message) error {
			if m.Offset < bad {
				return errBoom
			}
			handled.Add(1)
			return nil
		})
		l.Order, l.Workers = hearken.ByKey, 1
		b.Publish(numbered(bad + good)...)
		run := b.Start(t, l)
		elapse(10 * time.Second)
		equal(t, "handled", handled.Load(), good)
		stop(t, run)
	})
}
