package hearken_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

// After some thousands of quick calls, one worker runs through the records of many keys.

func TestASlowCallAmongQuickOnesCostsOnlyItsKey(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		const n, slow = 6000, 3000
		var handled atomic.Int64
		l := each(func(_ context.Context, m message) error {
			if m.Offset == slow {
				time.Sleep(10 * time.Second)
			}
			handled.Add(1)
			return nil
		})
		l.Order = hearken.ByKey
		b.Publish(append(numbered(n), keyed(strconv.Itoa(slow), "behind"))...)
		run := b.Start(t, l)
		elapse(10 * time.Millisecond)
		equal(t, "handled beside the slow call", handled.Load(), n-1)
		elapse(10 * time.Second)
		equal(t, "handled after it", handled.Load(), n+1)
		stop(t, run)
	})
}

func TestQuickCallsKeepKeyOrderThroughFailuresStallsAndRebalances(t *testing.T) {
	for seed := range 40 / min(scale, 5) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) { sprintThroughTrouble(t, b, uint64(seed)) })
		})
	}
}

func sprintThroughTrouble(t *testing.T, b *hearkentest.Broker, seed uint64) {
	const n = 8000
	random := rand.New(rand.NewPCG(seed, 0))
	b.Partitions = 1 + random.IntN(3)
	keys, lots := 20<<random.IntN(8), make([]int, n)
	previous, latest := make([]int, n), map[int]int{} // of the same key, from 1
	for i := range n {
		key := random.IntN(keys)
		lots[i], previous[i], latest[key] = random.IntN(3000), latest[key], i+1
		b.Publish(keyed(strconv.Itoa(key), strconv.Itoa(i)))
	}

	var mu sync.Mutex
	successes, sent := make([]int, n), 0
	l := each(func(_ context.Context, m message) error {
		i, _ := strconv.Atoi(m.Value)
		switch lot := lots[i]; {
		case lot == 0:
			time.Sleep(5 * time.Millisecond)
		case lot < 30 && m.Attempt == 1:
			return errBoom
		}
		mu.Lock()
		defer mu.Unlock()
		if previous[i] > 0 && successes[previous[i]-1] == 0 {
			t.Errorf("record %d overtook %d", i, previous[i]-1)
		}
		if successes[i]++; lots[i]%100 == 99 {
			m.Send(hearken.Outgoing{Topic: "out", Body: m.Body})
			sent++
		}
		return nil
	})
	l.Order, l.Workers, l.ExactlyOnce = hearken.ByKey, 1<<random.IntN(6), random.IntN(3) == 0
	l.Buffer.Records = 1500 // so that every checkpoint fits
	l.Policy = hearken.Policy{Backoff: hearken.Fixed(3 * time.Millisecond), Breaker: hearken.Breaker{After: hearken.Never}}
	run := b.Start(t, l)
	for range 3 {
		elapse(time.Duration(random.IntN(4000)) * time.Microsecond)
		run.Rebalance()
	}
	elapse(time.Minute)
	stop(t, run)
	for i, times := range successes {
		if times != 1 {
			t.Fatalf("record %d succeeded %d times", i, times)
		}
	}
	equal(t, "outputs", len(b.Records("out")), sent)
}

func TestAnObserverThatExitsItsGoroutineFailsNoRecord(t *testing.T) {
	for name, order := range orders {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				const n = 4000
				var firstCalls atomic.Int64
				l := each(func(_ context.Context, m message) error {
					if m.Attempt == 1 {
						firstCalls.Add(1)
					}
					return nil
				})
				l.Order, l.Workers = order, 1
				l.Observer.Finished = func(r hearken.Result) {
					if r.Offset == 3000 {
						runtime.Goexit()
					}
				}
				b.Publish(numbered(n)...)
				run := b.Start(t, l)
				elapse(time.Minute)
				equal(t, "first attempts", firstCalls.Load(), n)
				stop(t, run)
			})
		})
	}
}
