package trial

import (
	"sync"
	"sync/atomic"
	"time"
)

// stride is how many records a partition counts between looks at the total.
const stride = 256

// A Meter counts handled records and times the steady state. A record touches
// only its own partition and key, so that the meter neither hides a difference
// between contenders nor punishes the one that uses more cores.
type Meter struct {
	job        Job
	partitions []tally
	keys       []lane
	done       func()

	mu               sync.Mutex
	first, warm, end Mark
	latencies        []time.Duration
}

type tally struct {
	handled  atomic.Int64
	returned atomic.Int64 // the checksum of deferred records, which come back outside their lane
	lane

	_ [128]byte // processors fetch cache lines in pairs
}

// A lane is a partition or a key. Its records are handled one at a time, so it needs no lock.
type lane struct {
	reached, failed                int64 // the offsets after the last record counted, and the last failed
	outOfOrder, failures, checksum int64
}

func (l *lane) count(offset, value int64) {
	if offset < l.reached {
		l.outOfOrder++
	}
	l.reached = offset + 1
	l.checksum += value
}

// NewMeter returns a meter that calls done, perhaps more than once, when the
// job's last record is counted or its time box ends.
func NewMeter(job Job, done func()) *Meter {
	return &Meter{job: job, partitions: make([]tally, len(job.Records)), keys: make([]lane, job.Keys), done: done}
}

// Count notes a handled record of a job in partition order, and adds value to the checksum.
func (m *Meter) Count(partition int32, offset, value int64) {
	m.partitions[partition].count(offset, value)
	m.advance(partition)
}

// CountKeyed is [Meter.Count] for a job in key order.
func (m *Meter) CountKeyed(partition int32, key []byte, offset, value int64) {
	m.keys[Customer(key)].count(offset, value)
	m.advance(partition)
}

// FailOnce returns [ErrFaulty] the first time that it sees a faulty order.
func (m *Meter) FailOnce(key []byte, offset int64, body []byte) error {
	if !Faulty(body) {
		return nil
	}
	l := &m.keys[Customer(key)]
	if offset < l.failed {
		return nil
	}
	l.failed = offset + 1
	l.failures++
	return ErrFaulty
}

// CountOrDefer is [Meter.Count] for an order's first call, with its ID as the value. For
// one that is [Deferred] it returns [ErrFaulty], and leaves the counting to [Meter.Returned].
func (m *Meter) CountOrDefer(partition int32, offset int64, body []byte) error {
	if !Deferred(body) {
		m.Count(partition, offset, ID(body))
		return nil
	}
	if p := &m.partitions[partition]; offset+1 != p.reached { // the one that opens a breaker is called again
		p.count(offset, 0)
		p.failures++
	}
	return ErrFaulty
}

// Returned counts an order that has come back from the retry topic.
func (m *Meter) Returned(partition int32, body []byte) {
	m.partitions[partition].returned.Add(ID(body))
	m.advance(partition)
}

func (m *Meter) advance(partition int32) {
	if n := m.partitions[partition].handled.Add(1); n%stride == 1 || n == m.job.Records[partition] {
		m.look()
	}
}

// look makes the marks that are due.
func (m *Meter) look() {
	m.mu.Lock()
	defer m.mu.Unlock()
	handled := m.handled()
	if m.first.At.IsZero() {
		m.mark(&m.first)
		if m.job.Box > 0 {
			time.AfterFunc(m.job.BoxWarmUp, m.look)
			time.AfterFunc(m.job.Box, m.look)
		}
	}
	after := func(d time.Duration) bool { return m.job.Box > 0 && time.Since(m.first.At) >= d }
	if handled >= m.job.WarmUp || after(m.job.BoxWarmUp) {
		m.mark(&m.warm)
	}
	over := handled >= m.job.Total() || after(m.job.Box)
	if handled >= m.job.CoolDown || over {
		m.mark(&m.end)
	}
	if over {
		m.done()
	}
}

func (m *Meter) mark(mark *Mark) {
	if mark.At.IsZero() {
		*mark = Mark{Handled: m.handled(), At: time.Now(), CPU: cpuTime()}
	}
}

func (m *Meter) handled() int64 {
	var total int64
	for p := range m.partitions {
		total += m.partitions[p].handled.Load()
	}
	return total
}

// Report returns what was counted. Call it after the last count has returned.
func (m *Meter) Report() Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := Report{First: m.first.At, Warm: m.warm, End: m.end, Handled: m.handled()}
	r.P50, r.P99 = percentiles(m.latencies)
	for p := range m.partitions {
		r.Checksum += m.partitions[p].returned.Load()
	}
	lanes := m.keys
	if len(lanes) == 0 {
		for p := range m.partitions {
			lanes = append(lanes, m.partitions[p].lane)
		}
	}
	for _, l := range lanes {
		r.Reached = append(r.Reached, l.reached)
		r.OutOfOrder += l.outOfOrder
		r.Failures += l.failures
		r.Checksum += l.checksum
	}
	return r
}
