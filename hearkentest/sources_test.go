package hearkentest_test

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func matching(pattern string, handle func(context.Context, message) error) *hearken.Listener {
	l := billing(handle)
	l.Topics, l.Pattern = nil, regexp.MustCompile(pattern)
	return l
}

func fixed(handle func(context.Context, message) error, ids ...int32) *hearken.Listener {
	l := billing(handle)
	l.Topics = nil
	for _, id := range ids {
		l.Partitions = append(l.Partitions, hearken.Partition{Topic: "orders", ID: id})
	}
	return l
}

func fail(context.Context, message) error { return errBoom }

func wantReading(t *testing.T, l *hearken.Listener, want ...string) {
	t.Helper()
	synctest.Wait()
	var got []string
	for _, p := range l.Status().Partitions {
		got = append(got, p.Topic)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("it reads %q, want %q", got, want)
	}
}

func TestPatternMatchesWholeNamesNowAndLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, l := &hearkentest.Broker{}, matching(`eu|eu-\w+`, succeed)
		b.Publish(hearkentest.JSON("eu-north", "", "a"), hearkentest.JSON("not-eu-north", "", "b"))
		b.Start(t, l)
		wantReading(t, l, "eu-north")

		b.Publish(hearkentest.JSON("eu-south", "", "c"), hearkentest.JSON("eu-south.old", "", "d"))
		wantReading(t, l, "eu-north", "eu-south")
	})
}

func TestPatternLeavesOutTheListenersOwnTopics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, l := &hearkentest.Broker{}, matching(`.*`, fail)
		l.Start, l.Policy = hearken.Latest(), hearken.Policy{Attempts: 1, Later: []time.Duration{time.Minute}}
		run := b.Start(t, l)
		if got := run.Deliver(orders("a")...)[0]; got.Destination != "orders-dlt" || len(got.Errs) != 2 {
			t.Errorf("got %+v", got)
		}
		wantReading(t, l, "billing.orders.retry.60000", "orders")

		run.Crash()
		b.Start(t, l)
		wantReading(t, l, "billing.orders.retry.60000", "orders")
	})
}

func TestFixedPartitionsAreNotShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, first, second := &hearkentest.Broker{Partitions: 3}, fixed(succeed, 2, 1), fixed(succeed, 2)
		run := b.Start(t, first)
		b.Start(t, second)
		wantReading(t, first, "orders", "orders")
		wantReading(t, second, "orders")

		got := run.Deliver(orders("a")[0], hearken.Outgoing{Topic: "orders", Partition: new(int32(1)), Body: []byte(`"b"`)})
		for i, partition := range []int32{2, 1} {
			if got[i].Outcome != hearken.Succeeded || got[i].Partition != partition || b.Committed("billing", "orders", partition) != 1 {
				t.Errorf("got %+v, want it committed in partition %d", got[i], partition)
			}
		}
	})
}

func TestFixedPartitionsGetTheirRetriesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, l := &hearkentest.Broker{Partitions: 3}, fixed(fail, 1)
		l.Policy = hearken.Policy{Attempts: 1, Later: []time.Duration{time.Minute}}
		if got := b.Start(t, l).Deliver(orders("a")...)[0]; got.Outcome != hearken.DeadLettered || len(got.Errs) != 2 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestWhatIsNotReadFailsTheTest(t *testing.T) {
	for want, test := range map[string]func(testing.TB, *hearkentest.Broker){
		"has no partition 2": func(t testing.TB, b *hearkentest.Broker) { b.Start(t, fixed(succeed, 2)) },
		"ExactlyOnce rests on": func(t testing.TB, b *hearkentest.Broker) {
			l := fixed(succeed, 0)
			l.ExactlyOnce = true
			b.Start(t, l)
		},
		"not that partition": func(t testing.TB, b *hearkentest.Broker) {
			b.Start(t, fixed(succeed, 0)).Deliver(hearken.Outgoing{Topic: "orders", Partition: new(int32(1))})
		},
		`not "orders-dlt"`: func(t testing.TB, b *hearkentest.Broker) {
			b.Start(t, matching(`orders.*`, succeed)).Deliver(hearken.Outgoing{Topic: "orders-dlt"})
		},
	} {
		failures := failuresOf(func(t testing.TB) { test(t, &hearkentest.Broker{Partitions: 2}) })
		if len(failures) != 1 || !strings.Contains(failures[0], want) {
			t.Errorf("the test failed with %q, want %q", failures, want)
		}
	}
}

func TestLagGrowsWhileNothingIsFetched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, l := &hearkentest.Broker{}, billing(succeed)
		l.Buffer.Records = 4
		l.Pause()
		b.Start(t, l)
		for _, want := range []int64{20, 40} {
			b.Publish(numbered(20)...)
			synctest.Wait()
			if got := l.Status().Partitions[0].Lag; got != want {
				t.Errorf("the lag is %d, want %d", got, want)
			}
		}
	})
}
