package trial

import (
	"errors"
	"sync"
	"sync/atomic"
)

// A Sample is a record to publish.
type Sample struct {
	Key  []byte `json:"key"`
	Body []byte `json:"body"`
}

// Publish has the job's workers share its records. Each call of send must return
// once its records are confirmed. In the meter each worker is a key.
func Publish[R any](job Job, meter *Meter, record func(Sample) R, send func([]R) error) error {
	var (
		claimed atomic.Int64
		workers sync.WaitGroup
	)
	total, perCall, errs := job.Total(), int64(job.PerCall), make([]error, job.Workers)
	for w := range job.Workers {
		workers.Go(func() {
			lane, records := []byte(Key(w)), make([]R, 0, perCall)
			for {
				from := claimed.Add(perCall) - perCall
				if from >= total {
					return
				}
				to := min(from+perCall, total)
				records = records[:0]
				for i := from; i < to; i++ {
					records = append(records, record(job.Samples[i%int64(len(job.Samples))]))
				}
				if errs[w] = send(records); errs[w] != nil {
					return
				}
				for i := from; i < to; i++ {
					meter.CountKeyed(0, lane, i, 0)
				}
			}
		})
	}
	workers.Wait()
	return errors.Join(errs...)
}
