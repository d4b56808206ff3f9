package deadletter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ErrBadFilter marks a [Filter] that names an unknown state, an unknown cause, or several causes.
var ErrBadFilter = errors.New("bad filter")

// A Filter picks the letters that meet all of its conditions. The zero Filter picks all.
type Filter struct {
	Cause  string // a [Cause.ID], or enough of its start to tell it from the others
	Group  string // that failed
	Origin string // the topic or queue that the record failed on

	// Since and Until bound the time of death. Since is included and Until is not.
	// A letter whose time is unknown meets neither.
	Since, Until time.Time

	States []State // any of them
	IDs    []ID    // any of them

	// These are not in the index, so they cost a read of the whole topic.
	Key    string // equals the key
	Header string // "name" for a header that is present, or "name=value"
	Body   string // occurs in the body
}

// orOpen is the filter for an action, which must not touch a letter twice unless it is told to.
func (f Filter) orOpen() Filter {
	if len(f.States) == 0 {
		f.States = []State{StateOpen}
	}
	return f
}

func (f Filter) spans(died time.Time) bool {
	if died.IsZero() {
		return f.Since.IsZero() && f.Until.IsZero()
	}
	return !died.Before(f.Since) && (f.Until.IsZero() || died.Before(f.Until))
}

// pick returns the current view, and the numbers of the rows that the filter picks in rising order.
func (x *Index) pick(ctx context.Context, f Filter) (*view, []int32, error) {
	v := x.current.Load()
	matches, err := v.matcher(f)
	if err != nil {
		return nil, nil, err
	}
	picked := make([]int32, 0, v.rows.count)
	for at := range v.rows.count {
		if matches(at) {
			picked = append(picked, at)
		}
	}
	if q := (query{f.Key, f.Header, f.Body}); q != (query{}) && len(picked) > 0 {
		found, err := x.search(ctx, v, q)
		if err != nil {
			return nil, nil, err
		}
		picked = slices.DeleteFunc(picked, func(at int32) bool { return !found.has(v.rows.at(at).id()) })
	}
	return v, picked, nil
}

// matcher tests a row against the conditions that the index can answer.
func (v *view) matcher(f Filter) (func(at int32) bool, error) {
	for _, state := range f.States {
		if !slices.Contains(States(), state) {
			return nil, fmt.Errorf("%w: %q is not a state", ErrBadFilter, state)
		}
	}
	var cause uint16
	if f.Cause != "" {
		var err error
		if cause, err = v.causeNamed(f.Cause); err != nil {
			return nil, err
		}
	}
	ids := idSet(slices.SortedFunc(slices.Values(f.IDs), compareIDs))

	return func(at int32) bool {
		r := v.rows.at(at)
		return v.exists(at) &&
			(f.Cause == "" || r.cause == cause) &&
			(f.Group == "" || v.routes[r.route].Group == f.Group) &&
			(f.Origin == "" || v.routes[r.route].Topic == f.Origin) &&
			f.spans(fromMillis(r.died)) &&
			(len(f.States) == 0 || slices.Contains(f.States, v.fate(at).state())) &&
			(len(ids) == 0 || ids.has(r.id()))
	}, nil
}

func (v *view) causeNamed(prefix string) (uint16, error) {
	named := func(c causeKind) bool { return strings.HasPrefix(c.id, prefix) }
	at := slices.IndexFunc(v.causes, named)
	if at < 0 {
		return 0, fmt.Errorf("%w: no cause has an id that begins with %q", ErrBadFilter, prefix)
	}
	if slices.ContainsFunc(v.causes[at+1:], named) {
		return 0, fmt.Errorf("%w: several causes have an id that begins with %q; give more of it", ErrBadFilter, prefix)
	}
	return uint16(at), nil
}
