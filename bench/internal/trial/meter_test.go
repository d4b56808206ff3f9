package trial

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestMeterTimesTheSteadyState(t *testing.T) {
	job := Job{Records: []int64{10*stride + 7}, WarmUp: 3 * stride, CoolDown: 8 * stride}
	done := false
	meter := NewMeter(job, func() { done = true })
	for offset := range job.Total() {
		if done {
			t.Fatalf("done before offset %d", offset)
		}
		meter.Count(0, offset, 0)
	}
	r := meter.Report()
	if r.Warm.Handled/stride != 3 || r.End.Handled/stride != 8 || !done {
		t.Errorf("report = %+v, done = %t; want marks within a stride after %d and %d", r, done, job.WarmUp, job.CoolDown)
	}
	if r.First.IsZero() || r.Warm.At.Before(r.First) || r.End.At.Before(r.Warm.At) {
		t.Errorf("report = %+v, want the first record and the two marks in that order", r)
	}
}

func TestMeterCountsKeysSideBySide(t *testing.T) {
	const keys, each = 4, 3 * stride
	done := false
	meter := NewMeter(Job{Records: []int64{keys * each, 0}, Keys: keys}, func() { done = true })
	var wg sync.WaitGroup
	for customer := range keys {
		wg.Go(func() {
			for i := range each {
				meter.CountKeyed(0, []byte(Key(customer)), int64(i*keys+customer), 2)
			}
		})
	}
	wg.Wait()

	r := meter.Report()
	if !done || r.Handled != keys*each || r.Checksum != 2*keys*each || r.OutOfOrder != 0 {
		t.Errorf("report = %+v, done = %t; want %d records in order, each worth 2", r, done, keys*each)
	}
	if want := []int64{keys*each - 3, keys*each - 2, keys*each - 1, keys * each}; !slices.Equal(r.Reached, want) {
		t.Errorf("reached %v, want %v", r.Reached, want)
	}
}

func TestMeterEndsATimeBox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := Job{Records: []int64{1000}, WarmUp: 200, CoolDown: 900, BoxWarmUp: 1500 * time.Millisecond, Box: 9500 * time.Millisecond}
		done := make(chan struct{})
		meter := NewMeter(job, func() { close(done) })
		for offset := range int64(10) {
			meter.Count(0, offset, 0)
			time.Sleep(time.Second)
		}
		<-done
		if r := meter.Report(); r.Warm.Handled != 2 || r.End.Handled != 10 || r.End.At.Sub(r.Warm.At) != 8*time.Second {
			t.Errorf("report = %+v, want 8 records in the 8 s after the warm-up", r)
		}
	})
}

func TestMeterNoticesDisorder(t *testing.T) {
	for name, offsets := range map[string][]int64{"swapped": {0, 2, 1}, "repeated": {0, 1, 1}} {
		byPartition := NewMeter(Job{Records: []int64{3}}, func() {})
		byKey := NewMeter(Job{Records: []int64{3}, Keys: 20}, func() {})
		for _, offset := range offsets {
			byPartition.Count(0, offset, 0)
			byKey.CountKeyed(0, []byte(Key(19)), offset, 0)
		}
		if byPartition.Report().OutOfOrder == 0 || byKey.Report().OutOfOrder == 0 {
			t.Errorf("%s: offsets %v passed as in order", name, offsets)
		}
	}
}

func TestAFaultyOrderFailsOnce(t *testing.T) {
	meter := NewMeter(Job{Keys: 1}, func() {})
	sound, faulty := []byte(`{"faulty":false}`), []byte(`{"faulty":true}`)
	for i, call := range []struct {
		offset int64
		body   []byte
		want   error
	}{{0, faulty, ErrFaulty}, {0, faulty, nil}, {1, sound, nil}, {2, faulty, ErrFaulty}} {
		if err := meter.FailOnce([]byte(Key(0)), call.offset, call.body); !errors.Is(err, call.want) {
			t.Errorf("call %d returned %v, want %v", i, err, call.want)
		}
	}
	if got := meter.Report().Failures; got != 2 {
		t.Errorf("%d failures, want 2", got)
	}
}
