package deadletter_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A synthetic archive makes up the letters from first to end, and has no cursors, as on a queue.
type synthetic struct {
	hearken.Broker
	driver.Archive
	first, end int
	samples    []driver.Record
	entries    []driver.Entry
	scanning   func()
}

func newSynthetic(letters int) *synthetic {
	s := &synthetic{end: letters, scanning: func() {}}
	formats := []string{
		"charge order %d: dial tcp 10.0.3.17:5432: connect: connection refused",
		"load customer 6f1c2e9a-bbbb-4c1d-9e2f-%012x: sql: no rows in result set",
		`decode: parsing "a%d": invalid syntax`,
	}
	for i := range 999 {
		fault := driver.Fault{Group: "billing", Class: "*fmt.wrapError", Cause: "*errors.errorString", Message: fmt.Sprintf(formats[i%3], i*7919), Trace: "trace"}
		out := wire.DeadLetter(&driver.Record{Topic: "orders"}, &fault, wire.CreateTime)
		s.samples = append(s.samples, driver.Record{Headers: out.Headers, Time: time.Unix(1767225600+int64(i), 0)})
	}
	return s
}

func (s *synthetic) OpenArchive(context.Context) (driver.Archive, error) { return s, nil }

func (*synthetic) Close() error { return nil }

func (s *synthetic) Scan(_ context.Context, _ string, _ driver.Cursor, fn func(driver.LetterID, *driver.Record) error) (driver.Cursor, error) {
	for i := s.first; i < s.end; i++ {
		if err := fn(driver.LetterID{Partition: int32(i % 6), Offset: int64(i / 6)}, &s.samples[i%len(s.samples)]); err != nil {
			return nil, err
		}
	}
	s.scanning()
	return nil, nil
}

func (s *synthetic) Entries(_ context.Context, _ string, _ []driver.Route, _ driver.Cursor, fn func(driver.Entry)) (driver.Cursor, error) {
	for _, entry := range s.entries {
		fn(entry)
	}
	return nil, nil
}

func TestRefreshWithoutCursors(t *testing.T) {
	archive := newSynthetic(10)
	archive.entries = []driver.Entry{
		{Letter: driver.LetterID{Partition: 5}, Kind: driver.Ended, Outcome: "succeeded"},
		{Letter: driver.LetterID{Partition: 5}, Kind: driver.Redriven},
		{Letter: driver.LetterID{Offset: 2}, Kind: driver.Dismissed},
	}
	x := load(t, archive)

	archive.first, archive.end = 3, 20
	archive.scanning = func() { expect(t, "during the refresh", x.Counts(), deadletter.Counts{Open: 9, Succeeded: 1}) }
	expect(t, "refresh", x.Refresh(t.Context()), nil)
	expect(t, "after it", x.Counts(), deadletter.Counts{Open: 15, Succeeded: 1, Dismissed: 1})
}

func TestALetterCostsNoAllocationAndFewBytes(t *testing.T) {
	const letters = 100_000
	archive := newSynthetic(letters)
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	x := load(t, archive)
	runtime.GC()
	runtime.ReadMemStats(&after)

	expect(t, "causes", len(must(x.Causes(t.Context(), all)).Causes), 3)
	if allocations, size := after.Mallocs-before.Mallocs, (after.HeapAlloc-before.HeapAlloc)/letters; allocations > 1000 || size > 50 {
		t.Errorf("%d allocations in all, and %d bytes a letter", allocations, size)
	}
}

func BenchmarkCausesOfAMillion(b *testing.B) {
	archive := newSynthetic(1_000_000)
	b.ReportAllocs()
	for b.Loop() {
		expect(b, "letters", must(load(b, archive).Causes(b.Context(), all)).Count, 1_000_000)
	}
}
