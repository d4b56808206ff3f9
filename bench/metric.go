package main

import (
	"fmt"
	"slices"
)

// A metric is a figure that every run yields.
type metric struct {
	name           string
	higherIsBetter bool
	of             func(outcome) float64
	format         func(float64) string
}

var (
	rate = &metric{
		name:           "records/s",
		higherIsBetter: true,
		of:             func(o outcome) float64 { return float64(o.measured()) / o.End.At.Sub(o.Warm.At).Seconds() },
		format:         abbreviate,
	}
	cpuPerRecord = &metric{
		name:   "CPU/record",
		of:     func(o outcome) float64 { return float64(o.End.CPU-o.Warm.CPU) / float64(o.measured()) },
		format: func(ns float64) string { return fmt.Sprintf("%.0f ns", ns) },
	}
	peakRSS = &metric{
		name:   "peak RSS",
		of:     func(o outcome) float64 { return float64(o.PeakRSS) },
		format: func(bytes float64) string { return fmt.Sprintf("%.0f MB", bytes/1e6) },
	}
	firstRecord = &metric{
		name:   "first record",
		of:     func(o outcome) float64 { return float64(o.First.Sub(o.started)) },
		format: func(ns float64) string { return fmt.Sprintf("%.0f ms", ns/1e6) },
	}
	p50 = &metric{name: "p50", of: func(o outcome) float64 { return float64(o.P50) }, format: milliseconds}
	p99 = &metric{name: "p99", of: func(o outcome) float64 { return float64(o.P99) }, format: milliseconds}
)

func (w workload) shown() []*metric {
	if w.metrics == nil {
		return []*metric{rate, cpuPerRecord, peakRSS, firstRecord}
	}
	return w.metrics
}

func milliseconds(ns float64) string { return fmt.Sprintf("%.2f ms", ns/1e6) }

// measured returns the number of records after the warm-up.
func (o outcome) measured() int64 { return o.End.Handled - o.Warm.Handled }

func abbreviate(n float64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.2fM", n/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fk", n/1e3)
	default:
		return fmt.Sprintf("%.0f", n)
	}
}

// A spread is a metric over several runs.
type spread struct{ low, median, high float64 }

// over needs at least one run.
func (m *metric) over(runs []outcome) spread {
	values := make([]float64, len(runs))
	for i, o := range runs {
		values[i] = m.of(o)
	}
	slices.Sort(values)
	n := len(values)
	return spread{low: values[0], median: (values[(n-1)/2] + values[n/2]) / 2, high: values[n-1]}
}
