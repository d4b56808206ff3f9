//go:build brokers && !race

package pulsar_test

import (
	"context"
	"encoding/binary"
	"log/slog"
	"runtime"
	"testing"
	"time"

	native "github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken"
)

const megabyte = 1 << 20

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// settledGrowth returns the most that the heap grows, once that has not changed for a second.
func settledGrowth(before int) (peak int) {
	for changed := time.Now(); time.Since(changed) < time.Second; {
		grown := min(liveHeap(), liveHeap(), liveHeap()) - before // a collection keeps all that is allocated while it runs
		if grown > peak+megabyte {
			changed = time.Now()
		}
		peak = max(peak, grown)
	}
	return peak
}

// The handler sticks at the first large message, which meets a long queue, and later at
// one that meets the queue made to fit.
func TestHeapOfABacklogThatTurnsLargeStaysWithinTheBuffer(t *testing.T) {
	const small, large, buffer = 50, 200, 16 * megabyte
	c := sharedCluster(t)
	topic := c.newTopic(1)
	producer := c.producer(native.ProducerOptions{Topic: topic, DisableBatching: true, CompressionType: native.LZ4})
	for i := range uint32(small + large) {
		payload := binary.BigEndian.AppendUint32(nil, i)
		if i >= small {
			payload = append(payload, make([]byte, megabyte)...)
		}
		if _, err := producer.Send(t.Context(), &native.ProducerMessage{Payload: payload}); err != nil {
			t.Fatal(err)
		}
	}

	for name, order := range map[string]hearken.Order{"ordered": hearken.ByPartition, "unordered": hearken.Unordered} {
		t.Run(name, func(t *testing.T) {
			calls, proceed := make(chan uint32), make(chan struct{})
			liveHeap() // a pool empties in two collections
			before := liveHeap()
			sharedCluster(t).run(&hearken.Listener{
				Name: name, Topics: []string{topic}, Order: order, Workers: 1, Buffer: hearken.Buffer{Bytes: buffer}, Logger: slog.New(slog.DiscardHandler),
				Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
					select {
					case calls <- binary.BigEndian.Uint32(m.Body):
						<-proceed
					case <-t.Context().Done():
					}
					return nil
				}),
			})
			defer close(proceed)
			seen := map[uint32]bool{}
			for i := range uint32(small + large) {
				got := await(t, calls)
				if seen[got] || order != hearken.Unordered && got != i {
					t.Fatalf("call %d got message %d", i, got)
				}
				seen[got] = true
				if i == small || i == small+large/4 {
					grown := settledGrowth(before)
					t.Logf("the heap grew by %d MB at message %d", grown/megabyte, i)
					if limit := 2*buffer + 8*megabyte; grown > limit {
						t.Errorf("want at most %d MB", limit/megabyte)
					}
				}
				proceed <- struct{}{}
			}
		})
	}
}
