package kafka

import (
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
)

// A run is [driver.Records] over the client's own structs.
type run struct {
	records []*kgo.Record
	slabs   []*slab // that the records lie in, as far as is known
}

func (r *run) Len() int                        { return len(r.records) }
func (r *run) Offset(i int) int64              { return r.records[i].Offset }
func (r *run) Read(i int, into *driver.Record) { readRecord(r.records[i], into) }

func (r *run) Release() {
	for _, slab := range r.slabs {
		slab.free()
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
