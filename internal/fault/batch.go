package fault

import "fmt"

// AtError says that a batch failed at Index: the records before it are done, and
// those after it were not tried.
type AtError struct {
	Index int
	Err   error
}

func (a *AtError) Error() string { return a.Err.Error() }
func (a *AtError) Unwrap() error { return a.Err }

// EachError has one result for each record of a batch.
type EachError struct {
	Errs []error
}

func (e *EachError) Error() string {
	failed := e.Unwrap()
	if len(failed) == 0 {
		return fmt.Sprintf("none of %d records failed", len(e.Errs))
	}
	return fmt.Sprintf("%d of %d records failed, the first with: %v", len(failed), len(e.Errs), failed[0])
}

// Unwrap returns the results that are not nil.
func (e *EachError) Unwrap() []error {
	var failed []error
	for _, err := range e.Errs {
		if err != nil {
			failed = append(failed, err)
		}
	}
	return failed
}
