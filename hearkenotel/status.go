package hearkenotel

import (
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/hearken-go/hearken"
)

// These are reported as zero when they do not hold, since some back ends would
// otherwise go on showing their last value.
var (
	states = []hearken.State{
		hearken.StateNew, hearken.StateStarting, hearken.StateRunning,
		hearken.StateStopping, hearken.StateStopped, hearken.StateFailed,
	}
	reasons = []hearken.Reason{
		hearken.ReasonPaused, hearken.ReasonBufferFull, hearken.ReasonRateLimited, hearken.ReasonBackingOff,
		hearken.ReasonNotDue, hearken.ReasonStarting, hearken.ReasonDraining, hearken.ReasonQuarantined,
		hearken.ReasonBreakerOpen, hearken.ReasonBrokerDown, hearken.ReasonCommitFailing,
		hearken.ReasonWriteFailing, hearken.ReasonHandlerStuck,
	}
)

// statusMetrics turns a [hearken.Status] into gauges.
type statusMetrics struct {
	attrs                                                 attributes
	state, stalled, calls, bufferedRecords, bufferedBytes metric.Int64Observable
	lag, inFlight                                         metric.Int64Observable
	oldestAge                                             metric.Float64Observable
}

func newStatusMetrics(set *instruments, common attributes) *statusMetrics {
	return &statusMetrics{
		attrs:           common,
		state:           set.level("hearken.listener.state", "{listener}", "1 for the state that the listener is in."),
		stalled:         set.level("hearken.listener.stalled", "{listener}", "1 for each reason why the listener, or a partition of it, waits."),
		calls:           set.level("hearken.listener.calls", "{call}", "Handler calls that are running."),
		bufferedRecords: set.level("hearken.buffer.records", "{message}", "Records in the listener's buffer."),
		bufferedBytes:   set.level("hearken.buffer.usage", "By", "Bytes in the listener's buffer."),
		lag:             set.level("hearken.partition.lag", "{message}", "Records that are unfinished, here or on the broker."),
		inFlight:        set.level("hearken.partition.in_flight", "{message}", "Records that have begun and are not settled."),
		oldestAge:       set.age("hearken.partition.oldest.age", "Time since the timestamp of the oldest unfinished record."),
	}
}

func (m *statusMetrics) observe(o metric.Observer, status hearken.Status) {
	listener := m.attrs.option()
	o.ObserveInt64(m.calls, int64(status.Calls), listener)
	o.ObserveInt64(m.bufferedRecords, int64(status.Buffered.Records), listener)
	o.ObserveInt64(m.bufferedBytes, int64(status.Buffered.Bytes), listener)

	inState := zeros(states)
	inState[status.State] = 1
	for state, n := range inState {
		o.ObserveInt64(m.state, n, m.attrs.with(stateKey.String(string(state))).option())
	}

	stalled := zeros(reasons)
	for _, stall := range status.Stalls {
		stalled[stall.Reason] = 1
	}
	for _, p := range status.Partitions {
		m.observePartition(o, p)
		for _, stall := range p.Stalls {
			stalled[stall.Reason] = 1
		}
	}
	for reason, n := range stalled {
		o.ObserveInt64(m.stalled, n, m.attrs.with(reasonKey.String(string(reason))).option())
	}
}

// observePartition leaves out what is unknown, rather than call it zero.
func (m *statusMetrics) observePartition(o metric.Observer, p hearken.PartitionStatus) {
	partition := m.attrs.withPartition(p.Topic, p.ID).option()
	o.ObserveInt64(m.inFlight, int64(p.InFlight), partition)
	if p.Lag >= 0 {
		o.ObserveInt64(m.lag, p.Lag, partition)
	}
	if p.Oldest == nil {
		o.ObserveFloat64(m.oldestAge, 0, partition)
	} else if p.Oldest.Time.Unix() > 0 {
		o.ObserveFloat64(m.oldestAge, max(time.Since(p.Oldest.Time), 0).Seconds(), partition)
	}
}

func zeros[K comparable](keys []K) map[K]int64 {
	values := make(map[K]int64, len(keys))
	for _, key := range keys {
		values[key] = 0
	}
	return values
}
