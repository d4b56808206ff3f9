package kafka

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
)

// A stretch is the offsets that are wanted of one partition.
type stretch struct {
	partition int32
	bounds
	only []int64 // sorted; nil for all within the bounds
}

// from is the rest of the stretch, which starts at the first wanted offset that is not below the one given.
func (s stretch) from(offset int64) stretch {
	s.start = max(s.start, offset)
	if s.only != nil {
		i, _ := slices.BinarySearch(s.only, s.start)
		if s.only, s.start = s.only[i:], s.end; len(s.only) > 0 {
			s.start = min(s.only[0], s.end)
		}
	}
	return s
}

// fetchSize covers the wanted offsets that lie close by. A broker sends the first batch whatever its size.
func (s stretch) fetchSize() int32 {
	const largest, usualRecord = 2 << 20, 2 << 10
	if s.only == nil {
		return largest
	}
	near, _ := slices.BinarySearch(s.only, s.start+largest/usualRecord)
	return int32(s.only[near-1]-s.start+1) * usualRecord
}

// A chunk is what one fetch brought of a stretch.
type chunk struct {
	stretch
	batches [][]byte
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
	next    int64 // the offset after the last batch
}

// Where the fields of a record batch lie.
const (
	batchLengthAt    = 8
	batchLengthEnd   = 12
	batchMagicAt     = 16
	batchAttrsAt     = 21
	batchLastDeltaAt = 23
)

// newChunk keeps the whole batches that hold a wanted offset or end a transaction, and decompresses none.
func newChunk(s stretch, fetched *kmsg.FetchResponseTopicPartition) chunk {
	const controlBatch = 0x20
	c := chunk{stretch: s, aborted: fetched.AbortedTransactions, next: s.start}
	for rest := fetched.RecordBatches; len(rest) > batchMagicAt && c.next < s.end; {
		size := batchLengthEnd + int64(binary.BigEndian.Uint32(rest[batchLengthAt:]))
		if size > int64(len(rest)) {
			break // cut by the fetch's size
		}
		last, isMarker := int64(binary.BigEndian.Uint64(rest)), false // the older formats begin with their last offset
		if rest[batchMagicAt] >= 2 && size >= batchOverhead {
			last += int64(binary.BigEndian.Uint32(rest[batchLastDeltaAt:]))
			isMarker = binary.BigEndian.Uint16(rest[batchAttrsAt:])&controlBatch != 0
		}
		if isMarker || s.from(c.next).start <= last {
			c.batches = append(c.batches, rest[:size])
		}
		rest, c.next = rest[size:], max(c.next, last+1)
	}
	return c
}

// admits reports whether a record is wanted and committed. It must see the chunk's records in order.
func (c *chunk) admits(record *kgo.Record) bool {
	if record.Attrs.IsTransactional() {
		covers := func(txn kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
			return txn.ProducerID == record.ProducerID && txn.FirstOffset <= record.Offset
		}
		if record.Attrs.IsControl() {
			c.aborted = slices.DeleteFunc(c.aborted, covers)
		} else if slices.ContainsFunc(c.aborted, covers) {
			return false
		}
	}
	return !record.Attrs.IsControl() && record.Offset < c.end && c.from(record.Offset).start == record.Offset
}

// A decoder expands one batch at a time into the same memory, so that it holds
// little however well a fetch was compressed.
type decoder struct {
	topic    string
	codecs   kgo.Decompressor
	expanded []byte
	records  []kgo.Record
}

func newDecoder(topic string) *decoder {
	d := &decoder{topic: topic}
	d.codecs = kgo.DefaultDecompressor(d)
	return d
}

func (d *decoder) decode(c chunk, fn func(*driver.Record) error) error {
	opts := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: c.start, Topic: d.topic, Partition: c.partition, Pools: []kgo.Pool{d}}
	var rec driver.Record
	for _, batch := range c.batches {
		decoded, _ := kgo.ProcessFetchPartition(opts, &kmsg.FetchResponseTopicPartition{Partition: c.partition, RecordBatches: batch}, d, nil)
		if decoded.Err != nil {
			return fmt.Errorf("kafka: decode topic %q, partition %d, from offset %d on: %w", d.topic, c.partition, c.start, decoded.Err)
		}
		for _, record := range decoded.Records {
			if !c.admits(record) {
				continue
			}
			readRecord(record, &rec)
			if err := fn(&rec); err != nil {
				return err
			}
		}
	}
	return nil
}

// Decompress implements [kgo.Decompressor], to keep a buffer that has had to grow.
func (d *decoder) Decompress(src []byte, codec kgo.CompressionCodecType) (_ []byte, err error) {
	d.expanded, err = d.codecs.Decompress(src, codec)
	return d.expanded, err
}

// GetDecompressBytes implements [kgo.PoolDecompressBytes].
func (d *decoder) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte { return d.expanded }

// PutDecompressBytes implements [kgo.PoolDecompressBytes].
func (*decoder) PutDecompressBytes([]byte) {}

// GetRecords implements [kgo.PoolRecords].
func (d *decoder) GetRecords(n int) []kgo.Record {
	d.records = slices.Grow(d.records[:0], n)[:n]
	return d.records
}

// PutRecords implements [kgo.PoolRecords].
func (*decoder) PutRecords([]kgo.Record) {}
