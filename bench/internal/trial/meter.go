package trial

import (
	"sync"
	"time"
)

// stride is how many records a partition counts alone before it adds them to the
// shared total. The warm-up's end is known to within that many for each partition.
const stride = 1024

// A Meter counts handled records and times the steady state. A record costs a
// few plain writes to its own partition's cache line, so that the meter neither
// hides a difference between contenders nor punishes the one that uses more cores.
type Meter struct {
	partitions    []tally
	warmUp, total int64
	done          func()

	mu        sync.Mutex
	handled   int64
	first     time.Time
	warm, end Mark
}

type tally struct {
	handled, outOfOrder, checksum int64

	shared  int64 // how many of handled are in the meter's total
	shareAt int64 // the value of handled at which to share next
	records int64

	_ [128]byte // processors fetch cache lines in pairs
}

// NewMeter returns a meter that calls done when the job's last record is counted.
func NewMeter(job Job, done func()) *Meter {
	m := &Meter{partitions: make([]tally, len(job.Records)), warmUp: job.WarmUp, total: job.Total(), done: done}
	for p, records := range job.Records {
		m.partitions[p] = tally{records: records, shareAt: 1}
	}
	return m
}

// Count notes a handled record, and adds value to the checksum. Calls for
// different partitions may be concurrent; calls for the same one may not.
func (m *Meter) Count(partition int32, offset, value int64) {
	t := &m.partitions[partition]
	if offset != t.handled {
		t.outOfOrder++
	}
	t.handled++
	t.checksum += value
	if t.handled == t.shareAt {
		m.share(t)
	}
}

func (m *Meter) share(t *tally) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.handled == 0 {
		m.first = time.Now()
	}
	m.handled += t.handled - t.shared
	t.shared, t.shareAt = t.handled, min(t.handled+stride, t.records)

	if m.handled >= m.warmUp && m.warm.At.IsZero() {
		m.warm = m.mark()
	}
	if m.handled == m.total {
		m.end = m.mark()
		m.done()
	}
}

func (m *Meter) mark() Mark { return Mark{Handled: m.handled, At: time.Now(), CPU: cpuTime()} }

// Report returns what was counted. Call it after the last Count has returned.
func (m *Meter) Report() Report {
	r := Report{First: m.first, Warm: m.warm, End: m.end}
	for i := range m.partitions {
		t := &m.partitions[i]
		r.Handled += t.handled
		r.OutOfOrder += t.outOfOrder
		r.Checksum += t.checksum
	}
	return r
}
