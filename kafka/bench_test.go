//go:build brokers && unix

package kafka_test

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// BenchmarkListener looks for cliffs that the comparison with peers would miss. Each case drains
// one topic with a handler that does nothing. Give it -benchtime 1x.
func BenchmarkListener(b *testing.B) {
	c := kafkatest.Real(b)
	for _, data := range []struct {
		name                      string
		partitions, size, records int
	}{
		{"200B", 8, 200, 1_000_000},
		{"10B", 8, 10, 1_000_000},
		{"100KB", 8, 100_000, 4000},
		{"1partition", 1, 200, 1_000_000},
		{"500partitions", 500, 200, 1_000_000},
	} {
		b.Run(data.name, func(b *testing.B) {
			topic := c.Topic(b, int32(data.partitions))
			writer, value := c.Client(b, kgo.ProducerBatchMaxBytes(int32(max(64<<10, 2*data.size))), kgo.MaxBufferedBytes(64*megabyte)), noise(data.size)
			for n := range data.records {
				partition := n * data.partitions / data.records
				writer.Produce(b.Context(), &kgo.Record{Topic: topic, Partition: int32(partition), Key: []byte(strconv.Itoa(n % 100_000)), Value: value}, nil)
			}
			if err := writer.Flush(b.Context()); err != nil {
				b.Fatal(err)
			}
			for _, shape := range []string{"Each", "Batch", "Async", "Observed", "Keyed", "Sending"} {
				for order, name := range []string{hearken.ByPartition: "ByPartition", hearken.ByKey: "ByKey", hearken.Unordered: "Unordered"} {
					if shape == "Keyed" && name != "ByKey" || data.name != "200B" && (name == "Unordered" || shape != "Each" && shape != "Batch") {
						continue
					}
					b.Run(shape+"/"+name, func(b *testing.B) {
						l := &hearken.Listener{Topics: []string{topic}, Order: hearken.Order(order), Logger: slog.New(slog.DiscardHandler)}
						for b.Loop() {
							timeDrain(b, c, l, shape, int64(data.records))
						}
					})
				}
			}
		})
	}
}

func timeDrain(b *testing.B, c *cluster, l *hearken.Listener, shape string, records int64) {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var handled atomic.Int64
	var first, last time.Time
	var once sync.Once
	count := func(n int) {
		once.Do(func() { first = time.Now() })
		if handled.Add(int64(n)) == records {
			last = time.Now()
			stop()
		}
	}
	l.Name, l.Handler = newGroup(), hearken.Each(hearken.Bytes, func(context.Context, message) error { count(1); return nil })
	switch shape {
	case "Batch":
		l.Handler = hearken.Batch(hearken.Bytes, hearken.BatchLimits{}, func(_ context.Context, batch []message) error { count(len(batch)); return nil })
	case "Async":
		l.Handler = hearken.Async(hearken.Bytes, func(_ context.Context, _ message, ack hearken.Ack) { count(1); ack.Done(nil) })
	case "Observed":
		l.Observer.Finished = func(hearken.Result) {}
	case "Keyed":
		l.Key = func(r hearken.Record) []byte { return r.Key }
	case "Sending":
		out := c.Topic(b, 8)
		l.Handler = hearken.Each(hearken.Bytes, func(_ context.Context, m message) error {
			m.Send(hearken.Outgoing{Topic: out, Key: m.Key, Body: m.Body})
			count(1)
			return nil
		})
	}

	began, cpu := time.Now(), cpuTime()
	if err := l.Run(ctx, brokerOf(c)); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(records)/last.Sub(first).Seconds(), "records/s")
	b.ReportMetric(float64(cpuTime()-cpu)/float64(records), "CPU-ns/record")
	b.ReportMetric(float64(first.Sub(began).Milliseconds()), "start-ms")
	b.ReportMetric(float64(time.Since(last).Milliseconds()), "stop-ms")
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
