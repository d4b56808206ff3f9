package jsonbody

import (
	"encoding/json"
	"fmt"
	"strings"
)

// An Error says where a body went wrong without quoting it, so it is safe to log.
// The decoder's own error, which may quote the body, is behind Unwrap.
type Error struct {
	text  string
	cause error
}

func (e *Error) Error() string { return e.text }
func (e *Error) Unwrap() error { return e.cause }

// explain turns a result of encoding/json into an [*Error], or nil.
func (t *target) explain(cause error, body []byte) error {
	var text string
	switch err := cause.(type) { //nolint:errorlint // One that is wrapped came from a method, and is not about the body as a whole.
	case nil:
		return nil
	case *json.SyntaxError:
		text = fmt.Sprintf("invalid JSON at byte %d of %d", err.Offset, len(body))
	case *json.UnmarshalTypeError:
		kind, _, _ := strings.Cut(err.Value, " ") // a literal may follow
		text = fmt.Sprintf("the JSON %s at byte %d does not fit %v", kind, err.Offset, err.Type)
		if err.Field != "" {
			text += ", the type of field " + t.redact(err.Field)
		}
	default:
		text = fmt.Sprintf("a part of %v refused its JSON value with a %T", t.typ, cause)
	}
	return &Error{text: text, cause: cause}
}

// redact hides the steps of a path that come from the body, such as a map's keys.
func (t *target) redact(path string) string {
	steps := strings.Split(path, ".")
	for i, step := range steps {
		if !t.fields[strings.ToLower(step)] {
			steps[i] = "*"
		}
	}
	return strings.Join(steps, ".")
}
