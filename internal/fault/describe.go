package fault

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/hearken-go/hearken/driver"
)

// maxDepth ends the walk of a chain of errors that is very long, or a loop.
const maxDepth = 32

// Describe turns an error into the texts of a dead letter, none of them empty.
func Describe(err error, group string, attempts int) *driver.Fault {
	chain := chainOf(err)
	class := typeName(chain[0])
	fault := &driver.Fault{
		Group:    group,
		Class:    class,
		Cause:    typeName(chain[len(chain)-1]),
		Message:  cmp.Or(Text(err), class),
		Key:      Has(BadKey, err),
		Attempts: attempts,
	}

	var trace strings.Builder
	for i, link := range chain {
		if i > 0 {
			trace.WriteString("\nCaused by: ")
		}
		trace.WriteString(typeName(link) + ": " + Text(link))
	}
	if panicked, ok := errors.AsType[*PanicError](err); ok {
		trace.WriteString("\n\n")
		trace.Write(panicked.Stack)
	}
	fault.Trace = trace.String()
	return fault
}

// Text is the error's message. It goes through fmt, which survives the Error
// method of a nil pointer.
func Text(err error) string { return fmt.Sprint(err) }

// chainOf lists err and its causes, without the wrappers that only carry advice.
// Of joined errors it follows the first.
func chainOf(err error) []error {
	var chain []error
	for link := err; link != nil && len(chain) < maxDepth; link = cause(link) {
		switch link.(type) { //nolint:errorlint // The link itself is meant, not what it wraps.
		case *Marked, *tagged, *AtError:
		default:
			chain = append(chain, link)
		}
	}
	if len(chain) == 0 {
		return []error{err}
	}
	return chain
}

func cause(err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		if errs := joined.Unwrap(); len(errs) > 0 {
			return errs[0]
		}
	}
	return errors.Unwrap(err)
}

func typeName(err error) string {
	if reflect.TypeOf(err) == reflect.TypeFor[*PanicError]() {
		return "*hearken.PanicError" // the name that users know it by
	}
	return fmt.Sprintf("%T", err)
}

// quoting is an error of ours that quotes one of the user's, which may hold a payload.
type quoting struct {
	own string
	err error
}

// Quote returns an error that says own and then what err says.
func Quote(own string, err error) error { return &quoting{own, err} }

func (q *quoting) Error() string { return fmt.Sprintf("%s: %v", q.own, q.err) }
func (q *quoting) Unwrap() error { return q.err }

// Redact is the error's text, or only our own part of it if it comes from [Quote].
func Redact(err error) string {
	if q, ok := errors.AsType[*quoting](err); ok {
		return q.own
	}
	return Text(err)
}
