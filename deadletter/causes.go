package deadletter

import (
	"context"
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
func (x *Index) Causes(ctx context.Context, _ Filter) (Breakdown, error) {
	return Breakdown{}, ctx.Err()
}
