package checkpoint

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hearken-go/hearken/driver"
)

var (
	errDamaged = errors.New("the checkpoint is damaged")
	errVersion = errors.New("the checkpoint has a format version that this release cannot read")
	errTopic   = errors.New("the checkpoint belongs to another topic, or an earlier one of this name")
	errOffset  = errors.New("the checkpoint belongs to another offset")
)

// The fields that follow the magic.
const (
	fieldVersion = iota
	fieldTopicID
	fieldBase
	fieldCaution
	fieldConvicted
	fieldRuns
	fieldSuspect
	fieldHorizon
	fieldEpoch
	fieldGaps
	fieldAttempts
	fieldChecksum
	fieldCount
)

// Decode reads the metadata that was committed beside offset. The progress is
// always usable: it is driver.At(offset) if the metadata is empty, another
// client's, or discarded. The epoch is the one given to [Encode], and the error says
// why a checkpoint was discarded.
func Decode(metadata string, offset int64, topicID [16]byte) (driver.Progress, int32, error) {
	if !strings.HasPrefix(metadata, magic) {
		return driver.At(offset), NoEpoch, nil
	}
	p, epoch, err := parse(metadata, topicID)
	if err != nil {
		return driver.At(offset), NoEpoch, err
	}
	if p.Offset != offset {
		return driver.At(offset), NoEpoch, fmt.Errorf("%w: it was stored at %d, and the group is at %d", errOffset, p.Offset, offset)
	}
	return p, epoch, nil
}

func parse(metadata string, topicID [16]byte) (driver.Progress, int32, error) {
	fields := strings.SplitN(metadata[len(magic):], separator, fieldCount)
	switch {
	case fields[fieldVersion] != version:
		return driver.Progress{}, NoEpoch, errVersion
	case len(fields) != fieldCount || len(metadata) > maxLength,
		fields[fieldChecksum] != checksum([]byte(strings.TrimSuffix(metadata, fields[fieldChecksum]))):
		return driver.Progress{}, NoEpoch, errDamaged
	case fields[fieldTopicID] != formatID(topicID):
		return driver.Progress{}, NoEpoch, errTopic
	}
	p, ok := parseHeader(fields)
	epoch, epochOK := parseEpoch(fields[fieldEpoch])
	if !ok || !epochOK || !parseGaps(&p, fields[fieldGaps]) || !parseAttempts(p.Pending, fields[fieldAttempts]) {
		return driver.Progress{}, NoEpoch, errDamaged
	}
	return p, epoch, nil
}

func parseHeader(fields []string) (p driver.Progress, ok bool) {
	ok = true
	number := func(field int, most int64) int64 {
		n, err := strconv.ParseInt(fields[field], 10, 64)
		ok = ok && err == nil && 0 <= n && n <= most
		return n
	}
	p.Offset = number(fieldBase, math.MaxInt64)
	p.Horizon = number(fieldHorizon, math.MaxInt64)
	p.Marker = driver.Marker{
		Caution:   driver.Caution(number(fieldCaution, int64(driver.Isolate))),
		Convicted: number(fieldConvicted, 1) == 1,
		Runs:      int(number(fieldRuns, maxCount)),
		Suspect:   number(fieldSuspect, math.MaxInt64),
	}
	return p, ok
}

func parseEpoch(text string) (int32, bool) {
	if text == "" {
		return NoEpoch, true
	}
	epoch, rest, ok := cutVarint(text, math.MaxInt32+1)
	return int32(epoch), ok && rest == ""
}

// parseGaps fills p.Pending, and reports whether p then keeps the rules of
// [driver.Progress].
func parseGaps(p *driver.Progress, text string) bool {
	if text == "" {
		return p.Horizon == p.Offset
	}
	p.Pending = make([]driver.Pending, 0, len(text))
	for next := p.Offset; text != ""; {
		gap, rest, ok := cutVarint(text, p.Horizon-next)
		if !ok {
			return false
		}
		p.Pending = append(p.Pending, driver.Pending{Offset: next + gap})
		next, text = next+gap+1, rest
	}
	return p.Pending[0].Offset == p.Offset
}

func parseAttempts(pending []driver.Pending, text string) bool {
	for text != "" {
		uncharged, rest, ok := cutVarint(text, int64(len(pending)))
		if !ok {
			return false
		}
		attempts, rest, ok := cutVarint(rest, maxCount+1)
		if !ok {
			return false
		}
		pending[uncharged].Attempts = int(attempts)
		pending, text = pending[uncharged+1:], rest
	}
	return true
}
