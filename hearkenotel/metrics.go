package hearkenotel

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/hearken-go/hearken"
)

// Metrics reports the listener's attempts, outcomes, events and [hearken.Listener.Status], with
// attrs on every series. A nil provider means the global one. docs/production.md lists the metrics.
//
// Call it once, after setting the listener's fields and before Run. The provider holds on to the
// listener until the registration is ended, which matters only if listeners come and go.
func Metrics(l *hearken.Listener, provider metric.MeterProvider, attrs ...attribute.KeyValue) (metric.Registration, error) {
	set := newInstruments(provider)
	return set.instrument(l, set.processDuration(), attrs)
}

func (s *instruments) instrument(l *hearken.Listener, durations histogram, attrs attributes) (metric.Registration, error) {
	common := listenerAttributes(l, attrs)
	records, events, status := newRecordMetrics(s, durations, common), newEventMetrics(s, common), newStatusMetrics(s, common)
	for _, topic := range l.Topics {
		records.expect(topic)
	}

	registration, err := s.register(func(o metric.Observer) {
		records.observe(o)
		events.observe(o)
		status.observe(o, l.Status())
	})
	if err != nil {
		return nil, fmt.Errorf("hearkenotel: listener %q: %w", l.Name, err)
	}
	// Ours goes first, so that whatever the user's has seen is already counted.
	l.Observer = hearken.Observer{Attempted: records.attempted, Finished: records.finished, Event: events.count}.And(l.Observer)
	return registration, nil
}

// instruments makes a listener's instruments, and keeps their errors for register.
type instruments struct {
	meter       metric.Meter
	observables []metric.Observable
	err         error
}

func newInstruments(provider metric.MeterProvider) *instruments {
	if provider == nil {
		provider = otel.GetMeterProvider()
	}
	return &instruments{meter: provider.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))}
}

func (s *instruments) counter(name, unit, description string) metric.Int64Observable {
	counter, err := s.meter.Int64ObservableCounter(name, metric.WithUnit(unit), metric.WithDescription(description))
	s.keep(counter, err)
	return counter
}

// level is a gauge whose series may be added up.
func (s *instruments) level(name, unit, description string) metric.Int64Observable {
	level, err := s.meter.Int64ObservableUpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(description))
	s.keep(level, err)
	return level
}

func (s *instruments) age(name, description string) metric.Float64Observable {
	gauge, err := s.meter.Float64ObservableGauge(name, metric.WithUnit("s"), metric.WithDescription(description))
	s.keep(gauge, err)
	return gauge
}

func (s *instruments) keep(observable metric.Observable, err error) {
	s.observables = append(s.observables, observable)
	s.note(err)
}

func (s *instruments) note(err error) { s.err = errors.Join(s.err, err) }

func (s *instruments) register(observe func(metric.Observer)) (metric.Registration, error) {
	if s.err != nil {
		return nil, s.err
	}
	return s.meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		observe(o)
		return nil
	}, s.observables...)
}

func (a attributes) option() metric.MeasurementOption { return metric.WithAttributes(a...) }
