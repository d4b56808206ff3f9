//go:build !race

package kafka_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// Lateness is only logged: on a busy machine it measures the machine.
func TestHeapAndTimingBesideAMillionWaitingRetries(t *testing.T) {
	kafkatest.OnReal(t, func(t *testing.T, c *cluster) {
		const (
			waiting, timed, partitions = 1_000_000, 20, 4
			short, long                = 200 * time.Millisecond, 24 * time.Hour
			buffer                     = 16 * megabyte
		)
		group, topic := newGroup(), c.Topic(t, partitions)
		backlog := retryName(group, topic, long)
		c.Create(t, backlog, partitions)
		writer := c.Client(t, kgo.ProducerBatchMaxBytes(64<<10))
		for i := range int32(waiting) {
			record := waitingRecord(backlog, long, 0)
			record.Partition, record.Value = i%partitions, []byte("value")
			writer.Produce(t.Context(), record, nil)
		}
		must(t, writer.Flush(t.Context()))
		writer.Close()
		ends, err := c.Admin.ListEndOffsets(t.Context(), backlog)
		must(t, err)
		if end := ends[backlog][0].Offset; end != waiting/partitions {
			t.Fatalf("a partition holds %d records, want %d", end, waiting/partitions)
		}

		calls := make(chan time.Time, 2)
		m := delaying(t, c, group, topic, func(_ context.Context, m message) error {
			if calls <- time.Now(); m.Attempt == 1 {
				return errBad
			}
			return nil
		}, short, long)
		m.Buffer = hearken.Buffer{Bytes: buffer}
		liveHeap() // a pool empties in two collections
		before := liveHeap()
		m.start(brokerOf(c)).awaitOwning(3 * partitions)

		var late []time.Duration
		peak := 0
		for i := range int32(timed) {
			c.Fill(t, topic, i%partitions, 1)
			failed := receive(t, calls)
			late = append(late, receive(t, calls).Sub(failed)-short)
			peak = max(peak, min(liveHeap(), liveHeap())-before)
		}
		slices.Sort(late)
		t.Logf("late by %v at the median and %v at most; the heap grew by %d MB", late[timed/2], late[timed-1], peak/megabyte)
		if late[0] < 0 {
			t.Errorf("a retry came %v early", -late[0])
		}
		wantWithin(t, peak, buffer)
		m.finish()
		if len(m.calls) != 2*timed {
			t.Errorf("%d calls, want %d: records ran a day early", len(m.calls), 2*timed)
		}
	})
}
