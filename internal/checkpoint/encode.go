// Package checkpoint stores a partition's progress in the metadata of a Kafka
// offset commit. The format is described in docs/checkpoint.md.
package checkpoint

import (
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/hearken-go/hearken/driver"
)

// DefaultLimit is Kafka's default for offset.metadata.max.bytes.
const DefaultLimit = 4096

// NoEpoch stands for a leader epoch that is not known.
const NoEpoch = -1

const (
	magic     = "hearken:"
	version   = "1"
	separator = ":"

	// maxLength is the longest string that every version of Kafka's protocol
	// carries. It bounds what Decode allocates.
	maxLength = math.MaxInt16

	// maxCount caps attempts and runs, so that they fit an int on every platform.
	maxCount = math.MaxInt32

	checksumLength = 8

	// maxFrame is room for all but the two lists, with every number at its longest.
	maxFrame = 128
)

// Encode returns the metadata to commit beside p.Offset, at most limit bytes of
// printable ASCII. If p does not fit, the result claims less: see [Covers]. It is
// empty if it would hold neither a pending record nor a marker, or if the limit
// has no room for the header.
//
// epoch is the leader epoch of the last offset that the result covers, or [NoEpoch].
func Encode(p driver.Progress, topicID [16]byte, epoch int32, limit int) string {
	limit = min(limit, maxLength)
	p = trim(p, limit)
	if p.Marker.Runs <= 0 {
		p.Marker.Runs, p.Marker.Suspect = 0, 0
	}
	if len(p.Pending) == 0 && p.Marker == (driver.Marker{}) {
		return ""
	}

	text := appendHeader(make([]byte, 0, maxFrame+2*len(p.Pending)), p, topicID)
	text = append(appendEpoch(text, epoch), separator...)
	text = append(appendGaps(text, p), separator...)
	text = append(appendAttempts(text, p.Pending, limit-len(separator)-checksumLength), separator...)
	if len(text)+checksumLength > limit {
		return ""
	}
	return string(text) + checksum(text)
}

// Covers returns the Horizon that [Encode] would store: p's own, or the first
// pending offset that does not fit.
//
// Coverage never shrinks as records finish. If it was H, it is at least H for any
// progress that reaches H and has no new pending offset below H, whatever its
// attempts and marker. A transaction that commits outputs below H relies on that.
func Covers(p driver.Progress, limit int) int64 {
	return trim(p, min(limit, maxLength)).Horizon
}

// trim lowers the horizon until the pending offsets fit their share of the limit.
// The share depends on the limit alone, and two gaps merged never take more room
// than they did apart, which together give the promise of [Covers].
func trim(p driver.Progress, limit int) driver.Progress {
	room := (max(limit, maxFrame) - maxFrame) * 3 / 4
	next := p.Offset
	for i, pending := range p.Pending {
		room -= varintLength(uint64(pending.Offset - next))
		if room < 0 {
			p.Horizon, p.Pending = pending.Offset, p.Pending[:i]
			break
		}
		next = pending.Offset + 1
	}
	if len(p.Pending) == 0 {
		p.Horizon = p.Offset
	}
	return p
}

func appendHeader(text []byte, p driver.Progress, topicID [16]byte) []byte {
	convicted := 0
	if p.Marker.Convicted {
		convicted = 1
	}
	return fmt.Appendf(text, magic+version+":%s:%d:%d:%d:%d:%d:%d:", formatID(topicID), p.Offset,
		p.Marker.Caution, convicted, min(p.Marker.Runs, maxCount), p.Marker.Suspect, p.Horizon)
}

func appendEpoch(text []byte, epoch int32) []byte {
	if epoch < 0 {
		return text
	}
	return appendVarint(text, uint64(epoch))
}

// appendGaps writes, for each pending record, how many done offsets precede it.
func appendGaps(text []byte, p driver.Progress) []byte {
	next := p.Offset
	for _, pending := range p.Pending {
		text = appendVarint(text, uint64(pending.Offset-next))
		next = pending.Offset + 1
	}
	return text
}

// appendAttempts writes a pair for each record that has been charged, while text
// stays within limit: how many uncharged records precede it, and its count.
func appendAttempts(text []byte, pending []driver.Pending, limit int) []byte {
	next := 0
	for i, record := range pending {
		if record.Attempts <= 0 {
			continue
		}
		longer := appendVarint(text, uint64(i-next))
		longer = appendVarint(longer, uint64(min(record.Attempts, maxCount)))
		if len(longer) > limit {
			break
		}
		text, next = longer, i+1
	}
	return text
}

// formatID spells a topic id as Kafka's own tools do.
func formatID(id [16]byte) string { return base64.RawURLEncoding.EncodeToString(id[:]) }

func checksum(text []byte) string {
	return fmt.Sprintf("%0*x", checksumLength, crc32.ChecksumIEEE(text))
}
