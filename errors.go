package hearken

import (
	"errors"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// Errors to test for with [errors.Is].
var (
	// ErrDecode marks every error from a [Decoder].
	ErrDecode = fault.ErrDecode

	// ErrTimeout marks the error of an attempt that ran past [Listener.Timeout].
	ErrTimeout = fault.ErrTimeout

	// ErrCrashed is the failure of a record that killed the process
	// [Policy.Crashes] times while it ran alone.
	ErrCrashed = fault.ErrCrashed

	// ErrAbandoned is returned by a stopping [Listener.Run] when a handler is still
	// running a second after its context ended. Its record stays unacknowledged.
	ErrAbandoned = fault.ErrAbandoned

	// ErrRefused marks a record that the broker will never accept: too large,
	// invalid or unauthorised.
	ErrRefused = driver.ErrRefused
)

// PanicError is the failure of a call that panicked. Its field Value is what was
// passed to panic, and Stack, a []byte, is the goroutine's stack. Find it with
// errors.AsType[*PanicError].
type PanicError = fault.PanicError

// Permanent marks an error that no retry can cure, so the record goes straight
// to the dead letter. Permanent(nil) is nil.
func Permanent(err error) error { return fault.With(fault.Permanent, err) }

// IsPermanent reports whether err, or any error that it wraps, came from
// [Permanent] or [BadKey].
func IsPermanent(err error) bool { return fault.Has(fault.Permanent, err) }

// BadKey is [Permanent] for a [Decoder] that cannot read a record's key. The dead
// letter names the key as the fault, not the value. BadKey(nil) is nil.
func BadKey(err error) error { return fault.With(fault.BadKey, err) }

// RetryAfter says "not now", as HTTP 429 does. The record waits and runs again,
// with no attempt charged and no count towards the [Breaker]. Only
// [Policy.Decide] limits how often. The error may be nil.
func RetryAfter(wait time.Duration, err error) error {
	if err == nil {
		err = errors.New("retry after " + wait.String())
	}
	return &fault.Marked{Err: err, Mark: fault.NotNow, Wait: max(wait, 0)}
}

// FailedAt is a [Batch] handler's error for work done in order: the messages
// before index i are done, i failed, and the rest were not tried. Even with a nil
// error, i has failed.
func FailedAt(i int, err error) error {
	if err == nil {
		err = errors.New("FailedAt was given a nil error")
	}
	return &fault.AtError{Index: i, Err: err}
}

// FailedEach is a [Batch] handler's error with one result for each message, nil
// for those that are done. If all are nil, the batch has succeeded.
func FailedEach(errs []error) error { return &fault.EachError{Errs: slices.Clone(errs)} }
