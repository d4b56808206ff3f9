// Package trial is the contract between the benchmark and a contender, and the
// Go contenders' side of it.
//
// A contender is a program in any language. It reads a [Job] as JSON from standard
// input, handles the records, commits, writes a [Report] as JSON to standard
// output, and exits.
package trial

import (
	"cmp"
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
	Task    string   `json:"task"`
	Brokers []string `json:"brokers"`
	Topic   string   `json:"topic"`
	Group   string   `json:"group"`
	// DeadLetters is the topic for records that fail for good.
	DeadLetters string `json:"dead_letters"`
	// Output is the topic for what the handler sends, or the contender publishes.
	Output string `json:"output"`
	// Retries is the topic in which deferred records wait for Backoff.
	Retries string `json:"retries"`

	// Records is how many records each partition holds, from offset 0 with no gaps.
	Records []int64 `json:"records"`
	// Keys is the number of customers in a job in key order, and 0 in partition order.
	Keys int `json:"keys"`
	// Workers is the most handler calls at once. Zero leaves it to the contender.
	Workers int           `json:"workers"`
	Sleep   time.Duration `json:"sleep_ns"`
	Backoff time.Duration `json:"backoff_ns"`
	// A job that publishes goes round and round its Samples, PerCall at a time.
	Samples []Sample `json:"samples,omitempty"`
	PerCall int      `json:"per_call"`
	// Pace is the time from one record to the next, in a job that feeds its own topic.
	Pace time.Duration `json:"pace_ns"`

	// The measurement starts when WarmUp records are handled, and ends when CoolDown are.
	WarmUp   int64 `json:"warm_up"`
	CoolDown int64 `json:"cool_down"`
	// Box, unless zero, ends the run so long after its first record. The
	// measurement then starts at BoxWarmUp at the latest.
	Box       time.Duration `json:"box_ns"`
	BoxWarmUp time.Duration `json:"box_warm_up_ns"`
	// Rehearsal is how long a contender that compiles as it runs repeats the job
	// beforehand, in groups whose names start with Group, writing only to Scratch.
	Rehearsal time.Duration `json:"rehearsal_ns"`
	Scratch   string        `json:"scratch"`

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

// Lanes returns the number of keys or partitions: of whichever must stay in order.
func (j Job) Lanes() int { return cmp.Or(j.Keys, len(j.Records)) }

// A Report is what a contender saw of its own run.
type Report struct {
	First   time.Time `json:"first"` // when the handler got its first record
	Warm    Mark      `json:"warm"`  // the end of the warm-up
	End     Mark      `json:"end"`   // the start of the cool-down
	PeakRSS int64     `json:"peak_rss_bytes"`

	Handled    int64 `json:"handled"`
	OutOfOrder int64 `json:"out_of_order"` // records that came after a later one of their lane, or twice
	Checksum   int64 `json:"checksum"`     // the sum of a number that the workload takes from each record
	Failures   int64 `json:"failures"`     // of [Meter.FailOnce] and [Meter.CountOrDefer]
	// Reached is, for each lane, the offset after its last handled record.
	Reached []int64 `json:"reached"`

	// P50 and P99 are percentiles of the times noted by [Meter.Arrived].
	P50 time.Duration `json:"p50_ns"`
	P99 time.Duration `json:"p99_ns"`
}

// A Mark is a moment in a run.
type Mark struct {
	Handled int64         `json:"handled"`
	At      time.Time     `json:"at"`
	CPU     time.Duration `json:"cpu_ns"` // user and system, of the whole process
}

// A Func runs one task, and tells the meter of each record. When the context
// ends, the run is over: it commits and returns.
type Func func(context.Context, Job, *Meter) error

// Main is a Go contender's main function. It runs the job's task.
func Main(tasks map[string]Func) {
	if err := serve(tasks); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(tasks map[string]Func) (err error) {
	var job Job
	if err := json.NewDecoder(os.Stdin).Decode(&job); err != nil {
		return fmt.Errorf("read the job: %w", err)
	}
	run, ok := tasks[job.Task]
	if !ok {
		return fmt.Errorf("no task is called %q", job.Task)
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
