//go:build !race

package kafka_test

import (
	"bytes"
	"context"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// backlog spreads that many megabytes over the partitions, in records of 10 KB
// that compress about 50 to 1. It returns how many each partition got.
func backlog(t *testing.T, c *cluster, topic string, partitions int32, megabytes int) int64 {
	t.Helper()
	writer := c.Client(t, kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(megabyte/2))
	defer writer.Close()
	values := make([][]byte, 100)
	for i := range values {
		values[i] = bytes.Repeat(noise(megabyte/100/60), 60)
	}
	rounds := megabytes / int(partitions)
	for range rounds {
		var records []*kgo.Record
		for p := range partitions {
			for _, value := range values {
				records = append(records, &kgo.Record{Topic: topic, Partition: p, Value: value})
			}
		}
		must(t, writer.ProduceSync(t.Context(), records...).FirstErr())
	}
	return int64(rounds * len(values))
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// A jam is a listener whose handler gets stuck before a backlog.
type jam struct {
	topic      string
	partitions int32
	buffer     int
	stuckAt    int64 // the offset from which calls wait
	end        int64 // of each partition
	order      hearken.Order
	pinned     int  // allowed on top, for the fetches that stuck calls keep
	retries    bool // they wait in a back-off, and so hold no worker
}

// wantWithinBuffer checks the most that the heap grows, once that has not changed for a second.
// Then the handler goes on to the end.
func (j jam) wantWithinBuffer(t *testing.T, c *cluster) {
	t.Helper()
	group, release := newGroup(), make(chan struct{})
	var stuck, released atomic.Bool
	var handled atomic.Int64
	m := newMember(t, group, j.topic, nil)
	m.Buffer.Bytes, m.Order, m.Observer = j.buffer, j.order, hearken.Observer{}
	m.Handler = hearken.Each(hearken.Bytes, func(_ context.Context, msg message) error {
		if msg.Offset >= j.stuckAt && !released.Load() {
			if stuck.Store(true); j.retries {
				return hearken.RetryAfter(3*time.Second, errBad)
			}
			<-release
		}
		handled.Add(1)
		return nil
	})

	before := liveHeap()
	kafkatest.Eventually(t, "earlier work to leave the heap", func() bool {
		last := before
		liveHeap() // a pool empties in two collections
		before = liveHeap()
		return last-before < megabyte
	})
	peak, changed := 0, time.Now()
	m.start(brokerOf(c))
	kafkatest.Eventually(t, "the heap to settle", func() bool {
		grown := min(liveHeap(), liveHeap(), liveHeap()) - before // a collection keeps all that is allocated while it runs
		if grown > peak+megabyte || !stuck.Load() || m.Status().Buffered.Bytes < j.buffer*3/4 {
			changed = time.Now()
		}
		peak = max(peak, grown)
		return time.Since(changed) > time.Second
	})
	t.Logf("the heap grew by %d MB under a buffer of %d MB", peak/megabyte, j.buffer/megabyte)
	wantWithin(t, peak-j.pinned, j.buffer)

	released.Store(true)
	close(release)
	for p := range j.partitions {
		c.AwaitCommitted(t, group, j.topic, p, j.end)
	}
	if got, want := handled.Load(), j.end*int64(j.partitions); got != want {
		t.Errorf("%d calls for %d records", got, want)
	}
}

// wantWithin allows half a buffer for fetches, and a little for the client's own needs.
func wantWithin(t *testing.T, peak, buffer int) {
	t.Helper()
	if limit := buffer + buffer/2 + 8*megabyte; peak > limit {
		t.Errorf("the heap grew by %d MB, want at most %d MB", peak/megabyte, limit/megabyte)
	}
}

func TestHeapOfACompressedBacklogStaysWithinTheBuffer(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		const partitions, buffer = 6, 16 * megabyte
		topic := c.Topic(t, partitions)
		end := backlog(t, c, topic, partitions, 180)
		jam{topic: topic, partitions: partitions, buffer: buffer, end: end}.wantWithinBuffer(t, c)
	})
}

func TestHeapOfABacklogThatTurnsCompressibleStaysWithinTheBuffer(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		const plain, buffer = 400, 16 * megabyte
		topic := c.Topic(t, 1)
		for range plain {
			c.Produce(t, &kgo.Record{Topic: topic, Value: noise(10_000)})
		}
		end := plain + backlog(t, c, topic, 1, 120)
		jam{topic: topic, partitions: 1, buffer: buffer, stuckAt: plain, end: end}.wantWithinBuffer(t, c)
	})
}

func TestHeapOfAStuckHandlerBeforeTwoGigabytes(t *testing.T) {
	kafkatest.OnReal(t, func(t *testing.T, c *cluster) {
		const partitions, buffer = 8, 64 * megabyte
		topic := c.Topic(t, partitions)
		end := backlog(t, c, topic, partitions, 2048)
		jam{topic: topic, partitions: partitions, buffer: buffer, end: end}.wantWithinBuffer(t, c)
	})
}

// fillEvenly writes so many records to each partition, uncompressed, each with a key of its own.
func fillEvenly(t *testing.T, c *cluster, topic string, partitions int32, each int, value []byte) {
	t.Helper()
	writer := c.Client(t, kgo.ProducerBatchMaxBytes(int32(max(64<<10, len(value)+1024))), kgo.MaxBufferedBytes(64*megabyte))
	defer writer.Close()
	for n := range each * int(partitions) {
		record := &kgo.Record{Topic: topic, Partition: int32(n / each), Key: []byte(strconv.Itoa(n)), Value: value}
		writer.Produce(t.Context(), record, func(_ *kgo.Record, err error) {
			if err != nil {
				t.Error(err)
			}
		})
	}
	must(t, writer.Flush(t.Context()))
}

func TestHeapOfMegabyteRecordsStaysWithinTheBuffer(t *testing.T) {
	kafkatest.OnReal(t, func(t *testing.T, c *cluster) {
		const partitions, each = 8, 40
		topic := c.Topic(t, partitions)
		fillEvenly(t, c, topic, partitions, each, noise(1_000_000))
		jam{topic: topic, partitions: partitions, buffer: 64 * megabyte, end: each}.wantWithinBuffer(t, c)
	})
}

// Each stuck call would keep the whole of a fetch whose other records are long done.
func TestHeapOfCallsThatGetStuckOneByOneStaysWithinTheBuffer(t *testing.T) {
	kafkatest.OnReal(t, func(t *testing.T, c *cluster) {
		const buffer, stuckEvery, calls = 16 * megabyte, 200, 40
		topic, release := c.Topic(t, 1), make(chan struct{})
		fillEvenly(t, c, topic, 1, stuckEvery*calls, noise(10_000))
		var handled atomic.Int64
		m := newMember(t, newGroup(), topic, nil)
		m.Buffer.Bytes, m.Order, m.RateLimit = buffer, hearken.ByKey, 10*stuckEvery
		m.Handler = hearken.Each(hearken.Bytes, func(_ context.Context, msg message) error {
			if handled.Add(1); msg.Offset%stuckEvery == 0 {
				<-release
			}
			return nil
		})
		before := liveHeap()
		m.start(brokerOf(c))
		defer close(release)
		kafkatest.Eventually(t, "every record to be called", func() bool { return handled.Load() == stuckEvery*calls })
		wantWithin(t, min(liveHeap(), liveHeap())-before, buffer)
	})
}

func TestAllocsPerRecordAreNone(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		const records = 200_000
		topic, done := c.Topic(t, 1), make(chan struct{})
		small := c.Client(t, kgo.ProducerBatchMaxBytes(64<<10))
		for range records {
			small.Produce(t.Context(), &kgo.Record{Topic: topic, Value: []byte("value")}, nil)
		}
		must(t, small.Flush(t.Context()))
		m := newMember(t, newGroup(), topic, nil)
		m.Handler = hearken.Each(hearken.Bytes, func(_ context.Context, msg message) error {
			if msg.Offset == records-1 {
				close(done)
			}
			return nil
		})

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		m.start(brokerOf(c))
		receive(t, done)
		runtime.ReadMemStats(&after)
		if each := float64(after.Mallocs-before.Mallocs) / records; each > 0.1 {
			t.Errorf("%.2f allocations for each record", each)
		}
	})
}
