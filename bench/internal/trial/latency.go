package trial

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// StampedBytes is the size of a body that starts with the time at which it was sent.
const StampedBytes = 200

var epoch = time.Now()

// Feed runs listen, and meanwhile sends the job's records at its pace, to each
// partition in turn. No send waits for another, so a slow one hides no delay.
func Feed(ctx context.Context, job Job, send func(ctx context.Context, partition int32, body []byte) error, listen func(context.Context) error) error {
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return listen(running) })
	start := time.Now()
	for i := int64(0); i < job.Total() && running.Err() == nil; i++ {
		time.Sleep(time.Until(start.Add(time.Duration(i) * job.Pace)))
		group.Go(func() error {
			body := make([]byte, StampedBytes)
			binary.BigEndian.PutUint64(body, uint64(time.Since(epoch)))
			// The last record may be handled, which ends the run, before it is confirmed.
			return send(context.WithoutCancel(ctx), int32(i%int64(len(job.Records))), body)
		})
	}
	return group.Wait()
}

// Arrived is [Meter.Count] for a record of [Feed], and notes how long it took.
func (m *Meter) Arrived(partition int32, offset int64, body []byte) {
	took := time.Since(epoch) - time.Duration(binary.BigEndian.Uint64(body))
	m.mu.Lock()
	m.latencies = append(m.latencies, took)
	m.mu.Unlock()
	m.Count(partition, offset, int64(len(body)))
}

// percentiles leaves out the first fifth, which waited for the listener to start.
func percentiles(latencies []time.Duration) (p50, p99 time.Duration) {
	if len(latencies) == 0 {
		return 0, 0
	}
	steady := slices.Sorted(slices.Values(latencies[len(latencies)/5:]))
	return steady[len(steady)/2], steady[len(steady)*99/100]
}
