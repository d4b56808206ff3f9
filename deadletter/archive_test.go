package deadletter

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A stubArchive holds letters whose offsets are their places, and has no entries.
type stubArchive struct {
	driver.Archive
	letters    []driver.Record
	unreadable error
	reads      []int // how many letters each asked for
}

func (a *stubArchive) Scan(_ context.Context, _ string, _ driver.Cursor, fn func(driver.LetterID, *driver.Record) error) (_ driver.Cursor, err error) {
	for i := range a.letters {
		err = errors.Join(err, fn(driver.LetterID{Offset: int64(i)}, &a.letters[i]))
	}
	return nil, err
}

func (a *stubArchive) Read(_ context.Context, _ string, ids []driver.LetterID, fn func(driver.LetterID, *driver.Record) error) (err error) {
	a.reads = append(a.reads, len(ids))
	for _, id := range ids {
		err = errors.Join(err, fn(id, &a.letters[id.Offset]))
	}
	return err
}

func (*stubArchive) Entries(context.Context, string, []driver.Route, driver.Cursor, func(driver.Entry)) (driver.Cursor, error) {
	return nil, nil
}

func (*stubArchive) Target(_ context.Context, route driver.Route, _ bool) (driver.Target, error) {
	return driver.Target{Topic: route.Topic}, nil
}

func (a *stubArchive) CheckEntries(context.Context, string, driver.Route) error { return a.unreadable }

func (a *stubArchive) index(t *testing.T) *Index {
	t.Helper()
	x := newIndex(a, "orders-dlt")
	if err := x.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	return x
}

func (a *stubArchive) plan(t *testing.T, filter Filter) *Plan {
	t.Helper()
	plan, err := a.index(t).PlanRedrive(t.Context(), filter, RedriveOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func letterOf(group string, died int64) driver.Record {
	return driver.Record{Headers: wire.AMQPFailure("orders", "", "", &driver.Fault{Group: group}, time.Unix(died, 0))}
}

func TestUnknownTimeMeetsNoBound(t *testing.T) {
	a := &stubArchive{letters: []driver.Record{{}, letterOf("billing", 1)}}
	if got := a.plan(t, Filter{Until: time.Unix(2, 0)}).Letters; got != 1 {
		t.Errorf("got %d letters, want only the one with a time", got)
	}
}

func TestRedriveRefusesAnotherLetterWithTheSameID(t *testing.T) {
	for _, other := range []driver.Record{letterOf("audit", 1), letterOf("billing", 2)} {
		a := &stubArchive{letters: []driver.Record{letterOf("billing", 1)}}
		plan := a.plan(t, Filter{})
		a.letters[0] = other
		if _, err := plan.Run(t.Context(), nil); !errors.Is(err, ErrReplaced) {
			t.Errorf("got %v, want ErrReplaced", err)
		}
	}
}

func TestUnreadableEntriesBlockARedrive(t *testing.T) {
	a := &stubArchive{letters: []driver.Record{letterOf("billing", 1)}, unreadable: errors.New("grant READ")}
	if plan := a.plan(t, Filter{}); plan.Letters != 0 || !strings.Contains(plan.Routes[0].Problem, "grant READ") {
		t.Errorf("the plan is %+v, want it blocked", plan)
	}
}

func TestLargeLettersAreReadAFewAtATime(t *testing.T) {
	a := &stubArchive{letters: slices.Repeat([]driver.Record{{Body: make([]byte, 8<<20)}}, 3)}
	if _, err := a.index(t).Export(t.Context(), Filter{}, io.Discard); err != nil || !slices.Equal(a.reads, []int{2, 1}) {
		t.Errorf("read batches of %v, with the error %v; want 2 and 1", a.reads, err)
	}
}
