package hearkenotel

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/semconv/v1.45.0/messagingconv"

	"github.com/hearken-go/hearken"
)

// The conventions' bounds, with more below for quick handlers and above for slow ones.
var durationBounds = []float64{0.0001, 0.0005, 0.001, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 30, 60, 300}

// A histogram returns the function that adds to one series of messaging.process.duration.
type histogram func(attributes) func(...time.Duration)

func (s *instruments) processDuration() histogram {
	instrument, err := messagingconv.NewProcessDuration(s.meter, metric.WithExplicitBucketBoundaries(durationBounds...))
	s.note(err)
	return func(attrs attributes) func(...time.Duration) {
		options := []metric.RecordOption{attrs.option()}
		return func(durations ...time.Duration) {
			for _, d := range durations {
				instrument.Inst().Record(context.Background(), d.Seconds(), options...)
			}
		}
	}
}

// Durations keeps the histogram messaging.process.duration outside the SDK, for handlers so
// quick that the SDK's cost for each value would show. Give it to the reader with WithProducer,
// and call [Durations.Metrics] in place of [Metrics].
//
// The figures are the same, but views do not apply to them and they are always cumulative. The zero
// Durations is ready to use, and any number of listeners may share one.
type Durations struct {
	mu     sync.Mutex
	series map[attribute.Distinct]*durationSeries
}

// Metrics is the package's [Metrics], with the listener's durations kept in d.
func (d *Durations) Metrics(l *hearken.Listener, provider metric.MeterProvider, attrs ...attribute.KeyValue) (metric.Registration, error) {
	return newInstruments(provider).instrument(l, d.bind, attrs)
}

// Produce implements the SDK's metric.Producer.
func (d *Durations) Produce(context.Context) ([]metricdata.ScopeMetrics, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	data := metricdata.Histogram[float64]{Temporality: metricdata.CumulativeTemporality}
	for _, s := range d.series {
		if point := s.snapshot(); point.Count > 0 {
			data.DataPoints = append(data.DataPoints, point)
		}
	}
	if len(data.DataPoints) == 0 {
		return nil, nil
	}
	var convention messagingconv.ProcessDuration
	return []metricdata.ScopeMetrics{{
		Scope:   instrumentation.Scope{Name: scope, SchemaURL: semconv.SchemaURL},
		Metrics: []metricdata.Metrics{{Name: convention.Name(), Description: convention.Description(), Unit: convention.Unit(), Data: data}},
	}}, nil
}

func (d *Durations) bind(attrs attributes) func(...time.Duration) {
	set := attribute.NewSet(attrs...)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.series == nil {
		d.series = make(map[attribute.Distinct]*durationSeries)
	}
	s := d.series[set.Equivalent()]
	if s == nil {
		s = &durationSeries{point: metricdata.HistogramDataPoint[float64]{
			Attributes: set, StartTime: time.Now(), BucketCounts: make([]uint64, len(durationBounds)+1),
		}}
		d.series[set.Equivalent()] = s
	}
	return s.add
}

type durationSeries struct {
	mu    sync.Mutex
	point metricdata.HistogramDataPoint[float64]
}

func (s *durationSeries) add(durations ...time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range durations {
		seconds := d.Seconds()
		bucket, _ := slices.BinarySearch(durationBounds, seconds)
		s.point.BucketCounts[bucket]++
		s.point.Count++
		s.point.Sum += seconds
	}
}

func (s *durationSeries) snapshot() metricdata.HistogramDataPoint[float64] {
	s.mu.Lock()
	defer s.mu.Unlock()
	point := s.point
	point.Time, point.Bounds, point.BucketCounts = time.Now(), slices.Clone(durationBounds), slices.Clone(point.BucketCounts)
	return point
}
