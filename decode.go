package hearken

import (
	"context"

	"github.com/hearken-go/hearken/internal/jsonbody"
)

// A Decoder turns a record into the value that a handler gets. It is called
// before each attempt with a zero value, and never for a tombstone. It keeps
// neither pointer, and does not change the record's bytes.
//
// A plain error is retried like a handler's, as suits a schema registry that is
// down. Return [Permanent] for bytes that will never decode, or [BadKey] if the
// key is at fault. Either way the failure matches [ErrDecode].
type Decoder[T any] func(context.Context, *Record, *T) error

// JSON is a [Decoder] with the results of [encoding/json.Unmarshal], and several
// times its speed. It also accepts a leading byte order mark, and refuses the body
// null, so a handler never gets a value that nothing was decoded into.
//
// Its errors are [Permanent]. Their text says where the body went wrong but quotes
// none of it, since it is logged. They wrap the error of encoding/json or of an
// Unmarshal method, whose text is in the dead letter's trace.
//
// A few types decode only as fast as encoding/json, chiefly those that hold a
// float32, or the ",string" option on anything but an integer or a bool.
func JSON[T any](_ context.Context, rec *Record, value *T) error {
	return Permanent(jsonbody.Decode(rec.Body, value))
}

// Bytes is a [Decoder] that hands over the body itself, which is read-only.
func Bytes(_ context.Context, rec *Record, value *[]byte) error {
	*value = rec.Body
	return nil
}

// String is a [Decoder] that copies the body as it is, valid UTF-8 or not.
func String(_ context.Context, rec *Record, value *string) error {
	*value = string(rec.Body)
	return nil
}

// Unmarshal makes a [Decoder] of a codec's function, such as
// [encoding/xml.Unmarshal], which gets the body and a *T. Its errors become
// [Permanent] and keep their text, which is logged.
func Unmarshal[T any](unmarshal func([]byte, any) error) Decoder[T] {
	if unmarshal == nil {
		return nil // for Run to refuse, rather than dead-letter every record
	}
	return func(_ context.Context, rec *Record, value *T) error {
		return Permanent(unmarshal(rec.Body, value))
	}
}
