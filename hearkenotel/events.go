package hearkenotel

import (
	"sync/atomic"

	"go.opentelemetry.io/otel/metric"

	"github.com/hearken-go/hearken"
)

// alarming are the events that one may want an alert on, however rare.
var alarming = []hearken.EventKind{
	hearken.EventLost, hearken.EventRecordsLost, hearken.EventPositionReset, hearken.EventCheckpointDiscarded,
	hearken.EventRiskySetting, hearken.EventBrokerDown, hearken.EventCommitFailed, hearken.EventAborted,
	hearken.EventWriteFailed, hearken.EventHandlerStuck, hearken.EventAckForgotten, hearken.EventMisuse,
	hearken.EventKeyBlocking, hearken.EventBreakerOpened, hearken.EventQuarantine,
}

// eventMetrics counts a listener's events by kind.
type eventMetrics struct {
	attrs  attributes
	events metric.Int64Observable
	kinds  *family[atomic.Int64]
}

func newEventMetrics(set *instruments, common attributes) *eventMetrics {
	return &eventMetrics{
		attrs:  common,
		events: set.counter("hearken.events", "{event}", "Events of the listener, by kind."),
		kinds:  newCounters(alarming...),
	}
}

func (m *eventMetrics) count(e hearken.Event) { m.kinds.get(string(e.Kind)).Add(1) }

func (m *eventMetrics) observe(o metric.Observer) {
	for kind, count := range m.kinds.all() {
		o.ObserveInt64(m.events, count.Load(), m.attrs.with(eventKey.String(kind)).option())
	}
}
