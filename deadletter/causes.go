package deadletter

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// A Cause is a group of letters whose errors differ only in their ids and numbers.
type Cause struct {
	// ID is short, and the same for the same Class and Text in any topic at any time.
	ID    string `json:"id"`
	Text  string `json:"text"`  // the error, masked: "order <n> not found"
	Class string `json:"class"` // the Go type or Java class of its root cause

	// Sample is the start of one such error as it was. SampleID is the latest letter picked.
	Sample   string `json:"sample"`
	SampleID ID     `json:"sampleId"`

	Count  int       `json:"count"`
	States Counts    `json:"states"`
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`

	// Histogram counts the letters in each step of time from [Breakdown.Start].
	Histogram []int `json:"histogram"`
}

// A Breakdown is the causes of some letters.
type Breakdown struct {
	Causes []Cause `json:"causes"` // the commonest first
	Count  int     `json:"count"`
	States Counts  `json:"states"`

	// Groups and Origins are those that the letters name, sorted.
	Groups  []string `json:"groups"`
	Origins []string `json:"origins"`

	// All histograms begin at Start and have the same number of steps, at most 60.
	Start time.Time     `json:"start,omitzero"`
	Step  time.Duration `json:"stepNanos"`
}

// Causes groups the letters that the filter picks by their error. Letters whose headers describe
// no failure have a cause that says so, as do those beyond the first few thousand causes.
func (x *Index) Causes(ctx context.Context, filter Filter) (Breakdown, error) {
	v, picked, err := x.pick(ctx, filter)
	if err != nil {
		return Breakdown{}, err
	}
	return v.breakdown(picked), nil
}

func (v *view) breakdown(picked []int32) Breakdown {
	var whole span
	for _, at := range picked {
		whole.include(v.rows.at(at).died)
	}
	axis := whole.axis()

	b := Breakdown{Causes: make([]Cause, len(v.causes)), Count: len(picked), Start: fromMillis(axis.start), Step: time.Duration(axis.step) * time.Millisecond}
	spans := make([]span, len(v.causes))
	for _, at := range picked {
		r, state := v.rows.at(at), v.fate(at).state()
		cause, seen := &b.Causes[r.cause], &spans[r.cause]
		if cause.Count++; cause.Count == 1 {
			cause.Histogram = make([]int, axis.steps)
		}
		cause.Histogram[axis.stepOf(r.died)]++
		cause.States.add(state)
		b.States.add(state)
		if seen.include(r.died); r.died == seen.last {
			cause.SampleID = r.id()
		}
	}

	for i, kind := range v.causes {
		cause := &b.Causes[i]
		cause.ID, cause.Text, cause.Class, cause.Sample = kind.id, kind.text, kind.class, kind.sample
		cause.First, cause.Last = fromMillis(spans[i].first), fromMillis(spans[i].last)
	}
	b.Causes = slices.DeleteFunc(b.Causes, func(c Cause) bool { return c.Count == 0 })
	slices.SortFunc(b.Causes, func(a, b Cause) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.ID, b.ID)) })
	b.Groups, b.Origins = v.namesIn(picked)
	return b
}

// Unexplained reports whether there are letters and none has headers that describe a failure,
// which suggests that the topic does not hold dead letters.
func (b Breakdown) Unexplained() bool {
	return len(b.Causes) == 1 && b.Causes[0].Text == unexplainedText && len(b.Origins) == 0
}

func (v *view) namesIn(rows []int32) (groups, origins []string) {
	groups, origins = []string{}, []string{}
	seen := make([]bool, len(v.routes))
	for _, at := range rows {
		if route := v.rows.at(at).route; !seen[route] {
			seen[route] = true
			groups, origins = withName(groups, v.routes[route].Group), withName(origins, v.routes[route].Topic)
		}
	}
	return groups, origins
}

func withName(sorted []string, name string) []string {
	if at, found := slices.BinarySearch(sorted, name); !found && name != "" {
		return slices.Insert(sorted, at, name)
	}
	return sorted
}
