package trial

import (
	"sync"
	"testing"
)

func TestMeterTimesTheRecordsAfterTheWarmUp(t *testing.T) {
	job := Job{Records: []int64{10*stride + 7, 0, 1, 5 * stride}, WarmUp: 3 * stride}
	done := 0
	meter := NewMeter(job, func() { done++ })
	var wg sync.WaitGroup
	for p, records := range job.Records {
		wg.Go(func() {
			for offset := range records {
				meter.Count(int32(p), offset, 2)
			}
		})
	}
	wg.Wait()

	r := meter.Report()
	if done != 1 {
		t.Errorf("done was called %d times, want once", done)
	}
	if r.Handled != job.Total() || r.End.Handled != job.Total() || r.Checksum != 2*job.Total() || r.OutOfOrder != 0 {
		t.Errorf("report = %+v, want %d records in order, each worth 2", r, job.Total())
	}
	if r.Warm.Handled < job.WarmUp || r.Warm.Handled >= job.WarmUp+stride {
		t.Errorf("the warm-up ended at record %d, want within a stride after %d", r.Warm.Handled, job.WarmUp)
	}
	if r.First.IsZero() || r.Warm.At.Before(r.First) || r.End.At.Before(r.Warm.At) {
		t.Errorf("report = %+v, want the first record, the warm-up's end and the last record in that order", r)
	}
}

func TestMeterNoticesDisorder(t *testing.T) {
	for name, offsets := range map[string][]int64{
		"swapped":  {0, 2, 1},
		"repeated": {0, 1, 1},
		"skipped":  {0, 2},
	} {
		meter := NewMeter(Job{Records: []int64{3}}, func() {})
		for _, offset := range offsets {
			meter.Count(0, offset, 0)
		}
		if meter.Report().OutOfOrder == 0 {
			t.Errorf("%s: offsets %v passed as in order", name, offsets)
		}
	}
}
