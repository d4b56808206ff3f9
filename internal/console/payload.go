package console

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/hearken-go/hearken/deadletter"
)

const (
	maxTextShown = 64 << 10 // characters of a body or a stack

	// Indenting multiplies a body's size by its depth, so both are bounded.
	maxIndentedBytes = 256 << 10
	maxIndentedDepth = 32
)

// A payload is a body made fit to read.
type payload struct {
	Kind string
	Size int
	Text string
}

func payloadOf(body []byte) payload {
	p := payload{Kind: "text", Size: len(body)}
	var indented bytes.Buffer
	switch {
	case body == nil:
		p.Kind = "tombstone"
	case !utf8.Valid(body):
		p.Kind = "binary"
	case len(body) <= maxIndentedBytes && isShallow(body) && json.Indent(&indented, body, "", "  ") == nil:
		p.Kind, body = "JSON", indented.Bytes()
	}
	p.Text = deadletter.InertLines(body, maxTextShown)
	return p
}

// isShallow reports whether body, as far as it is JSON, stays within maxIndentedDepth.
func isShallow(body []byte) bool {
	tokens := json.NewDecoder(bytes.NewReader(body))
	tokens.UseNumber() // or a number out of range would end the walk early
	for depth := 0; depth <= maxIndentedDepth; {
		token, err := tokens.Token()
		if err != nil {
			return true
		}
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
	}
	return false
}
