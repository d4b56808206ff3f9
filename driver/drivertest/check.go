package drivertest

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/hearken-go/hearken"
)

func project[T, U any](list []T, field func(T) U) []U {
	fields := make([]U, len(list))
	for i, entry := range list {
		fields[i] = field(entry)
	}
	return fields
}

func namesOf(calls []call) []string { return project(calls, func(c call) string { return c.Value }) }

func attemptsOf(calls []call) []int { return project(calls, func(c call) int { return c.Attempt }) }

func bodiesOf(records []hearken.Record) []string {
	return project(records, func(r hearken.Record) string { return string(r.Body) })
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

func distinct(names []string) []string { return slices.Compact(sorted(names)) }

func want[T comparable](f *fixture, what string, got, want T) {
	f.Helper()
	if got != want {
		f.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// wantList compares two lists, and shows them from where they differ.
func wantList[T comparable](f *fixture, what string, got []T, want ...T) {
	f.Helper()
	if slices.Equal(got, want) {
		return
	}
	const shown = 12
	i := 0
	for i < min(len(got), len(want)) && got[i] == want[i] {
		i++
	}
	f.Errorf("%s: got %d entries, want %d; from index %d, got %v, want %v",
		what, len(got), len(want), i, got[i:min(i+shown, len(got))], want[i:min(i+shown, len(want))])
}

// wantNames compares two lists of names in any order. Repeats count.
func (f *fixture) wantNames(what string, got []string, want ...string) {
	f.Helper()
	wantList(f, what, sorted(got), sorted(want)...)
}

// wantKeyOrder checks that the names of each key rise. A name may repeat in place.
func (f *fixture) wantKeyOrder(names []string) {
	f.Helper()
	last := map[string]string{}
	for _, name := range names {
		if previous := last[keyOf(name)]; name < previous {
			f.Errorf("%s came after %s", name, previous)
			return
		}
		last[keyOf(name)] = name
	}
}

// wantAttempts checks the Attempt of every call so far for the named record.
func (f *fixture) wantAttempts(name string, want ...int) {
	f.Helper()
	wantList(f, "the attempts of "+name, attemptsOf(f.callsOf(name)), want...)
}

func (f *fixture) wantDeadLetters(names ...string) {
	f.Helper()
	f.wantNames("the dead letters", bodiesOf(f.deadLetters()), names...)
}

// only returns the one record of a list.
func (f *fixture) only(what string, records []hearken.Record) hearken.Record {
	f.Helper()
	if len(records) != 1 {
		f.Fatalf("%s: got %q, want one record", what, bodiesOf(records))
	}
	return records[0]
}

// wantReason checks that a dead letter's error mentions the text.
func (f *fixture) wantReason(deadLetter hearken.Record, text string) {
	f.Helper()
	if got := f.server.Explain(deadLetter).Error; !strings.Contains(got, text) {
		f.Errorf("the dead letter's error is %.200q, want it to mention %q", got, text)
	}
}

func (f *fixture) wantErr(what string, got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// wantContent checks that a record has the key, body and headers that were published.
// It may have more headers.
func (f *fixture) wantContent(got hearken.Record, published hearken.Outgoing) {
	f.Helper()
	if f.has(Keys) && !bytes.Equal(got.Key, published.Key) {
		f.Errorf("the key: got %q, want %q", got.Key, published.Key)
	}
	if !bytes.Equal(got.Body, published.Body) {
		f.Errorf("the body: got %q, want %q", got.Body, published.Body)
	}
	if f.has(Tombstones) {
		want(f, "the body is null", got.Body == nil, published.Body == nil)
	}

	var gotHeaders, wantHeaders []string
	for _, h := range got.Headers {
		if slices.ContainsFunc(published.Headers, func(p hearken.Header) bool { return p.Key == h.Key }) {
			gotHeaders = append(gotHeaders, h.Key+"="+string(h.Value))
		}
	}
	for _, h := range published.Headers {
		wantHeaders = append(wantHeaders, h.Key+"="+string(h.Value))
	}
	if !f.has(RepeatedHeaders) {
		gotHeaders, wantHeaders = sorted(gotHeaders), sorted(wantHeaders)
	}
	wantList(f, "the headers", gotHeaders, wantHeaders...)
}
