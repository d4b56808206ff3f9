package kafka

import (
	"cmp"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// recordCost is the memory that a fetched record takes besides its bytes.
	recordCost = int(unsafe.Sizeof(kgo.Record{}) + unsafe.Sizeof(&kgo.Record{}))

	// batchOverhead is the size of a batch's own header.
	batchOverhead = 61

	smallestFetch = 1 << 10
	firstFetch    = 64 << 10 // before anything is known of the data
	largestFetch  = 32 << 20
	mostParts     = 8
)

// errFetchFull ends the decoding of a fetch early. The rest is fetched again.
var errFetchFull = errors.New("the fetch has used up its memory")

// A sizer keeps what one poll holds in memory to a share of the listener's buffer.
//
// Kafka limits a fetch by its compressed size, at each broker. So the sizer asks
// for as much as will expand to the share, going by recent batches. For when the
// data changes, it also stops decompressing at twice the share.
type sizer struct {
	shareBytes, shareRecords   float64
	fixedBytes, fixedPartition int32 // the user's sizes, or zero

	client       *kgo.Client
	largest      float64
	decompressor kgo.Decompressor
	decompressed atomic.Int64 // since the last poll

	mu                 sync.Mutex
	brokers, partsEach int     // a fetch to each broker is divided into that many parts
	batch              float64 // the size on the wire of recent large batches
	size               float64 // how many bytes on the wire fill the share
}

func newSizer(set *settings, bufferRecords, bufferBytes int) *sizer {
	return &sizer{
		shareBytes:     float64(cmp.Or(bufferBytes, math.MaxInt32)) / 8,
		shareRecords:   float64(cmp.Or(bufferRecords, math.MaxInt32)) / 2,
		fixedBytes:     set.fetchBytes,
		fixedPartition: set.partitionBytes,
	}
}

// attach must come before the first fetch.
func (s *sizer) attach(client *kgo.Client, set *settings) error {
	s.client = client
	s.largest = float64(min(largestFetch, option[int32](client, kgo.BrokerMaxReadBytes)/2))
	s.size = min(firstFetch, s.shareBytes)
	s.spread(1, 1)
	// Only a client can build the default decompressor with the user's bound on a batch.
	return inspect(set.options, func(c *kgo.Client) {
		s.decompressor = option[kgo.Decompressor](c, kgo.WithDecompressor)
	}, kgo.ConsumerGroup(placeholderGroup), kgo.MaxDecompressBatchBytes(option[int](client, kgo.MaxDecompressBatchBytes)))
}

// spread divides the share among brokers, each of which has a fetch of its own.
// It divides a fetch among partitions too, but not so finely that one busy
// partition among many would crawl.
func (s *sizer) spread(brokers, partitions int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.brokers = max(min(brokers, partitions), 1)
	s.partsEach = min(max(partitions/s.brokers, 1), mostParts)
	s.apply()
}

// OnFetchBatchRead implements [kgo.HookFetchBatchRead], and so runs before the
// next fetch is sent. The size falls at once, and rises by degrees.
func (s *sizer) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	if batch.NumRecords == 0 {
		return
	}
	batches := min(s.shareBytes/float64(batch.UncompressedBytes+batch.NumRecords*recordCost), s.shareRecords/float64(batch.NumRecords))
	onWire := float64(batch.CompressedBytes + batchOverhead)
	fits := batches * onWire

	s.mu.Lock()
	defer s.mu.Unlock()
	s.size = min(fits, s.size+(fits-s.size)/8)
	s.batch = max(onWire, s.batch+(onWire-s.batch)/8)
	s.apply()
}

func (s *sizer) apply() {
	total := cmp.Or(s.fixedBytes, int32(max(min(s.size/float64(s.brokers), s.largest), smallestFetch)))
	// Only the first partition of a fetch may bring a batch that is above its part.
	part := int32(min(max(float64(total)/float64(s.partsEach), 2*s.batch), float64(total)))
	s.client.UpdateFetchMaxBytes(total, cmp.Or(s.fixedPartition, part))
}

// Decompress implements [kgo.Decompressor]. The first batch after a poll always
// passes, however large, so reading never stalls.
func (s *sizer) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if s.fixedBytes == 0 && float64(s.decompressed.Load()) > 2*s.shareBytes {
		return nil, errFetchFull
	}
	out, err := s.decompressor.Decompress(src, codec)
	s.decompressed.Add(int64(cap(out)))
	return out, err
}

// polled says that the client has handed over all that it held.
func (s *sizer) polled() { s.decompressed.Store(0) }
