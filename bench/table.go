package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
)

// printResults prints each contender's figures, then Hearken's ratio to each peer's.
func printResults(out io.Writer, name string, load workload, all results) {
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	defer w.Flush()

	fmt.Fprintf(w, "\n%s: median (range)", name)
	for _, m := range load.shown() {
		fmt.Fprintf(w, "\t%s", m.name)
	}
	fmt.Fprintln(w, "\tworkers")
	names := slices.Sorted(maps.Keys(all))
	for _, name := range names {
		fmt.Fprint(w, name)
		for _, m := range load.shown() {
			s := m.over(all[name])
			fmt.Fprintf(w, "\t%s (%s to %s)", m.format(s.median), m.format(s.low), m.format(s.high))
		}
		if workers := all[name][0].workers; workers > 0 {
			fmt.Fprintf(w, "\t%d\n", workers)
		} else {
			fmt.Fprintln(w, "\tdefault")
		}
	}
	fmt.Fprintln(w)

	if len(all[subject]) == 0 {
		return
	}
	for _, t := range load.targets {
		printRatio(w, subject, load, all, t)
	}
	for _, peer := range names {
		if t, ok := load.variants[peer]; ok {
			printRatio(w, peer, load, all, t)
			printRatio(w, peer, load, all, target{metric: cpuPerRecord, peer: t.peer})
			continue
		}
		for _, m := range load.shown() {
			targeted := slices.ContainsFunc(load.targets, func(t target) bool { return t.metric == m && t.peer == peer })
			if peer != subject && !targeted {
				printRatio(w, subject, load, all, target{metric: m, peer: peer})
			}
		}
	}
	fmt.Fprintln(w)
}

func printRatio(w io.Writer, name string, load workload, all results, t target) {
	fmt.Fprintf(w, "%s / %s\t%s\t", name, t.peer, t.metric.name)
	reference, ok := t.reference(load, all)
	if !ok {
		fmt.Fprintf(w, "not run\ttarget %v\n", t)
		return
	}
	switch ratio := t.metric.over(all[name]).median / reference; {
	case t.ratio == 0:
		fmt.Fprintf(w, "%.3fx\tno target\n", ratio)
	case t.metBy(ratio):
		fmt.Fprintf(w, "%.3fx\ttarget %v: met\n", ratio, t)
	default:
		fmt.Fprintf(w, "%.3fx\ttarget %v: MISSED\n", ratio, t)
	}
}
