package console

import (
	"time"

	"github.com/hearken-go/hearken/deadletter"
)

const (
	chartSeries  = 6 // the commonest causes have a colour each, and the rest share the last
	chartHeight  = 100
	chartColumns = 24  // at least, so that a burst is not drawn as one wall
	leastHeight  = 1.0 // keeps a rare cause in sight
)

// A chart is letters over time, stacked by cause. Its columns are one unit wide.
type chart struct {
	Columns            []column
	Width, Peak        int
	Start, Middle, End time.Time
}

type column struct {
	X, Count int
	Start    time.Time
	URL      string // of its letters
	Blocks   []block
}

type block struct {
	Series    int
	Y, Height float64
}

func seriesOf(rank int) int { return min(rank, chartSeries-1) }

func newChart(b deadletter.Breakdown, s scope) chart {
	if len(b.Causes) == 0 {
		return chart{}
	}
	steps := len(b.Causes[0].Histogram)
	counts, totals := make([][chartSeries]int, steps), make([]int, steps)
	c := chart{Width: max(steps, chartColumns)}
	for rank, cause := range b.Causes {
		for step, n := range cause.Histogram {
			counts[step][seriesOf(rank)] += n
			totals[step] += n
			c.Peak = max(c.Peak, totals[step])
		}
	}

	padding := c.Width - steps // goes before, as what follows may be the future
	at := func(x int) time.Time { return b.Start.Add(time.Duration(x-padding) * b.Step).UTC() }
	c.Start, c.End = at(0), at(c.Width)
	c.Middle = c.Start.Add(c.End.Sub(c.Start) / 2)
	for step, total := range totals {
		if total == 0 {
			continue
		}
		x := padding + step
		during := s.With("since", at(x).Format(time.RFC3339Nano)).With("until", at(x+1).Format(time.RFC3339Nano))
		c.Columns = append(c.Columns, column{x, total, at(x), during.URL("/letters"), stack(counts[step], c.Peak)})
	}
	return c
}

func stack(counts [chartSeries]int, peak int) []block {
	var blocks []block
	top := float64(chartHeight)
	for series, n := range counts {
		if n > 0 {
			height := max(float64(chartHeight*n)/float64(peak), leastHeight)
			top -= height
			blocks = append(blocks, block{series, top, height})
		}
	}
	return blocks
}

// A share is one state's part of a bar, in per cent.
type share struct {
	State    deadletter.State
	Count    int
	X, Width float64
}

// shares has one for each state, in the order of a letter's life.
func shares(c deadletter.Counts) []share {
	all := []share{
		{State: deadletter.StateOpen, Count: c.Open},
		{State: deadletter.StateRedriven, Count: c.Redriven},
		{State: deadletter.StateSucceeded, Count: c.Succeeded},
		{State: deadletter.StateFailedAgain, Count: c.FailedAgain},
		{State: deadletter.StateDismissed, Count: c.Dismissed},
	}
	x := 0.0
	for i := range all {
		all[i].X, all[i].Width = x, 100*float64(all[i].Count)/float64(max(c.Total(), 1))
		x += all[i].Width
	}
	return all
}
