package drivertest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
)

const (
	enduranceRate    = 1000 // records a second
	enduranceBursts  = 10   // a second
	enduranceSamples = 40
)

// Endure feeds a listener for so long, and fails if its heap or its goroutines grow (I12) or a
// record is left unfinished. Every key is new, one record in a hundred fails, and a second
// member comes and goes. As with [Run], no other test may be running.
func Endure(t *testing.T, h Harness, duration time.Duration) {
	f := newFixture(t, h, testCase{partitions: 4})
	r := &endurance{fixture: f, ended: make([]atomic.Bool, int(duration.Seconds())*enduranceRate)}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	resident := r.run(ctx)

	var heaps, goroutines []int
	for sample := range enduranceSamples {
		from, to := sample*len(r.ended)/enduranceSamples, (sample+1)*len(r.ended)/enduranceSamples
		visit, leave := context.WithCancel(ctx)
		visitor := r.run(visit)
		r.feed(from, (from+to)/2)
		leave()
		if err := <-visitor; err != nil {
			t.Fatalf("the second member's Run returned %v", err)
		}
		r.feed((from+to)/2, to)
		heaps, goroutines = append(heaps, liveHeap()>>10), append(goroutines, runtime.NumGoroutine())
	}
	if !poll(func() bool { return int(r.count.Load()) == len(r.ended) }) {
		t.Errorf("%d of %d records ended", r.count.Load(), len(r.ended))
	}
	stop()
	if err := <-resident; err != nil {
		t.Errorf("Run returned %v", err)
	}
	t.Logf("%d records, %d failed calls", len(r.ended), r.failures.Load())
	wantFlat(t, "KiB of live heap", heaps, 512)
	wantFlat(t, "goroutines", goroutines, 4)
}

// An endurance keeps nothing that grows, unlike a fixture's journals.
type endurance struct {
	*fixture
	ended           []atomic.Bool // by the record's number
	count, failures atomic.Int64
}

// run starts a member, and returns what its Run will.
func (r *endurance) run(ctx context.Context) <-chan error {
	l := r.listener(hearken.Each(hearken.String, r.handle))
	l.Order, l.Commit = hearken.ByKey, hearken.Commit{}
	l.Key = func(rec hearken.Record) []byte { return rec.Body }
	if r.has(Delays) {
		l.Policy.Later = []time.Duration{time.Second}
	}
	l.Observer.Finished = func(result hearken.Result) {
		number, _, _ := bytes.Cut(result.Body, []byte("/"))
		if n, err := strconv.Atoi(string(number)); err == nil && result.Outcome != hearken.Delayed && !r.ended[n].Swap(true) {
			r.count.Add(1)
		}
	}
	done := make(chan error, 1)
	go func() { done <- l.Run(ctx, r.server.Broker()) }()
	return done
}

// handle fails as many attempts as the record's last digit says.
func (r *endurance) handle(_ context.Context, m hearken.Message[string]) error {
	if m.Attempt > int(m.Value[len(m.Value)-1]-'0') {
		return nil
	}
	r.failures.Add(1)
	return errors.New("record " + m.Value + " failed")
}

// feed publishes the numbered records at a steady rate. Those that fail end after a retry in
// place, after a delay, or as dead letters.
func (r *endurance) feed(from, to int) {
	const burst = enduranceRate / enduranceBursts
	tick := time.NewTicker(time.Second / enduranceBursts)
	defer tick.Stop()
	random := rand.New(rand.NewPCG(uint64(from), 0))
	for ; from < to; from += burst {
		var records []hearken.Outgoing
		for n := from; n < min(from+burst, to); n++ {
			failures := 0
			if random.IntN(100) == 0 {
				failures = []int{1, 3, 9}[random.IntN(3)]
			}
			records = append(records, r.record(n%r.width, fmt.Sprint(n, "/", failures)))
		}
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		err := r.publisher.Publish(ctx, records...)
		cancel()
		if err != nil {
			r.Fatal(err)
		}
		<-tick.C
	}
}

func liveHeap() int {
	runtime.GC()
	runtime.GC() // a pool empties in two collections
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// wantFlat compares the last quarter of the samples with the second. The first is a warm-up.
func wantFlat(t *testing.T, what string, samples []int, slack int) {
	t.Helper()
	median := func(quarter int) int {
		part := samples[quarter*len(samples)/4 : (quarter+1)*len(samples)/4]
		return slices.Sorted(slices.Values(part))[len(part)/2]
	}
	t.Logf("%s, by quarter: %d, %d, %d, %d", what, median(0), median(1), median(2), median(3))
	if median(3) > median(1)+slack {
		t.Errorf("%s grew from %d to %d: %v", what, median(1), median(3), samples)
	}
}
