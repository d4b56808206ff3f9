package kafka

import (
	"bytes"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A squeezer compresses at least as well as a record's first producer is likely
// to have. The client's own zstd looks back only 64 KB, and Java's megabytes.
type squeezer struct {
	encoders sync.Pool // each holds megabytes, so the collector may take an idle one
}

// Compress implements [kgo.Compressor].
func (s *squeezer) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	if slices.Contains(flags, kgo.CompressDisableZstd) {
		return src, kgo.CodecNone
	}
	encoder, ok := s.encoders.Get().(*zstd.Encoder)
	if !ok {
		var err error
		encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1))
		if err != nil {
			return src, kgo.CodecNone
		}
	}
	defer s.encoders.Put(encoder)
	return encoder.EncodeAll(src, dst.AvailableBuffer()), kgo.CodecZstd
}
