package deadletter

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hearken-go/hearken/driver"
)

// A query is the part of a [Filter] that only the records themselves can answer.
type query struct{ key, header, body string }

// A search is a query with its answer.
type search struct {
	query
	matches idSet
}

// An idSet is sorted.
type idSet []ID

func (s idSet) has(id ID) bool {
	_, found := slices.BinarySearchFunc(s, id, compareIDs)
	return found
}

func (x *Index) search(ctx context.Context, v *view, q query) (idSet, error) {
	if last := v.lastSearch.Load(); last != nil && last.query == q {
		return last.matches, nil
	}
	var found idSet
	matches := q.matcher()
	_, err := x.archive.Scan(ctx, x.topic, nil, func(id driver.LetterID, rec *driver.Record) error {
		if matches(rec) {
			found = append(found, ID(id))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("searching %q: %w", x.topic, err)
	}
	slices.SortFunc(found, compareIDs)
	v.lastSearch.Store(&search{q, found})
	return found, nil
}

func (q query) matcher() func(*driver.Record) bool {
	body := []byte(q.body)
	name, value, hasValue := strings.Cut(q.header, "=")
	isHeader := func(h driver.Header) bool { return h.Key == name && (!hasValue || string(h.Value) == value) }
	return func(rec *driver.Record) bool {
		return (q.key == "" || string(rec.Key) == q.key) &&
			(q.header == "" || slices.ContainsFunc(rec.Headers, isHeader)) &&
			bytes.Contains(rec.Body, body)
	}
}
