package wire

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hearken-go/hearken/driver"
)

// A mark is the value of [RedriveHeader] or [NoteHeader]. It is text: a version, some fields,
// and last the dead-letter topic, whose name may hold spaces on AMQP.
//
//	v1 letter=0:7 origin=2:1041 time=1767225599000 dlt=orders-dlt
//	v1 letter=0:7 kind=ended outcome=succeeded dlt=orders-dlt
//
// A reader skips fields that it does not know, so adding one needs no new version.
type mark struct {
	dlt    string
	letter driver.LetterID

	// Only in a [RedriveHeader]: where and when the record was first received, if known.
	origin *driver.LetterID
	time   int64 // in Unix milliseconds

	// Only in a [NoteHeader].
	kind    driver.EntryKind
	outcome string
}

const (
	markVersion = "v1"

	// maxMark bounds a mark that is passed on, with room for fields to come.
	maxMark = maxName + 192
)

var kindNames = map[driver.EntryKind]string{
	driver.Redriven:         "redriven",
	driver.RedrivenToSource: "to-source",
	driver.Ended:            "ended",
	driver.Dismissed:        "dismissed",
}

func (m mark) bytes() []byte {
	value := fmt.Appendf(nil, "%s letter=%d:%d", markVersion, m.letter.Partition, m.letter.Offset)
	if m.origin != nil {
		value = fmt.Appendf(value, " origin=%d:%d", m.origin.Partition, m.origin.Offset)
	}
	if m.time > 0 {
		value = fmt.Appendf(value, " time=%d", m.time)
	}
	if m.kind != 0 {
		value = fmt.Appendf(value, " kind=%s", kindNames[m.kind])
	}
	if m.outcome != "" {
		value = fmt.Appendf(value, " outcome=%s", m.outcome)
	}
	return fmt.Appendf(value, " dlt=%s", m.dlt)
}

// parseMark reports false for a mark that names no letter, or has a version that it does not know.
func parseMark(value []byte) (m mark, ok bool) {
	if len(value) == 0 || len(value) > maxMark {
		return mark{}, false
	}
	fields, known := strings.CutPrefix(string(value), markVersion+" ")
	fields, m.dlt, _ = strings.Cut(fields, " dlt=")
	for field := range strings.SplitSeq(fields, " ") {
		switch name, text, _ := strings.Cut(field, "="); name {
		case "letter":
			m.letter, ok = ParseLetterID(text)
		case "origin":
			if place, valid := ParseLetterID(text); valid {
				m.origin = &place
			}
		case "time":
			m.time, _ = strconv.ParseInt(text, 10, 64) // timeAt discards what is damaged
		case "kind":
			m.kind = kindNamed(text)
		case "outcome":
			m.outcome = text
		}
	}
	return m, ok && known && m.dlt != ""
}

// ParseLetterID reads "partition:offset".
func ParseLetterID(text string) (driver.LetterID, bool) {
	before, after, _ := strings.Cut(text, ":")
	partition, badPartition := strconv.ParseUint(before, 10, 31)
	offset, badOffset := strconv.ParseUint(after, 10, 63)
	return driver.LetterID{Partition: int32(partition), Offset: int64(offset)}, badPartition == nil && badOffset == nil
}

func kindNamed(name string) driver.EntryKind {
	for kind, known := range kindNames {
		if known == name {
			return kind
		}
	}
	return 0
}
