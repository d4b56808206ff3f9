package console

import (
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"time"

	"github.com/hearken-go/hearken/deadletter"
)

// filterFields are the query parameters that pick letters.
var filterFields = []string{"id", "cause", "state", "group", "origin", "key", "header", "body", "since", "until"}

// A scope is a topic and a filter as a URL spells them, so that every view can be linked to.
type scope map[string]string

func scopeOf(query url.Values) scope {
	s := scope{}
	for _, name := range append([]string{"topic"}, filterFields...) {
		if value := query.Get(name); value != "" {
			s[name] = value
		}
	}
	return s
}

func (s scope) Topic() string { return s["topic"] }

// Whole is the topic with no filter.
func (s scope) Whole() scope { return scope{"topic": s.Topic()} }

// With returns a copy with one parameter set, or removed if the value is empty.
func (s scope) With(name, value string) scope {
	s = maps.Clone(s)
	if s[name] = value; value == "" {
		delete(s, name)
	}
	return s
}

func (s scope) URL(path string) string {
	query := url.Values{}
	for name, value := range s {
		query.Set(name, value)
	}
	return path + "?" + query.Encode()
}

type condition struct{ Name, Value string }

func (s scope) Conditions() []condition {
	var set []condition
	for _, name := range filterFields {
		if value := s[name]; value != "" {
			set = append(set, condition{name, value})
		}
	}
	return set
}

func (s scope) filter(now time.Time) (deadletter.Filter, error) {
	f := deadletter.Filter{
		Cause: s["cause"], Group: s["group"], Origin: s["origin"],
		Key: s["key"], Header: s["header"], Body: s["body"],
	}
	for _, c := range s.Conditions() {
		var err error
		switch c.Name {
		case "id":
			f.IDs = make([]deadletter.ID, 1)
			f.IDs[0], err = deadletter.ParseID(c.Value)
		case "state":
			f.States = make([]deadletter.State, 1)
			f.States[0], err = deadletter.ParseState(c.Value)
		case "since":
			f.Since, err = deadletter.ParseTime(c.Value, now)
		case "until":
			f.Until, err = deadletter.ParseTime(c.Value, now)
		}
		if err != nil {
			return deadletter.Filter{}, fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	return f, nil
}

const pageSize = 50

// A pager is a place in a long list.
type pager struct {
	First, Last, Total int // counted from 1; First is beyond Last on an empty page
	Previous, Next     string
}

// pageOffset is how many items come before the page that the query asks for.
func pageOffset(query url.Values) int {
	page, _ := strconv.ParseInt(query.Get("page"), 10, 24) // nonsense gives 0, and too much the most
	return (max(int(page), 1) - 1) * pageSize
}

func newPager(s scope, path string, offset, total int) pager {
	p := pager{First: offset + 1, Last: min(offset+pageSize, total), Total: total}
	linkTo := func(item int) string { return s.With("page", strconv.Itoa(item/pageSize+1)).URL(path) }
	if offset > 0 {
		p.Previous = linkTo(max(min(offset, total)-1, 0))
	}
	if p.Last < total {
		p.Next = linkTo(p.Last)
	}
	return p
}
