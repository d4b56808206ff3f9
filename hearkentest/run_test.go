package hearkentest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func TestDeliverReportsEachOutcome(t *testing.T) {
	test := func(t *testing.T) {
		listener := billing(func(_ context.Context, m message) error {
			switch {
			case m.Value == "bad", m.Value == "flaky" && m.Attempt == 1:
				return errBoom
			case m.Value == "loud":
				m.Send(hearken.Outgoing{Topic: "invoices", Body: make([]byte, 2000)})
			default:
				m.Send(hearken.Outgoing{Topic: "invoices", Body: m.Body})
			}
			return nil
		})
		listener.Policy.Attempts = 2
		var observed atomic.Int32
		listener.Observer.Finished = func(hearken.Result) { observed.Add(1) }

		b := &hearkentest.Broker{Partitions: 3, MaxRecordBytes: 1000}
		got := b.Start(t, listener).Deliver(append(orders("good", "flaky", "bad", "loud"), hearkentest.JSON("orders", "number", 7))...)

		for i, want := range []struct {
			summary string
			last    error
		}{
			{`good succeeded, 0 errors, 1 sent, to ""`, nil},
			{`flaky succeeded, 1 errors, 1 sent, to ""`, errBoom},
			{`bad dead-lettered, 2 errors, 0 sent, to "orders-dlt"`, errBoom},
			{`loud dead-lettered, 1 errors, 1 sent, to "orders-dlt"`, hearken.ErrRefused},
			{`number dead-lettered, 1 errors, 0 sent, to "orders-dlt"`, hearken.ErrDecode},
		} {
			r := got[i]
			summary := fmt.Sprintf("%s %s, %d errors, %d sent, to %q", r.Key, r.Outcome, len(r.Errs), len(r.Sent), r.Destination)
			if summary != want.summary || !errors.Is(errors.Join(r.Errs...), want.last) {
				t.Errorf("got %s, %v; want %s, %v", summary, r.Errs, want.summary, want.last)
			}
		}
		if sent, dead, left := len(b.Records("invoices")), len(b.Records("orders-dlt")), len(b.Unfinished("billing", "orders")); sent != 2 || dead != 3 || left != 0 {
			t.Errorf("%d invoices, %d dead letters and %d unfinished; want 2, 3 and 0", sent, dead, left)
		}
		if observed.Load() != 5 {
			t.Errorf("the listener's own observer saw %d results, want 5", observed.Load())
		}
	}
	t.Run("virtual time", func(t *testing.T) { synctest.Test(t, test) })
	t.Run("real time", test)
}

func TestDeliverReturnsWhenTheListenerEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := billing(func(context.Context, message) error { return hearken.Permanent(errBoom) })
		listener.Policy.DeadLetter = hearken.NoDeadLetter
		run := new(hearkentest.Broker).Start(t, listener)

		got := run.Deliver(orders("first", "second")...)
		if got[0].Outcome != "" || len(got[0].Errs) != 1 || got[1].Outcome != "" || len(got[1].Errs) != 0 {
			t.Errorf("got %+v", got)
		}
		if err := run.Stop(); !errors.Is(err, errBoom) {
			t.Errorf("Stop = %v", err)
		}
	})
}

func TestDeliverPassesAStuckKey(t *testing.T) {
	const behind = 200_000
	synctest.Test(t, func(t *testing.T) {
		listener := billing(func(_ context.Context, m message) error {
			if m.Value == "stuck" {
				return errBoom
			}
			return nil
		})
		listener.Order, listener.Policy.Attempts = hearken.ByKey, hearken.Forever
		b := new(hearkentest.Broker)
		b.Publish(orders("stuck")...)

		got := b.Start(t, listener).Deliver(numbered(behind)...)
		if i := slices.IndexFunc(got, func(r hearkentest.Result) bool { return r.Outcome != hearken.Succeeded }); i >= 0 {
			t.Errorf("got %+v", got[i])
		}
		if offset, left := b.Committed("billing", "orders", 0), b.Unfinished("billing", "orders"); offset != 0 || len(left) != 1 {
			t.Errorf("committed %d with %d unfinished, want 0 with 1", offset, len(left))
		}
	})
}

func TestMembersShareTheGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &hearkentest.Broker{Partitions: 6}
		var calls [3]atomic.Int32
		var runs []*hearkentest.Run
		for i := range calls {
			runs = append(runs, b.Start(t, billing(func(context.Context, message) error { calls[i].Add(1); return nil })))
		}
		deliver := func(want [3]int32) {
			t.Helper()
			synctest.Wait()
			runs[0].Deliver(slices.Repeat([]hearken.Outgoing{hearkentest.JSON("orders", "", "no key")}, 6)...)
			if got := [3]int32{calls[0].Swap(0), calls[1].Swap(0), calls[2].Swap(0)}; got != want {
				t.Errorf("calls = %v, want %v", got, want)
			}
		}

		deliver([3]int32{2, 2, 2})
		if err := runs[2].Stop(); err != nil {
			t.Error(err)
		}
		deliver([3]int32{3, 3, 0})
		runs[1].Crash()
		deliver([3]int32{6, 0, 0})

		if n := countEvents(runs[0], hearken.EventRevoked); n != 4 {
			t.Errorf("the first member gave up %d partitions, want only the 4 that it had to", n)
		}
	})
}

func TestRebalanceLetsAHandlerFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		b := &hearkentest.Broker{Partitions: 2}
		run := b.Start(t, billing(func(context.Context, message) error {
			calls.Add(1)
			time.Sleep(time.Second)
			return nil
		}))
		slow := b.Publish(orders("slow")...)[0]
		synctest.Wait()

		run.Rebalance()
		if revoked, assigned := countEvents(run, hearken.EventRevoked), countEvents(run, hearken.EventAssigned); revoked != 2 || assigned != 4 {
			t.Errorf("%d revoked and %d assigned, want 2 and 4", revoked, assigned)
		}
		if offset := b.Committed("billing", "orders", slow.Partition); offset != 1 {
			t.Errorf("committed %d, want 1", offset)
		}
		if run.Deliver(orders("slow")...); calls.Load() != 2 {
			t.Errorf("%d calls, want 2", calls.Load())
		}
	})
}

func TestNothingTakesEffectAfterACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := billing(func(ctx context.Context, m message) error {
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute):
			}
			m.Send(hearken.Outgoing{Topic: "invoices", Body: m.Body})
			return nil
		})
		b := new(hearkentest.Broker)
		run := b.Start(t, listener)
		b.Publish(orders("interrupted")...)
		synctest.Wait()

		began := time.Now()
		run.Crash()
		if took := time.Since(began); took > 0 {
			t.Errorf("Crash took %v", took)
		}
		if sent, left := len(b.Records("invoices")), len(b.Unfinished("billing", "orders")); sent != 0 || left != 1 {
			t.Errorf("%d sent and %d unfinished, want 0 and 1", sent, left)
		}
		if err, n := run.Stop(), countEvents(run, hearken.EventStopped); err != nil || n != 0 {
			t.Errorf("the dead listener returned %v and reported %d stops", err, n)
		}

		b.Start(t, listener).Deliver(orders("next")...)
		if sent := len(b.Records("invoices")); sent != 2 {
			t.Errorf("%d sent after the restart, want 2", sent)
		}
	})
}

func TestFailuresSayWhatToDo(t *testing.T) {
	failing := func(policy hearken.Policy) *hearken.Listener {
		listener := billing(func(context.Context, message) error { return errBoom })
		listener.Policy = policy
		return listener
	}
	for want, test := range map[string]func(testing.TB, *hearkentest.Broker){
		`did not start: hearken: listener "billing"`: func(t testing.TB, b *hearkentest.Broker) {
			b.Start(t, &hearken.Listener{Name: "billing"})
		},
		`reads ["orders"], not "order"`: func(t testing.TB, b *hearkentest.Broker) {
			b.Start(t, billing(succeed)).Deliver(hearken.Outgoing{Topic: "order"})
		},
		`has no partition 5`: func(t testing.TB, b *hearkentest.Broker) {
			b.Start(t, billing(succeed)).Deliver(hearken.Outgoing{Topic: "orders", Partition: new(int32(5))})
		},
		`waited 24h0m0s for listener "billing" to finish offset 0 of orders/0: it has failed 3 times, last with: boom`: func(t testing.TB, b *hearkentest.Broker) {
			b.Start(t, failing(hearken.Policy{Backoff: hearken.Fixed(10 * time.Hour)})).Deliver(orders("a")...)
		},
		`disk full`: func(t testing.TB, b *hearkentest.Broker) {
			b.Patience = time.Minute
			b.FailPublish("orders-dlt", errors.New("disk full"))
			b.Start(t, failing(hearken.Policy{})).Deliver(orders("a")...)
		},
		`take it from Run.Stop`: func(t testing.TB, b *hearkentest.Broker) {
			b.Start(t, failing(hearken.Policy{DeadLetter: hearken.NoDeadLetter})).Deliver(orders("a")...)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			got := failuresOf(func(t testing.TB) { test(t, new(hearkentest.Broker)) })
			if len(got) != 1 || !strings.Contains(got[0], want) {
				t.Errorf("the test failed with %q, want once with %q", got, want)
			}
		})
	}
}
