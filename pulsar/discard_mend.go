package pulsar

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/apache/pulsar-client-go/pulsar/log"
	"google.golang.org/protobuf/encoding/protowire"
)

// A mendLog rewrites the valid messages that the client would misread: unbatched ones with an
// empty payload. It drops those that have no properties as corrupt, and passes on those that
// are compressed as they are. The one place where it shows a message before reading it is a
// debug line, whatever the logger's level.
type mendLog struct{ log.Logger }

// A frame is the client's buffer, with one message as it came off the wire.
type frame interface {
	ReadableSlice() []byte
	ReadableBytes() uint32
	Skip(uint32)
	Write([]byte)
}

func (l mendLog) SubLogger(fields log.Fields) log.Logger { return mendLog{l.Logger.SubLogger(fields)} }

func (l mendLog) Debugf(format string, args ...any) {
	for _, arg := range args {
		if f, ok := arg.(frame); ok {
			if mended := mend(f.ReadableSlice()); mended != nil {
				f.Skip(f.ReadableBytes())
				f.Write(mended)
			}
		}
	}
	l.Logger.Debugf(format, args...)
}

// A message on the wire is
//
//	[brokerMagic, size, broker's metadata] checksumMagic, checksum, size, metadata, payload
//
// where a size or checksum has four bytes, and the checksum covers all that follows it.
var (
	brokerMagic   = []byte{0x0e, 0x02}
	checksumMagic = []byte{0x0e, 0x01}
	castagnoli    = crc32.MakeTable(crc32.Castagnoli)
)

// The fields of Pulsar's MessageMetadata and KeyValue that matter here.
const (
	propertiesField       = 4
	compressionField      = 8
	uncompressedSizeField = 9
	batchSizeField        = 11
	encryptionKeysField   = 13

	keyField, valueField = 1, 2
)

// mend returns an empty message with no payload bytes and with emptyProperty, which the client
// reads rightly. It returns nil for any other message, and for one that is corrupt.
func mend(message []byte) []byte {
	rest := message
	if after, ok := bytes.CutPrefix(rest, brokerMagic); ok {
		_, rest, _ = cutSized(after)
	}
	rest, ok := bytes.CutPrefix(rest, checksumMagic)
	if !ok || len(rest) < crc32.Size {
		return nil
	}
	head, checksum, covered := message[:len(message)-len(rest)], binary.BigEndian.Uint32(rest), rest[crc32.Size:]
	metadata, payload, ok := cutSized(covered)
	if !ok || !isEmpty(metadata, payload) || checksum != crc32.Checksum(covered, castagnoli) {
		return nil
	}

	property := appendField(appendField(nil, keyField, []byte(emptyProperty)), valueField, nil)
	metadata = appendField(slices.Clone(metadata), propertiesField, property)
	covered = append(binary.BigEndian.AppendUint32(nil, uint32(len(metadata))), metadata...) //nolint:gosec // a frame is a few megabytes at most
	return append(binary.BigEndian.AppendUint32(slices.Clone(head), crc32.Checksum(covered, castagnoli)), covered...)
}

// isEmpty reports whether a message is unbatched and unencrypted, and its payload stands for no bytes.
func isEmpty(metadata, payload []byte) bool {
	compressed := false
	for len(metadata) > 0 {
		field, kind, tagSize := protowire.ConsumeTag(metadata)
		if tagSize < 0 {
			return false
		}
		value := metadata[tagSize:]
		size := protowire.ConsumeFieldValue(field, kind, value)
		if size < 0 {
			return false
		}
		switch number, _ := protowire.ConsumeVarint(value); {
		case field == batchSizeField, field == encryptionKeysField, field == uncompressedSizeField && number > 0:
			return false
		case field == compressionField:
			compressed = number > 0
		}
		metadata = value[size:]
	}
	return compressed || len(payload) == 0
}

// cutSized splits off a part that begins with its size.
func cutSized(b []byte) (part, rest []byte, ok bool) {
	const sizeSize = 4
	if len(b) < sizeSize {
		return nil, nil, false
	}
	size, b := int64(binary.BigEndian.Uint32(b)), b[sizeSize:]
	if size > int64(len(b)) {
		return nil, nil, false
	}
	return b[:size], b[size:], true
}

func appendField(b []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), value)
}
