package kafka

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
)

// A run is [driver.Records] over the client's own structs.
type run struct {
	records []*kgo.Record
	pooled  bool
}

func (r *run) Len() int                        { return len(r.records) }
func (r *run) Offset(i int) int64              { return r.records[i].Offset }
func (r *run) Read(i int, into *driver.Record) { readRecord(r.records[i], into) }

func (r *run) Release() {
	if r.pooled {
		for _, record := range r.records {
			record.Recycle()
		}
	}
}

func readRecord(from *kgo.Record, into *driver.Record) {
	into.Topic, into.Partition, into.Offset = from.Topic, from.Partition, from.Offset
	into.Key, into.Body, into.Time = from.Key, from.Value, from.Timestamp
	// The pointer conversion compiles only while the two header types are identical.
	into.Headers = unsafe.Slice((*driver.Header)(unsafe.SliceData(from.Headers)), len(from.Headers))
}

func recordSize(r *kgo.Record) int {
	size := len(r.Key) + len(r.Value)
	for i := range r.Headers {
		size += len(r.Headers[i].Key) + len(r.Headers[i].Value)
	}
	return size
}

func appendHeaders(to []kgo.RecordHeader, headers []driver.Header) []kgo.RecordHeader {
	for _, header := range headers {
		to = append(to, header)
	}
	return to
}

// A recordPool reuses the structs that batches are decoded into. It never holds
// their bytes, which handlers may keep. Capacities are rounded up to one of four
// steps between powers of two.
type recordPool struct {
	bySize [4 * bits.UintSize]sync.Pool
}

// GetRecords implements [kgo.PoolRecords].
func (p *recordPool) GetRecords(n int) []kgo.Record {
	class, capacity := sizeClass(n)
	if records, ok := p.bySize[class].Get().(*[]kgo.Record); ok {
		return *records
	}
	return make([]kgo.Record, capacity)
}

// PutRecords implements [kgo.PoolRecords].
func (p *recordPool) PutRecords(records []kgo.Record) {
	class, _ := sizeClass(cap(records))
	p.bySize[class].Put(&records)
}

func sizeClass(n int) (class, capacity int) {
	below := max(n, 1) - 1
	shift := max(bits.Len(uint(below))-3, 0)
	step := below >> shift
	return 4*shift + step, (step + 1) << shift
}
