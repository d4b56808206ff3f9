package hearken_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

// batching returns a listener that writes down each batch, as "a1 b1", before it handles it.
func batching(limits hearken.BatchLimits, decode hearken.Decoder[string], handle func([]message) error) (*hearken.Listener, *journal[string]) {
	var calls journal[string]
	return listen(hearken.Batch(decode, limits, func(_ context.Context, batch []message) error {
		var labels []string
		for _, m := range batch {
			labels = append(labels, label(m))
		}
		calls.add(strings.Join(labels, " "))
		return handle(batch)
	})), &calls
}

func indexOf(batch []message, value string) int {
	return slices.IndexFunc(batch, func(m message) bool { return m.Value == value })
}

func succeed([]message) error { return nil }

// failOn fails every batch that holds the value.
func failOn(value string, err func(i, n int) error) func([]message) error {
	return func(batch []message) error {
		if i := indexOf(batch, value); i >= 0 {
			return err(i, len(batch))
		}
		return nil
	}
}

func TestWhatABatchRunsAgain(t *testing.T) {
	tests := map[string]struct {
		err  func(i, n int) error
		want []string
	}{
		"plain error":  {func(int, int) error { return errBoom }, []string{"a1 b1 c1 d1", "a2 b2 c2 d2", "a2 b2", "a2", "b2", "c2 d2"}},
		"permanent":    {func(int, int) error { return hearken.Permanent(errBoom) }, []string{"a1 b1 c1 d1", "a1 b1", "a1", "b1", "c1 d1"}},
		"a bad index":  {func(int, int) error { return hearken.FailedAt(9, errBoom) }, []string{"a1 b1 c1 d1", "a2 b2 c2 d2", "a2 b2", "a2", "b2", "c2 d2"}},
		"a bad length": {func(int, int) error { return hearken.FailedEach(nil) }, []string{"a1 b1 c1 d1", "a2 b2 c2 d2", "a2 b2", "a2", "b2", "c2 d2"}},
		"FailedAt":     {func(i, _ int) error { return hearken.FailedAt(i, errBoom) }, []string{"a1 b1 c1 d1", "b2 c1 d1", "c1 d1"}},
		"FailedAt for good": {
			func(i, _ int) error { return hearken.Permanent(hearken.FailedAt(i, errBoom)) }, []string{"a1 b1 c1 d1", "c1 d1"},
		},
		"FailedEach": {func(i, n int) error {
			errs := make([]error, n)
			errs[i] = errBoom
			return hearken.FailedEach(errs)
		}, []string{"a1 b1 c1 d1", "b2"}},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				l, calls := batching(hearken.BatchLimits{}, hearken.String, failOn("b", tt.err))
				l.Policy = hearken.Policy{Attempts: 2, Backoff: hearken.Fixed(time.Minute)}
				b.Publish(records("a", "b", "c", "d")...)
				run := b.Start(t, l)
				elapse(time.Second)
				if left := bodies(b.Unfinished(group, topic)); len(left) > 0 && !slices.Contains(left, "d") {
					t.Errorf("d is stored as done ahead of its lane: unfinished are %v", left)
				}
				elapse(time.Hour)
				equal(t, "calls", calls.all(), tt.want)
				equal(t, "dead letters", bodies(b.Records(dlt)), []string{"b"})
				equal(t, "committed", b.Committed(group, topic, 0), 4)
				equal(t, "misuse is reported", len(eventsOf(run, hearken.EventMisuse)) > 0, strings.HasPrefix(name, "a bad"))
			})
		})
	}
}

func TestOneBadRecordIn512Costs18CallsAndOneDeadLetter(t *testing.T) {
	for name, order := range orders {
		for _, bad := range []string{"0", "300", "511"} {
			t.Run(name+"/"+bad, func(t *testing.T) {
				bubble(t, func(t *testing.T, b *hearkentest.Broker) {
					l, calls := batching(hearken.BatchLimits{Size: 512, Wait: time.Second}, hearken.String, failOn(bad, func(int, int) error { return errBoom }))
					l.Order = order
					b.Start(t, l).Deliver(numbered(512)...)
					equal(t, "calls", len(calls.all()), 5+18)
					equal(t, "dead letters", bodies(b.Records(dlt)), []string{bad})
				})
			})
		}
	}
}

func TestUndecodableRecordsStayOutOfABatch(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		registryUp := time.Now().Add(time.Millisecond)
		decode := func(ctx context.Context, r *hearken.Record, v *string) error {
			switch {
			case string(r.Body) == "garbage":
				return hearken.Permanent(errBoom)
			case string(r.Body) == "later" && time.Now().Before(registryUp):
				panic("the registry is down")
			}
			return hearken.String(ctx, r, v)
		}
		l, calls := batching(hearken.BatchLimits{}, decode, func(batch []message) error {
			if i := indexOf(batch, "b"); i >= 0 && batch[i].Attempt == 1 {
				return hearken.FailedAt(i, errBoom)
			}
			return nil
		})
		b.Start(t, l).Deliver(records("a", "garbage", "b", "later", "c")...)
		equal(t, "calls", calls.all(), []string{"a1 b1", "b2 later2 c1"})
		equal(t, "dead letters", bodies(b.Records(dlt)), []string{"garbage"})
	})
}

func TestBatchLimits(t *testing.T) {
	tests := map[string]struct {
		limits hearken.BatchLimits
		want   []string
	}{
		"Size":         {hearken.BatchLimits{Size: 3, Wait: time.Minute}, []string{"a1 b1 c1", "d1"}},
		"Bytes":        {hearken.BatchLimits{Bytes: 5, Wait: time.Minute}, []string{"a1 b1", "c1 d1"}},
		"Wait":         {hearken.BatchLimits{Wait: 2500 * time.Millisecond}, []string{"a1 b1 c1", "d1"}},
		"no Wait":      {hearken.BatchLimits{}, []string{"a1", "b1", "c1", "d1"}},
		"PerPartition": {hearken.BatchLimits{Wait: time.Minute, PerPartition: true}, []string{"a1 c1", "b1 d1"}},
	}
	for name, tt := range tests {
		for orderName, order := range orders {
			t.Run(name+"/"+orderName, func(t *testing.T) {
				bubble(t, func(t *testing.T, b *hearkentest.Broker) {
					l, calls := batching(tt.limits, hearken.String, succeed)
					b.Partitions, l.Order = 2, order
					b.Start(t, l)
					for i, body := range []string{"a", "b", "c", "d"} {
						b.Publish(onPartition(int32(i%2), keyed("k", body))...)
						elapse(time.Second)
					}
					elapse(time.Hour)
					equal(t, "calls", calls.all(), tt.want)
				})
			})
		}
	}
}

func TestStopAndRevokeFlushThePartialBatch(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, calls := batching(hearken.BatchLimits{Wait: time.Hour}, hearken.String, succeed)
		run := b.Start(t, l)
		began := time.Now()
		for _, end := range []func(){run.Rebalance, func() { stop(t, run) }} {
			b.Publish(records("a", "b")...)
			elapse(time.Second)
			end()
		}
		equal(t, "calls, and when", fmt.Sprint(calls.all(), time.Since(began)), "[a1 b1 a1 b1] 2s")
		equal(t, "committed", b.Committed(group, topic, 0), 4)
	})
}

func TestWaitingBatchesStarveNoPartition(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, _ := batching(hearken.BatchLimits{PerPartition: true}, hearken.String, func(batch []message) error {
			if batch[0].Partition < 2 {
				return errNotNow
			}
			return nil
		})
		b.Partitions, l.Buffer.Records = 4, 1000
		b.Publish(append(onPartition(0, numbered(2000)...), onPartition(1, numbered(2000)...)...)...)
		b.Start(t, l)
		elapse(5 * time.Second)
		b.Publish(onPartition(3, numbered(10)...)...)
		elapse(time.Second)
		equal(t, "committed", b.Committed(group, topic, 3), 10)
	})
}

func TestRoomThatAFailedBatchFreesGoesToOtherKeys(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l, _ := batching(hearken.BatchLimits{Size: 100, Wait: time.Second}, hearken.String, failOn("stuck", func(i, _ int) error {
			time.Sleep(time.Second)
			return hearken.FailedAt(i, errNotNow)
		}))
		b.Partitions, l.Order, l.Buffer.Records = 2, hearken.ByKey, 200
		b.Start(t, l)
		outs := onPartition(0, append(slices.Repeat(records("k"), 99), keyed("k", "stuck"), keyed("x", "other"))...)
		b.Publish(outs[:10]...)
		elapse(time.Millisecond)
		b.Publish(outs[10:]...)
		elapse(time.Minute)
		equal(t, "unfinished", bodies(b.Unfinished(group, topic)), []string{"stuck"})
	})
}

func TestHalvesDoNotOvertakeARecordThatStaysBehind(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var decodes, done journal[string]
		decode := func(ctx context.Context, r *hearken.Record, v *string) error {
			if string(r.Body) == "k1" {
				if decodes.add("k1"); len(decodes.all()) == 2 {
					return errBoom
				}
			}
			return hearken.String(ctx, r, v)
		}
		l, _ := batching(hearken.BatchLimits{}, decode, func(batch []message) error {
			if indexOf(batch, "bad") >= 0 {
				return hearken.Permanent(errBoom)
			}
			for _, m := range batch {
				if string(m.Key) == "k" {
					done.add(m.Value)
				}
			}
			return nil
		})
		l.Order = hearken.ByKey
		b.Start(t, l).Deliver(keyed("k", "k1"), keyed("x", "bad"), keyed("y", "y"), keyed("k", "k2"), keyed("z", "z"), keyed("w", "w"))
		equal(t, "order", done.all(), []string{"k1", "k2"})
	})
}
