package main

import (
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

func TestAudit(t *testing.T) {
	// One partition, in which two keys take turns.
	l := ledger{{{0, 1, false}, {1, 2, true}, {0, 4, false}, {1, 8, false}}}
	type run struct {
		box       time.Duration
		committed int64
		trial.Report
	}
	cutShort := func(r *run) {
		*r = run{time.Second, 1, trial.Report{Handled: 2, Checksum: 5, Reached: []int64{3, 0}}}
	}
	for _, test := range []struct {
		name   string
		change func(*run)
		want   string
	}{
		{"complete", func(*run) {}, ""},
		{"time-boxed", cutShort, ""},
		{"incomplete", func(r *run) { cutShort(r); r.box = 0 }, "handled 2 records, not 4"},
		{"disorder", func(r *run) { r.OutOfOrder = 1 }, "out of order"},
		{"no lanes", func(r *run) { r.Reached = nil }, "0 lanes"},
		{"gap", func(r *run) { cutShort(r); r.Handled = 1 }, "got past 2"},
		{"wrong values", func(r *run) { r.Checksum++ }, "checksum"},
		{"no retry", func(r *run) { r.Failures = 0 }, "retried 0"},
		{"commit behind", func(r *run) { r.committed = 3 }, "committed 3"},
		{"commit ahead", func(r *run) { cutShort(r); r.committed = 3 }, "committed past offset 1"},
		{"no commit", func(r *run) { cutShort(r); r.committed = 0 }, "committed nothing"},
	} {
		r := run{0, 4, trial.Report{Handled: 4, Checksum: 15, Failures: 1, Reached: []int64{3, 4}}}
		test.change(&r)
		err := l.audit(trial.Job{Records: []int64{4}, Keys: 2, Box: r.box}, r.Report, []int64{r.committed})
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: audit returned %v, want %q", test.name, err, test.want)
		}
	}
}
