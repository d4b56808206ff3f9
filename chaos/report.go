package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
)

// A result is how a phase went.
type result struct {
	counts
	target    target
	phase     phase
	published int
	resent    int
	struck    map[kind]int // the faults that met a running call
	took      time.Duration
	complete  bool // if not, records that were still to come count as lost
}

func (r result) faults() (total int) {
	for _, n := range r.struck {
		total += n
	}
	return total
}

// verdict names each guarantee that was broken.
func (r result) verdict() error {
	if r.target.peer {
		return nil
	}
	var broken []error
	forbid := func(what string, numbers []int) {
		if len(numbers) > 0 {
			broken = append(broken, fmt.Errorf("%d %s, such as the records %v", len(numbers), what, numbers[:min(len(numbers), 10)]))
		}
	}
	forbid("lost", r.lost)
	forbid("out of order", r.outOfOrder)
	forbid("wrongly dead-lettered", r.wrongDead)
	forbid("with an output and no success", r.unearned)
	if r.target.exactlyOnce || r.phase.graceful() {
		forbid("duplicated", r.duplicated)
	}
	if r.complete && r.faults() < r.phase.faults {
		broken = append(broken, fmt.Errorf("only %d of %d faults met a running call: raise -records", r.faults(), r.phase.faults))
	}
	return errors.Join(broken...)
}

func report(w io.Writer, seed uint64, results []result) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\ntarget\tphase\trecords\tfaults\tlost\tduplicated\tout of order\twrongly dead\tdead letters\tlongest stall\ttook")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%.1fs\t%.0fs\n", r.target, r.phase.name, r.published, r.faults(),
			len(r.lost), len(r.duplicated), len(r.outOfOrder), len(r.wrongDead), r.deadLetters, r.stall.Seconds(), r.took.Seconds())
	}
	table.Flush()
	fmt.Fprintln(w)
	for _, r := range results {
		fmt.Fprintf(w, "%s, %s: %s.\n", r.target, r.phase.name, strings.Join(r.remarks(), "; "))
	}
	fmt.Fprintf(w, "\nSeed %d. %d workers, ByKey over %d keys, calls of 0 to %v. The settings are the defaults, except:\n", seed, crewSize, keys, longestCall)
	fmt.Fprintln(w, kafkaSettings+"\n"+rabbitSettings+"\n"+pulsarSettings+"\n"+springSettings)
}

func (r result) remarks() (remarks []string) {
	for _, k := range r.phase.kinds {
		remarks = append(remarks, fmt.Sprint(r.struck[k], " ", k))
	}
	remarks = []string{strings.Join(remarks, ", ")}
	if !r.complete {
		remarks = append(remarks, "CUT SHORT, so the lost include records that were still waiting")
	}
	if r.resent > 0 {
		remarks = append(remarks, fmt.Sprintf("the test published %d records again after an error, which may be among the duplicates", r.resent))
	}
	if r.target.exactlyOnce {
		remarks = append(remarks, fmt.Sprintf("counted in committed outputs and dead letters; %d successful calls were repeats", r.reruns))
	}
	if r.target.peer && r.complete {
		remarks = append(remarks, fmt.Sprintf("%d of the lost are records that always fail, which the default error handler "+
			"logs and drops by design, after ten attempts or a fatal exception; kills lost %d", r.dropped, len(r.lost)-r.dropped))
	}
	return remarks
}
