package hearkenotel

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/semconv/v1.45.0/messagingconv"

	"github.com/hearken-go/hearken"
)

const (
	maxTopics     = 100 // of a listener
	maxErrorTypes = 16  // of a topic

	stripes = 16
	burst   = 256 // durations that a stripe keeps before it records them
)

// recordMetrics counts attempts and outcomes. It is on the path of every record, where
// workers that met in the SDK's one series would spend more time there than on decoding. So it
// counts by itself, apart for each partition, and tells the SDK at each collection.
type recordMetrics struct {
	consumed, outcomes metric.Int64Observable
	topics             *family[topicSeries]
}

type topicSeries struct {
	attrs     attributes
	success   *attemptSeries
	failures  *family[attemptSeries] // by error.type
	outcomes  *family[atomic.Int64]  // with the successes left to the stripes
	successes [stripes]stripe
}

// An attemptSeries is the attempts at one topic that ended in one way.
type attemptSeries struct {
	count  atomic.Int64
	option metric.MeasurementOption
	record func(...time.Duration)
}

// A stripe has the successes of some of a topic's partitions.
type stripe struct {
	finished atomic.Int64

	mu   sync.Mutex
	took []time.Duration // of the attempts not yet recorded

	_ [128]byte // processors fetch cache lines in pairs
}

func newRecordMetrics(set *instruments, durations histogram, common attributes) *recordMetrics {
	var consumed messagingconv.ClientConsumedMessages
	return &recordMetrics{
		consumed: set.counter(consumed.Name(), consumed.Unit(), consumed.Description()),
		outcomes: set.counter("hearken.outcomes", "{message}", "Records that have ended, by outcome."),
		topics: newFamily(maxTopics, func(topic string) *topicSeries {
			return newTopicSeries(durations, common.with(semconv.MessagingDestinationName(topic)))
		}),
	}
}

func newTopicSeries(durations histogram, attrs attributes) *topicSeries {
	processing := attrs.with(semconv.MessagingOperationName(process))
	return &topicSeries{
		attrs:   attrs,
		success: newAttemptSeries(durations, processing),
		failures: newFamily(maxErrorTypes, func(errorType string) *attemptSeries {
			return newAttemptSeries(durations, processing.with(semconv.ErrorTypeKey.String(errorType)))
		}),
		outcomes: newCounters(hearken.Succeeded, hearken.DeadLettered, hearken.Delayed, hearken.Recovered, hearken.Filtered, hearken.Skipped),
	}
}

func newAttemptSeries(durations histogram, attrs attributes) *attemptSeries {
	return &attemptSeries{option: attrs.option(), record: durations(attrs)}
}

func (s *attemptSeries) add(took ...time.Duration) {
	s.count.Add(int64(len(took)))
	s.record(took...)
}

func (t *topicSeries) stripe(partition int32) *stripe { return &t.successes[uint32(partition)%stripes] }

// expect starts a topic's series at zero, under the name that Run will read.
func (m *recordMetrics) expect(topic string) { m.topics.get(strings.TrimSpace(topic)) }

func (m *recordMetrics) attempted(_ context.Context, a hearken.Attempt) {
	topic := m.topics.get(a.Topic)
	if a.Err != nil {
		topic.failures.get(errorType(a.Err)).add(a.Took)
		return
	}
	s := topic.stripe(a.Partition)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.took = append(s.took, a.Took); len(s.took) >= burst {
		s.flush(topic.success)
	}
}

// flush is called with the stripe's lock held.
func (s *stripe) flush(into *attemptSeries) {
	into.add(s.took...)
	s.took = s.took[:0]
}

func (m *recordMetrics) finished(r hearken.Result) {
	if topic := m.topics.get(r.Topic); r.Outcome == hearken.Succeeded {
		topic.stripe(r.Partition).finished.Add(1)
	} else {
		topic.outcomes.get(string(r.Outcome)).Add(1)
	}
}

func (m *recordMetrics) observe(o metric.Observer) {
	for _, topic := range m.topics.all() {
		var succeeded int64
		for i := range topic.successes {
			s := &topic.successes[i]
			succeeded += s.finished.Load()
			s.mu.Lock()
			s.flush(topic.success)
			s.mu.Unlock()
		}

		o.ObserveInt64(m.consumed, topic.success.count.Load(), topic.success.option)
		for _, failures := range topic.failures.all() {
			o.ObserveInt64(m.consumed, failures.count.Load(), failures.option)
		}
		for outcome, count := range topic.outcomes.all() {
			n := count.Load()
			if outcome == string(hearken.Succeeded) {
				n = succeeded
			}
			o.ObserveInt64(m.outcomes, n, topic.attrs.with(outcomeKey.String(outcome)).option())
		}
	}
}
