package hearkentest_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"testing"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

var errBoom = errors.New("boom")

type message = hearken.Message[string]

// billing is a quiet listener on the topic "orders".
func billing(handle func(context.Context, message) error) *hearken.Listener {
	return &hearken.Listener{
		Name:    "billing",
		Topics:  []string{"orders"},
		Handler: hearken.Each(hearken.JSON, handle),
		Logger:  slog.New(slog.DiscardHandler),
	}
}

func succeed(context.Context, message) error { return nil }

// orders makes a record for each value, keyed by it.
func orders(values ...string) []hearken.Outgoing {
	records := make([]hearken.Outgoing, len(values))
	for i, value := range values {
		records[i] = hearkentest.JSON("orders", value, value)
	}
	return records
}

func numbered(n int) []hearken.Outgoing {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprint(i)
	}
	return orders(values...)
}

func countEvents(run *hearkentest.Run, kind hearken.EventKind) int {
	return len(slices.DeleteFunc(run.Events(), func(e hearken.Event) bool { return e.Kind != kind }))
}

// A standInT is a test that keeps its failures to itself.
type standInT struct {
	testing.TB
	cleanups []func()
	failures []string
}

func (*standInT) Helper()            {}
func (t *standInT) Cleanup(f func()) { t.cleanups = append(t.cleanups, f) }

func (t *standInT) Errorf(format string, args ...any) {
	t.failures = append(t.failures, fmt.Sprintf(format, args...))
}

func (t *standInT) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}

// failuresOf runs a test and its clean-ups, and returns how it failed.
func failuresOf(test func(testing.TB)) []string {
	t, done := &standInT{}, make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			for _, cleanup := range slices.Backward(t.cleanups) {
				cleanup()
			}
		}()
		test(t)
	}()
	<-done
	return t.failures
}

// asTest gives an example what go test gives a test.
func asTest(test func(testing.TB)) {
	for _, failure := range failuresOf(test) {
		fmt.Println(failure)
	}
}
