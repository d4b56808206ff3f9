package cli

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/hearken-go/hearken/deadletter"
)

// An ExitCode tells a script how a command ended.
type ExitCode int

// The exit codes.
const (
	ExitOK          ExitCode = 0   // even if nothing matched, or outcomes are still pending
	ExitError       ExitCode = 1   // the broker could not be reached, or refused
	ExitUsage       ExitCode = 2   // a bad flag, argument or filter
	ExitFailedAgain ExitCode = 3   // some redriven records failed again
	ExitBlocked     ExitCode = 4   // some letters have no way back
	ExitUnconfirmed ExitCode = 5   // nobody said yes, and nothing was changed
	ExitNotFound    ExitCode = 6   // there is no such letter
	ExitInterrupted ExitCode = 130 // by a signal
)

const exitCodesHelp = `Exit codes:
    0  done, even if nothing matched or outcomes are still pending
    1  the broker could not be reached, or refused
    2  a bad flag, argument or filter
    3  some redriven records failed again
    4  some letters have no way back
    5  not confirmed, so nothing was changed
    6  no such letter
  130  interrupted`

var (
	errUnconfirmed = errors.New("nothing was changed")
	errFailedAgain = errors.New("some records failed again")
)

type usageError struct{ error }

// Usagef returns an error that says the command line is wrong. It ends in [ExitUsage].
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func exitCodeOf(err error) ExitCode {
	switch {
	case errors.As(err, new(usageError)), errors.Is(err, deadletter.ErrBadFilter):
		return ExitUsage
	case errors.Is(err, errFailedAgain), errors.Is(err, deadletter.ErrFailingAgain):
		return ExitFailedAgain
	case errors.Is(err, deadletter.ErrBlocked):
		return ExitBlocked
	case errors.Is(err, errUnconfirmed):
		return ExitUnconfirmed
	case errors.Is(err, deadletter.ErrNotFound):
		return ExitNotFound
	}
	return ExitError
}

var urlCredentials = regexp.MustCompile(`://\S*@`)

// describe makes an error fit to print. It may quote a letter, or a URL typed in the wrong place.
func describe(err error) string {
	return deadletter.InertLines(urlCredentials.ReplaceAllString(err.Error(), "://***@"), longText)
}
