package deadletter

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// RedriveOptions shape a redrive. The zero value sends each letter to the group that failed on it.
type RedriveOptions struct {
	Limit int     // the most letters to send; zero for all
	Rate  float64 // the most to send in a second; zero for no bound

	// ToSource sends the records to the topic that they failed on, as a Spring group needs.
	// Every group that reads it sees them again, and nobody notes how they end.
	ToSource bool

	// MaxFailures stops the run once, over some stretch of it, this many more letters have
	// failed again than succeeded. Zero means 10, and a negative number never stops it.
	MaxFailures int

	// Wait is how long to wait for outcomes after the last letter is sent.
	Wait time.Duration
}

// A Plan is a redrive that has not begun, and so is also its dry run. Its letters are
// fixed: those that die later, even of this redrive, are not among them.
type Plan struct {
	Topic    string  `json:"topic"`
	Letters  int     `json:"letters"` // that will be sent
	Blocked  int     `json:"blocked"` // that will not, since their route has a Problem
	ToSource bool    `json:"toSource"`
	Routes   []Route `json:"routes"`

	// Superseded letters are left out, since they failed again and are now later letters.
	Superseded int `json:"superseded"`

	// NotOpen letters are left out only because the filter names no states.
	NotOpen int `json:"notOpen"`

	index   *Index
	view    *view // that it was made from
	rows    []int32
	options RedriveOptions
}

// A Route is the way back for the letters of one group and origin.
type Route struct {
	Group   string `json:"group"`
	Origin  string `json:"origin"`
	Letters int    `json:"letters"`

	// Target is the topic or queue that they go to, and OtherGroups those that would see them again.
	Target      string   `json:"target,omitempty"`
	OtherGroups []string `json:"otherGroups,omitempty"`

	// Problem, if not empty, is why they cannot go, and what to create or grant.
	Problem string `json:"problem,omitempty"`
}

// PlanRedrive works out a redrive of the letters that the filter picks, and changes nothing. If
// the filter names no states it takes only open letters, so planning again after an interruption
// resumes the redrive without sending a letter twice. It never takes a letter that has a later one.
func (x *Index) PlanRedrive(ctx context.Context, filter Filter, options RedriveOptions) (*Plan, error) {
	if options.Limit < 0 || options.Rate < 0 || math.IsNaN(options.Rate) || math.IsInf(options.Rate, 0) {
		return nil, fmt.Errorf("a redrive's limit and rate must be numbers from zero up, and are %d and %v", options.Limit, options.Rate)
	}
	v, picked, err := x.pick(ctx, filter)
	if err != nil {
		return nil, err
	}

	p := &Plan{Topic: x.topic, ToSource: options.ToSource, Routes: []Route{}, index: x, view: v, options: options}
	placeOf := map[uint16]int{} // in p.Routes
	for _, at := range picked {
		if options.Limit > 0 && len(p.rows) == options.Limit {
			break
		}
		switch fate := v.fate(at); {
		case len(filter.States) == 0 && fate.state() != StateOpen:
			p.NotOpen++
			continue
		case fate.superseded():
			p.Superseded++
			continue
		}
		number := v.rows.at(at).route
		if _, known := placeOf[number]; !known {
			placeOf[number] = len(p.Routes)
			p.Routes = append(p.Routes, x.explore(ctx, v.routes[number], options.ToSource))
		}
		route := &p.Routes[placeOf[number]]
		if route.Letters++; route.Problem == "" {
			p.rows = append(p.rows, at)
		} else {
			p.Blocked++
		}
	}
	if err := ctx.Err(); err != nil { // which is no route's problem
		return nil, err
	}
	p.Letters = len(p.rows)
	slices.SortFunc(p.Routes, func(a, b Route) int {
		return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Origin, b.Origin))
	})
	return p, nil
}

// Causes returns the causes of the letters that will be sent.
func (p *Plan) Causes() []Cause { return p.view.breakdown(p.rows).Causes }

func (x *Index) explore(ctx context.Context, way driver.Route, toSource bool) Route {
	route := Route{Group: way.Group, Origin: way.Topic}
	target, err := x.archive.Target(ctx, way, toSource)
	if checker, ok := x.archive.(driver.EntriesChecker); ok && err == nil {
		err = checker.CheckEntries(ctx, x.topic, way)
	}
	if err != nil {
		route.Problem = err.Error()
		return route
	}
	route.Target, route.OtherGroups = target.Topic, target.OtherGroups
	return route
}
