package hearkenotel_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkenotel"
	"github.com/hearken-go/hearken/hearkentest"
)

const (
	consumed = "messaging.client.consumed.messages"
	duration = "messaging.process.duration"
)

// A scrape has each metric's values by the value of one attribute. A histogram is its count,
// its sum under name.sum, and its buckets under name.le.bound.
type scrape map[string]map[string]float64

func collect(t *testing.T, reader sdkmetric.Reader, by attribute.Key) scrape {
	t.Helper()
	var collected metricdata.ResourceMetrics
	must(t, reader.Collect(t.Context(), &collected))
	s := scrape{}
	add := func(name string, attrs attribute.Set, value float64) {
		if s[name] == nil {
			s[name] = map[string]float64{}
		}
		s[name][valueOf(attrs.ToSlice(), by)] += value
	}
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				for _, p := range data.DataPoints {
					add(m.Name, p.Attributes, float64(p.Value))
				}
			case metricdata.Gauge[float64]:
				for _, p := range data.DataPoints {
					add(m.Name, p.Attributes, p.Value)
				}
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					add(m.Name, p.Attributes, float64(p.Count))
					add(m.Name+".sum", p.Attributes, p.Sum)
					for i, bound := range p.Bounds {
						add(fmt.Sprint(m.Name, ".le.", bound), p.Attributes, float64(p.BucketCounts[i]))
					}
				}
			}
		}
	}
	return s
}

func measure(t *testing.T, l *hearken.Listener) (sdkmetric.Reader, metric.Registration) {
	t.Helper()
	reader := sdkmetric.NewManualReader()
	registration, err := hearkenotel.Metrics(l, sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)), hearkenotel.Kafka)
	must(t, err)
	return reader, registration
}

func measureWithDurations(t *testing.T, l *hearken.Listener) sdkmetric.Reader {
	t.Helper()
	var durations hearkenotel.Durations
	reader := sdkmetric.NewManualReader(sdkmetric.WithProducer(&durations))
	_, err := durations.Metrics(l, sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)), hearkenotel.Kafka)
	must(t, err)
	return reader
}

func TestEveryAttemptAndOutcomeIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const good = 2001 // several bursts for each partition, and part of one
		l := billing(func(ctx context.Context, m hearken.Message[int]) error {
			time.Sleep(time.Second)
			switch {
			case m.Value == 1:
				return fmt.Errorf("charge: %w", errBusy)
			case m.Value == 2 && m.Attempt == 1:
				panic("boom")
			case m.Value == 3 && m.Attempt == 1:
				<-ctx.Done()
				return ctx.Err()
			}
			return nil
		})
		var finished atomic.Int64
		l.Observer.Finished = func(hearken.Result) { finished.Add(1) }
		l.Policy.Attempts, l.Timeout = 2, 5*time.Second
		inSDK, _ := measure(t, l)
		readers := []sdkmetric.Reader{inSDK, measureWithDurations(t, l)}

		records := append(slices.Repeat([]hearken.Outgoing{order("0")}, good), order("1"), order("2"), order("3"), order("{"))
		(&hearkentest.Broker{Partitions: 3}).Start(t, l).Deliver(records...)
		synctest.Wait()

		equal(t, "results that the listener's own observer saw", finished.Load(), good+4)
		for _, reader := range readers {
			attempts := fmt.Sprint(map[string]float64{"": good + 2, "*errors.errorString": 2, "panic": 1, "timeout": 1, "decode": 1})
			byError := collect(t, reader, "error.type")
			equal(t, consumed, fmt.Sprint(byError[consumed]), attempts)
			equal(t, duration, fmt.Sprint(byError[duration]), attempts)
			equal(t, "seconds of success", byError[duration+".sum"][""], good+2)
			equal(t, "successes of up to a second", byError[duration+".le.1"][""], good+2)
			equal(t, "time-outs of up to five", byError[duration+".le.5"]["timeout"], 1)
			equal(t, "outcomes", fmt.Sprint(collect(t, reader, "hearken.outcome")["hearken.outcomes"]),
				fmt.Sprint(map[string]float64{"succeeded": good + 2, "dead-lettered": 2, "delayed": 0, "recovered": 0, "filtered": 0, "skipped": 0}))
			equal(t, "starts", collect(t, reader, "hearken.event")["hearken.events"][string(hearken.EventStarted)], 1)
			equal(t, "attempts on Kafka", collect(t, reader, hearkenotel.Kafka.Key)[consumed]["kafka"], good+7)
		}
	})
}

func TestGaugesFollowStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := billing(func(context.Context, hearken.Message[int]) error { return errBusy })
		l.Policy.Backoff = hearken.Fixed(time.Hour)
		reader, registration := measure(t, l)
		broker := new(hearkentest.Broker)
		broker.Publish(order("1"), order("2"), order("3"))
		run := broker.Start(t, l)
		time.Sleep(time.Minute)

		byTopic := collect(t, reader, "messaging.destination.name")
		equal(t, "lag", byTopic["hearken.partition.lag"]["orders"], 3)
		equal(t, "in flight", byTopic["hearken.partition.in_flight"]["orders"], 1)
		equal(t, "age", byTopic["hearken.partition.oldest.age"]["orders"], 60)
		equal(t, "buffered", byTopic["hearken.buffer.records"][""], 3)
		stalled := collect(t, reader, "hearken.reason")["hearken.listener.stalled"]
		equal(t, "backing off", stalled["backing-off"], 1)
		equal(t, "paused", stalled["paused"], 0)

		must(t, run.Stop())
		byState := collect(t, reader, "hearken.state")
		equal(t, "running", byState["hearken.listener.state"]["running"], 0)
		equal(t, "stopped", byState["hearken.listener.state"]["stopped"], 1)
		equal(t, "series of lag once stopped", len(byState["hearken.partition.lag"]), 0)

		must(t, registration.Unregister())
		equal(t, "series of state once unregistered", len(collect(t, reader, "hearken.state")["hearken.listener.state"]), 0)
	})
}

type numberedError int

func (e numberedError) Error() string     { return "failed" }
func (e numberedError) ErrorType() string { return strconv.Itoa(int(e)) }

func TestCardinalityIsBoundedAndTotalsAreKept(t *testing.T) {
	l := &hearken.Listener{Name: "billing", Pattern: regexp.MustCompile(".*")}
	reader, _ := measure(t, l)
	for i := range 150 {
		l.Observer.Attempted(t.Context(), hearken.Attempt{Record: hearken.Record{Topic: strconv.Itoa(i)}})
		l.Observer.Attempted(t.Context(), hearken.Attempt{Record: hearken.Record{Topic: "0"}, Err: hearken.Permanent(numberedError(i))})
	}
	byTopic, byError := collect(t, reader, "messaging.destination.name")[consumed], collect(t, reader, "error.type")[consumed]
	equal(t, "topics", len(byTopic), 100+1)
	equal(t, "attempts at other topics", byTopic["_OTHER"], 50)
	equal(t, "error types, and success", len(byError), 16+1+1)
	equal(t, "errors of other types", byError["_OTHER"], 150-16)
}
