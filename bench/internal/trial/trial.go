// Package trial is the contract between the benchmark and a contender, and the
// Go contenders' side of it.
//
// A contender is a program in any language. It reads a [Job] as JSON from standard
// input, handles the records, commits, writes a [Report] as JSON to standard
// output, and exits.
package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"time"
)

// A Job is one run of one workload.
type Job struct {
	Workload string   `json:"workload"`
	Brokers  []string `json:"brokers"`
	Topic    string   `json:"topic"`
	Group    string   `json:"group"`

	// Records is how many records each partition holds, from offset 0 with no gaps.
	Records []int64 `json:"records"`
	// WarmUp is how many records are handled before the measurement starts.
	WarmUp int64 `json:"warm_up"`
	// CPUProfile names a file for a profile of the run. Empty asks for none.
	CPUProfile string `json:"cpu_profile,omitempty"`
}

// Total returns the number of records in all partitions.
func (j Job) Total() int64 {
	var total int64
	for _, n := range j.Records {
		total += n
	}
	return total
}

// A Report is what a contender saw of its own run.
type Report struct {
	First   time.Time `json:"first"` // when the handler got its first record
	Warm    Mark      `json:"warm"`  // the end of the warm-up
	End     Mark      `json:"end"`   // the last record
	PeakRSS int64     `json:"peak_rss_bytes"`

	Handled    int64 `json:"handled"`
	OutOfOrder int64 `json:"out_of_order"` // records that did not directly follow the one before
	Checksum   int64 `json:"checksum"`     // the sum of a number that the workload takes from each record
}

// A Mark is a moment in a run.
type Mark struct {
	Handled int64         `json:"handled"`
	At      time.Time     `json:"at"`
	CPU     time.Duration `json:"cpu_ns"` // user and system, of the whole process
}

// A Func runs one workload, and tells the meter of each record. When the context
// ends, all records have been counted: it commits and returns.
type Func func(context.Context, Job, *Meter) error

// Main is a Go contender's main function. It runs the job's workload.
func Main(workloads map[string]Func) {
	if err := serve(workloads); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(workloads map[string]Func) (err error) {
	var job Job
	if err := json.NewDecoder(os.Stdin).Decode(&job); err != nil {
		return fmt.Errorf("read the job: %w", err)
	}
	run, ok := workloads[job.Workload]
	if !ok {
		return fmt.Errorf("no workload is called %q", job.Workload)
	}
	if job.CPUProfile != "" {
		profile, createErr := os.Create(job.CPUProfile)
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, profile.Close()) }()
		if err := pprof.StartCPUProfile(profile); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	ctx, done := context.WithCancel(context.Background())
	defer done()
	meter := NewMeter(job, done)
	if err := run(ctx, job, meter); err != nil {
		return err
	}
	report := meter.Report()
	if report.PeakRSS, err = peakRSS(); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(report)
}
