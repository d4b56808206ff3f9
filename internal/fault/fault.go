// Package fault holds the errors by which a handler steers the engine, and turns
// an error into the text that a dead letter carries.
package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// The sentinels that package hearken exports and documents.
var (
	ErrDecode    = errors.New("cannot decode the record")
	ErrTimeout   = errors.New("the attempt timed out")
	ErrCrashed   = errors.New("the record crashed the process")
	ErrAbandoned = errors.New("a handler was still running at the end of the grace period")
)

// Marked is an error with advice for the engine. Its text is the error's own.
type Marked struct {
	Err  error
	Mark Mark
	Wait time.Duration // for NotNow
}

// Mark is the advice in a [Marked] error.
type Mark uint8

// The marks.
const (
	Permanent Mark = iota + 1
	BadKey         // implies Permanent
	NotNow
)

func (m *Marked) Error() string { return m.Err.Error() }
func (m *Marked) Unwrap() error { return m.Err }

// Is lets [errors.Is] find a mark anywhere in a tree of errors.
func (m *Marked) Is(target error) bool {
	want, ok := target.(markTarget)
	return ok && (Mark(want) == m.Mark || Mark(want) == Permanent && m.Mark == BadKey)
}

// As lets [errors.As] find the wait behind other marks.
func (m *Marked) As(target any) bool {
	wait, ok := target.(*waitTarget)
	if ok && m.Mark == NotNow {
		*wait = waitTarget(m.Wait)
		return true
	}
	return false
}

type (
	markTarget Mark
	waitTarget time.Duration
)

func (markTarget) Error() string { return "mark" }
func (waitTarget) Error() string { return "wait" }

// With marks err. A nil error stays nil.
func With(mark Mark, err error) error {
	if err == nil {
		return nil
	}
	return &Marked{Err: err, Mark: mark}
}

// Has reports whether err or any error that it wraps has the mark.
func Has(mark Mark, err error) bool { return errors.Is(err, markTarget(mark)) }

// Wait returns the wait that err asks for. A permanent error asks for none.
func Wait(err error) (time.Duration, bool) {
	wait, ok := errors.AsType[waitTarget](err)
	return time.Duration(wait), ok && !Has(Permanent, err)
}

// tagged is an error that also matches one of the sentinels.
type tagged struct {
	tag, err error
}

// Tag returns err, made to match the sentinel tag.
func Tag(tag, err error) error {
	if errors.Is(err, tag) {
		return err
	}
	return &tagged{tag, err}
}

func (t *tagged) Error() string { return fmt.Sprintf("%v: %v", t.tag, t.err) }
func (t *tagged) Unwrap() error { return t.err }

// Is reports whether target is the tag.
func (t *tagged) Is(target error) bool { return target == t.tag }

// PanicError is the failure of a call that panicked.
type PanicError struct {
	Value any    // as passed to panic
	Stack []byte // of the goroutine that panicked
}

// Recovered returns the error for a value from recover. It is called from the
// deferred function, while the stack still shows the panic.
func Recovered(value any) *PanicError { return &PanicError{Value: value, Stack: debug.Stack()} }

func (p *PanicError) Error() string { return fmt.Sprintf("panic: %v", p.Value) }

// Unwrap returns the panic's value if that is an error.
func (p *PanicError) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// Guard calls the user's function, and returns its panic as an error.
func Guard(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = Recovered(value)
		}
	}()
	return fn()
}
