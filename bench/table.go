package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
)

// printResults prints each contender's figures, then Hearken's ratio to each peer's.
func printResults(out io.Writer, workload string, all results, targets []target) {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer w.Flush()

	fmt.Fprintf(w, "\n%s: median (range)", workload)
	for _, m := range metrics {
		fmt.Fprintf(w, "\t%s", m.name)
	}
	fmt.Fprintln(w)
	names := slices.Sorted(maps.Keys(all))
	for _, name := range names {
		fmt.Fprint(w, name)
		for _, m := range metrics {
			s := m.over(all[name])
			fmt.Fprintf(w, "\t%s (%s to %s)", m.format(s.median), m.format(s.low), m.format(s.high))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintln(w)

	if len(all[subject]) == 0 {
		return
	}
	for _, peer := range names {
		if peer != subject {
			printRatios(w, all, peer, targets)
		}
	}
	for _, t := range targets {
		if len(all[t.peer]) == 0 {
			fmt.Fprintf(w, "%s / %s\t%s\tnot run\ttarget %v\n", subject, t.peer, t.metric.name, t)
		}
	}
	fmt.Fprintln(w)
}

func printRatios(w io.Writer, all results, peer string, targets []target) {
	for _, m := range metrics {
		ratio := m.over(all[subject]).median / m.over(all[peer]).median
		verdict := "no target"
		if i := slices.IndexFunc(targets, func(t target) bool { return t.metric == m && t.peer == peer }); i >= 0 {
			verdict = fmt.Sprintf("target %v: MISSED", targets[i])
			if targets[i].metBy(ratio) {
				verdict = fmt.Sprintf("target %v: met", targets[i])
			}
		}
		fmt.Fprintf(w, "%s / %s\t%s\t%.2fx\t%s\n", subject, peer, m.name, ratio, verdict)
	}
}
