//go:build !race

package kafka_test

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/internal/wire"
	"github.com/hearken-go/hearken/kafka"
)

// fillWithLetters writes dead letters of about 1.5 KB, which have three causes.
func fillWithLetters(t *testing.T, c *cluster, topic string, partitions int32, letters int) {
	t.Helper()
	c.Create(t, topic+"-dlt", partitions)
	writer := c.Client(t, kgo.ProducerBatchMaxBytes(256<<10))
	defer writer.Close()
	causes := []string{"order %d not found", "payment %d was declined", "stock service timed out after %d ms"}
	trace := kgo.RecordHeader{Key: wire.ExceptionTrace, Value: []byte(strings.Repeat("\tat com.example.billing.OrderListener.handle(OrderListener.java:42)\n", 13))}
	for i := range letters {
		failed := &kgo.Record{Topic: topic, Partition: int32(i) % partitions, Offset: int64(i), Key: fmt.Append(nil, i), Value: fmt.Appendf(nil, `{"id":"%x"}`, noise(100))}
		letter := kafka.DeadLetter(failed, "billing", fmt.Errorf(causes[i%len(causes)], i))
		for i := range letter.Headers {
			if letter.Headers[i].Key == trace.Key {
				letter.Headers[i] = trace
			}
		}
		writer.Produce(t.Context(), letter, nil)
	}
	must(t, writer.Flush(t.Context()))
}

// measure logs how long do takes, and checks the most memory that it adds to the process, garbage included.
func measure(t *testing.T, what string, limit int, do func()) {
	t.Helper()
	held := func() int {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		metrics.Read(samples)
		return int(samples[0].Value.Uint64() - samples[1].Value.Uint64())
	}
	debug.FreeOSMemory()
	before, began, grown := held(), time.Now(), make(chan int)
	go func() {
		for peak, tick := 0, time.Tick(10*time.Millisecond); ; peak = max(peak, held()-before) {
			select {
			case <-tick:
			case grown <- peak:
				return
			case <-t.Context().Done():
				return
			}
		}
	}()
	do()
	peak := <-grown
	t.Logf("%s took %v and %d MiB", what, time.Since(began).Round(time.Millisecond), peak/megabyte)
	if peak > limit {
		t.Errorf("%s took more than %d MiB", what, limit/megabyte)
	}
}

// Time is only logged: on a busy machine it measures the machine.
func TestHeapAndTimingOfCausesOverAMillionDeadLetters(t *testing.T) {
	kafkatest.OnReal(t, func(t *testing.T, c *cluster) {
		const letters, partitions = 1_000_000, 4
		topic := c.Topic(t, partitions)
		fillWithLetters(t, c, topic, partitions, letters)
		dlt, archive := topic+"-dlt", openArchive(t, brokerOf(c))

		var some []driver.LetterID
		measure(t, "a scan", 100*megabyte, func() {
			size := 0
			_, err := archive.Scan(t.Context(), dlt, nil, func(id driver.LetterID, rec *driver.Record) error {
				if size += rec.Size(); id.Offset%25 == 0 {
					some = append(some, id)
				}
				return nil
			})
			must(t, err)
			t.Logf("a letter has %d bytes", size/letters)
		})
		for _, ids := range [][]driver.LetterID{some, some[:1]} {
			measure(t, fmt.Sprintf("reading %d", len(ids)), 100*megabyte, func() {
				left := len(ids)
				must(t, archive.Read(t.Context(), dlt, ids, func(driver.LetterID, *driver.Record) error {
					left--
					return nil
				}))
				if left != 0 {
					t.Errorf("%d letters were not read", left)
				}
			})
		}
		measure(t, "causes", 200*megabyte, func() {
			got, err := openDesk(t, brokerOf(c), dlt).Causes(t.Context(), deadletter.Filter{})
			must(t, err)
			if got.Count != letters || len(got.Causes) != 3 {
				t.Errorf("%d letters with %d causes, want %d with 3", got.Count, len(got.Causes), letters)
			}
		})
	})
}
