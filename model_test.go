package hearken_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

// Under any settings, with failures, rebalances and clean restarts, every record ends
// in exactly one way, and each lane runs one call at a time and in order.
func TestEveryRecordEndsOnceUnderRandomSettings(t *testing.T) {
	for seed := range uint64(200 / scale) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) { randomRun(t, b, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// A script says how a record's handler behaves.
type script struct {
	takes    time.Duration
	failures int // before it succeeds; negative for ever
	err      error
}

func randomRun(t *testing.T, b *hearkentest.Broker, rng *rand.Rand) {
	b.Partitions = oneOf(rng, 1, 3)
	scripts := make([]script, 200)
	for i := range scripts {
		scripts[i].takes = oneOf(rng, 0, 0, 0, time.Millisecond, 300*time.Millisecond)
		if rng.IntN(8) == 0 {
			scripts[i].failures = oneOf(rng, 1, 2, -1)
			scripts[i].err = oneOf(rng, errBoom, errBoom, hearken.Permanent(errBoom))
		}
		b.Publish(keyed(strconv.Itoa(rng.IntN(12)), strconv.Itoa(i)))
	}

	shape, order := oneOf(rng, "Each", "Async", "Batch", "FailedAt"), oneOf(rng, "ByPartition", "ByKey", "Unordered")
	laneOf := func(r hearken.Record) string {
		return map[string]string{"ByPartition": fmt.Sprint(r.Partition), "ByKey": string(r.Key), "Unordered": string(r.Body)}[order]
	}
	var mu sync.Mutex
	busy, calls := map[string]bool{}, map[int]int{}
	l := listen(shapes[shape](func(_ context.Context, m message) error {
		i, _ := strconv.Atoi(m.Value)
		lane := laneOf(m.Record)
		mu.Lock()
		equal(t, "lane "+lane+" is busy", busy[lane], false)
		busy[lane] = true
		mu.Unlock()
		time.Sleep(scripts[i].takes)
		mu.Lock()
		defer mu.Unlock()
		busy[lane] = false

		m.Send(hearken.Outgoing{Topic: "out", Key: []byte(lane), Body: m.Body})
		if calls[i]++; scripts[i].failures < 0 || calls[i] <= scripts[i].failures {
			return scripts[i].err
		}
		return nil
	}))
	l.Order, l.Workers, l.Grace = orders[order], oneOf(rng, 0, 1, 4), time.Hour
	l.Buffer.Records, l.Commit.EachRecord = oneOf(rng, 0, 4, 50), rng.IntN(5) == 0
	t.Logf("%s, %s, %d partitions, %d workers, %+v, %+v", shape, order, b.Partitions, l.Workers, l.Buffer, l.Commit)

	run := b.Start(t, l)
	for range 6 {
		elapse(time.Duration(rng.IntN(2000)) * time.Millisecond)
		if rng.IntN(2) == 0 {
			run.Rebalance()
		} else {
			stop(t, run)
			run = b.Start(t, l)
		}
	}
	elapse(time.Hour)
	equal(t, "unfinished", bodies(b.Unfinished(group, topic)), nil)

	ends, last := map[string]int{}, map[string]int{}
	for _, out := range b.Records("out") {
		i, _ := strconv.Atoi(string(out.Body))
		if before, seen := last[string(out.Key)]; seen && i <= before {
			t.Errorf("lane %s sent %d after %d", out.Key, i, before)
		}
		last[string(out.Key)] = i
		ends[string(out.Body)]++
	}
	dead := bodies(b.Records(dlt))
	for _, body := range dead {
		ends[body]++
	}
	for i, s := range scripts {
		body := strconv.Itoa(i)
		equal(t, "endings of "+body, ends[body], 1)
		if s.failures <= 0 {
			equal(t, body+" is dead", slices.Contains(dead, body), s.failures < 0)
		}
	}
}
