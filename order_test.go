package hearken_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func TestAStuckKeyCostsOnlyItselfEvenAcrossARestart(t *testing.T) {
	const others = 200_000 / scale
	for _, shape := range []string{"Each", "FailedAt"} {
		t.Run(shape, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				var handled atomic.Int64
				var attempts journal[int]
				l := listen(shapes[shape](func(_ context.Context, m message) error {
					if m.Value == "stuck" {
						attempts.add(m.Attempt)
						return errBoom
					}
					handled.Add(1)
					return nil
				}))
				l.Order, l.Policy, l.Buffer.Records = hearken.ByKey, hearken.Policy{Attempts: hearken.Forever, Backoff: hearken.Fixed(time.Minute)}, 10_000/scale
				b.Publish(append(records("stuck"), numbered(others)...)...)

				for range 2 {
					run := b.Start(t, l)
					elapse(90 * time.Second)
					stop(t, run)
					equal(t, "handled", handled.Load(), others)
					equal(t, "done past the offset", eventsOf(run, hearken.EventCheckpointLeft)[0].Count, others)
				}
				equal(t, "attempts", attempts.all(), []int{1, 2, 3, 4})
				equal(t, "committed", b.Committed(group, topic, 0), 0)
			})
		})
	}
}

func TestWorkersAreAllUsedAndNeverExceeded(t *testing.T) {
	tests := map[string]struct {
		order               hearken.Order
		partitions, workers int
		key                 func(hearken.Record) []byte
		want                int64
	}{
		"every partition":    {hearken.ByPartition, 100, 0, nil, 100},
		"fewer than that":    {hearken.ByPartition, 8, 3, nil, 3},
		"keys":               {hearken.ByKey, 1, 500, nil, 500},
		"keys by default":    {hearken.ByKey, 1, 0, nil, 64},
		"the user's keys":    {hearken.ByKey, 1, 500, func(r hearken.Record) []byte { return r.Body[:1] }, 10},
		"records of no key":  {hearken.ByKey, 1, 500, func(hearken.Record) []byte { return nil }, 500},
		"records regardless": {hearken.Unordered, 1, 500, nil, 500},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				var running atomic.Int64
				var levels journal[int64]
				l := each(func(context.Context, message) error {
					levels.add(running.Add(1))
					time.Sleep(time.Second)
					running.Add(-1)
					return nil
				})
				b.Partitions, l.Order, l.Workers, l.Key = tt.partitions, tt.order, tt.workers, tt.key
				b.Start(t, l).Deliver(numbered(2000)...)
				equal(t, "most at once", slices.Max(levels.all()), tt.want)
			})
		})
	}
}

func TestPartitionsTakeTurnsOnOneWorker(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var partitions journal[int32]
		l := each(func(_ context.Context, m message) error {
			partitions.add(m.Partition)
			time.Sleep(time.Second)
			return nil
		})
		b.Partitions, l.Workers = 2, 1
		b.Start(t, l).Deliver(append(onPartition(0, numbered(100)...), onPartition(1, numbered(100)...)...)...)
		if first := partitions.all()[:3]; !slices.Contains(first, 0) || !slices.Contains(first, 1) {
			t.Errorf("the first calls were of partitions %v", first)
		}
	})
}

func TestAKeyThatFillsItsShareIsReportedAndStarvesNoPartition(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var handled atomic.Int64
		var healed atomic.Bool
		l := each(func(_ context.Context, m message) error {
			if string(m.Key) == "hot" && !healed.Load() {
				return hearken.RetryAfter(time.Second, nil)
			}
			handled.Add(1)
			return nil
		})
		b.Partitions, l.Order, l.Buffer.Records = 2, hearken.ByKey, 100
		b.Publish(onPartition(0, slices.Repeat(records("hot"), 5000)...)...)
		run := b.Start(t, l)
		elapse(time.Minute)
		b.Publish(onPartition(1, numbered(1000)...)...)
		elapse(time.Minute)

		equal(t, "handled", handled.Load(), 1000)
		blocking := eventsOf(run, hearken.EventKeyBlocking)
		equal(t, "reports", fmt.Sprintf("%d of %s with %d", len(blocking), blocking[0].Key, blocking[0].Count), "1 of hot with 50")
		healed.Store(true)
		elapse(time.Minute)
		equal(t, "handled", handled.Load(), 6000)
	})
}

func TestAPanickingKeyFunctionFailsOnlyItsRecord(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := failing(nil)
		l.Order, l.Key = hearken.ByKey, func(r hearken.Record) []byte { return []byte{r.Body[1]} }
		b.Start(t, l).Deliver(records("aa", "b", "cc")...)
		equal(t, "dead letters", bodies(b.Records(dlt)), []string{"b"})
	})
}

func TestAPartitionThatArrivesAfterAKeyFilledTheBufferIsServed(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		l := each(func(_ context.Context, m message) error { return map[string]error{"stuck": errNotNow}[m.Value] })
		b.Partitions, l.Order, l.Buffer.Records = 2, hearken.ByKey, 100
		member := *l
		leaver, stayer := b.Start(t, l), b.Start(t, &member)
		elapse(time.Second)
		own := eventsOf(stayer, hearken.EventAssigned)[0].Partition
		b.Publish(onPartition(own, slices.Repeat(records("stuck"), 200)...)...)
		elapse(5 * time.Second)
		stop(t, leaver)
		for range 2 {
			b.Publish(onPartition(1-own, numbered(10)...)...)
			elapse(time.Second)
		}
		equal(t, "committed", b.Committed(group, topic, 1-own), 20)
	})
}

func TestTheWorkersOfABurstDoNotStay(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		const burst = 1000
		var handled atomic.Int64
		l := each(func(context.Context, message) error {
			time.Sleep(time.Second)
			handled.Add(1)
			return nil
		})
		l.Order, l.Workers = hearken.Unordered, burst
		run := b.Start(t, l)
		for range 2 {
			b.Publish(numbered(burst)...)
			elapse(time.Second / 2)
			busy := runtime.NumGoroutine()
			elapse(5 * time.Second)
			if gone := busy - runtime.NumGoroutine(); gone < burst*9/10 {
				t.Errorf("%d of %d workers have gone", gone, burst)
			}
		}
		equal(t, "handled", handled.Load(), 2*burst)
		stop(t, run)
	})
}
