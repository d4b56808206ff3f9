// Package jsonbody decodes a record's body with the results of encoding/json and,
// wherever the two agree, the speed of goccy/go-json.
package jsonbody

import (
	"bytes"
	"encoding/json"
	"reflect"

	gojson "github.com/goccy/go-json"
)

const (
	byteOrderMark = "\uFEFF"
	whiteSpace    = " \t\r\n"
)

// Decode stores the JSON value of body in value, which shares no memory with it.
// A failure is an [*Error].
func Decode[T any](body []byte, value *T) error {
	if len(body) == 0 || body[0] != '{' { // most bodies need none of this
		body = bytes.TrimPrefix(body, []byte(byteOrderMark))
		switch string(bytes.Trim(body, whiteSpace)) {
		case "":
			return &Error{text: "the body is empty, which is not JSON"}
		case "null":
			return &Error{text: "the body is the JSON null, not a value"}
		}
	}

	target := targetOf(reflect.TypeFor[T]())
	if !target.fastFor(body) {
		return target.explain(json.Unmarshal(body, value), body)
	}
	if gojson.Unmarshal(body, value) == nil {
		return nil
	}
	// Only encoding/json may condemn a record, so errors have its types too.
	var zero T
	*value = zero
	return target.explain(json.Unmarshal(body, value), body)
}
