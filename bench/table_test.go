package main

import (
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// steady returns a run whose million records after a slow warm-up took so long.
func steady(took, cpu time.Duration) outcome {
	started := time.Unix(0, 0)
	warm := trial.Mark{Handled: 250_000, At: started.Add(time.Minute), CPU: time.Minute}
	return outcome{started: started, Report: trial.Report{
		First:   started.Add(30 * time.Millisecond),
		Warm:    warm,
		End:     trial.Mark{Handled: warm.Handled + 1_000_000, At: warm.At.Add(took), CPU: warm.CPU + cpu},
		PeakRSS: 60e6,
	}}
}

func TestTableHoldsMediansToTargets(t *testing.T) {
	const ms = time.Millisecond
	var out strings.Builder
	load := workload{workers: 5_000_000, sleep: time.Second, targets: []target{
		{rate, "bare", 1}, {cpuPerRecord, "bare", 1.3}, {rate, "spring", 2}, {rate, ideal, 0.9}, {rate, bestRival, 5},
		{cpuPerRecord, bestRival, 0.25},
	}}
	printResults(&out, "drain", load, results{
		subject:             {steady(250*ms, 300*ms), steady(2000*ms, 900*ms), steady(200*ms, 290*ms)},
		"watermill":         {steady(4000*ms, 600*ms)},
		"parallel-consumer": {steady(2000*ms, 3000*ms)},
		"bare":              {steady(1000*ms, 100*ms), steady(200*ms, 300*ms)},
	})

	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"hearken 4.00M (500.0k to 5.00M) 300 ns (290 ns to 900 ns) 60 MB (60 MB to 60 MB) 30 ms (30 ms to 30 ms)",
		"bare 3.00M (1.00M to 5.00M) 200 ns (100 ns to 300 ns)",
		"hearken / bare records/s 1.333x target at least 1x: met",
		"hearken / bare CPU/record 1.500x target at most 1.3x: MISSED",
		"hearken / bare peak RSS 1.000x no target",
		"hearken / ideal records/s 0.800x target at least 0.9x: MISSED",
		"hearken / best rival records/s 8.000x target at least 5x: met",
		"hearken / best rival CPU/record 0.500x target at most 0.25x: MISSED",
		"hearken / spring records/s not run target at least 2x",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no line %q in:%s", want, &out)
		}
	}
}

func TestTableHoldsAVariantToHearken(t *testing.T) {
	var out strings.Builder
	printResults(&out, "json", workloads["json"], results{
		subject:       {steady(time.Second, time.Second)},
		withMetrics:   {steady(2*time.Second, 3*time.Second)},
		withDurations: {steady(1250*time.Millisecond, time.Second)},
	})

	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"hearken-otel / hearken records/s 0.500x target at least 0.7x: MISSED",
		"hearken-otel / hearken CPU/record 3.000x no target",
		"hearken-otel-durations / hearken records/s 0.800x target at least 0.7x: met",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no line %q in:%s", want, &out)
		}
	}
}
