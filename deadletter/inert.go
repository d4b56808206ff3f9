package deadletter

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Inert makes untrusted bytes into one line that cannot steer a terminal or reorder the text
// around it. Control, escape, bidirectional and other invisible characters, and invalid UTF-8,
// appear as Go escapes. If limit is positive, what follows that many characters is replaced
// by a notice. Markup is left as it is, so a page must still set the result as text.
func Inert[Text ~string | ~[]byte](text Text, limit int) string { return inert(text, limit, "") }

// InertLines is [Inert] that keeps line feeds and tabs, for a body or a stack.
func InertLines[Text ~string | ~[]byte](text Text, limit int) string {
	return inert(text, limit, "\n\t")
}

func inert[Text ~string | ~[]byte](text Text, limit int, kept string) string {
	var out strings.Builder
	for shown := 0; len(text) > 0; {
		head := string(text[:min(len(text), utf8.UTFMax)])
		r, size := utf8.DecodeRuneInString(head)
		piece := head[:size]
		if invalid := r == utf8.RuneError && size == 1; invalid || !unicode.IsGraphic(r) && !strings.ContainsRune(kept, r) {
			piece = strings.Trim(strconv.QuoteToASCII(piece), `"`)
		}
		if shown += utf8.RuneCountInString(piece); limit > 0 && shown > limit {
			return fmt.Sprintf("%s… [%d more bytes]", &out, len(text))
		}
		out.WriteString(piece)
		text = text[size:]
	}
	return out.String()
}
