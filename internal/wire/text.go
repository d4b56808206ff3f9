package wire

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hearken-go/hearken/driver"
)

// cutMark ends a text that was shortened.
const cutMark = "...[cut]"

// A text is a header's value: valid UTF-8, and never empty.
type text struct {
	kept string
	mark string // cutMark, or empty if all was kept
}

// newText cleans s and cuts it to limit bytes, which must have room for the mark.
func newText(s string, limit int) text {
	whole := len(s) <= limit+utf8.UTFMax
	if !whole { // cleaning a huge text would take long
		s = s[:limit+utf8.UTFMax]
	}
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, string(utf8.RuneError))
	}
	if whole && len(s) <= limit {
		return text{kept: cmp.Or(s, "unknown")}
	}
	end := min(limit-len(cutMark), len(s))
	for end < len(s) && !utf8.RuneStart(s[end]) {
		end--
	}
	return text{kept: s[:end], mark: cutMark}
}

func (t text) size() int { return len(t.kept) + len(t.mark) }

func (t text) appendTo(b []byte) []byte { return append(append(b, t.kept...), t.mark...) }

// Fit cuts the texts that describe a failure, the least useful first, until
// out.Size() is at most maxSize or only their marks are left. It writes to
// neither the old header slice nor its values, which others may share.
func Fit(out *driver.Outgoing, maxSize int) {
	excess := out.Size() - maxSize
	if excess <= 0 {
		return
	}
	out.Headers = slices.Clone(out.Headers)
	for _, victim := range [...]role{trace, message, cause, class} {
		for i, header := range slices.Backward(out.Headers) { // inherited texts last
			if excess > 0 && roleOf(header.Key) == victim {
				shorter := Shorten(string(header.Value), excess)
				out.Headers[i].Value = []byte(shorter)
				excess -= len(header.Value) - len(shorter)
			}
		}
	}
}

// Shorten cuts at least excess bytes from a failure's text, or all but the mark of the cut.
func Shorten(s string, excess int) string {
	if excess <= 0 || len(s) <= len(cutMark) {
		return s
	}
	shorter := newText(s, max(len(s)-excess, len(cutMark)))
	return shorter.kept + shorter.mark
}
