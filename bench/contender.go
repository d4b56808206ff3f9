package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// subject is the contender that the others are peers of.
const subject = "hearken"

// A contender is a program that follows the contract of package trial.
type contender struct {
	// workloads are those that it implements, each with the numbers of workers of
	// which it gets the best. With none it gets the workload's.
	workloads map[string][]int
	// A rival is another library. Some would need hours, so their runs are time-boxed.
	rival bool
	// build compiles it into dir, outside any measurement.
	build func(ctx context.Context, dir string) (program, error)
}

var wideGoroutines = []int{5000, 10_000, 20_000}

var contenders = map[string]contender{
	subject: {
		build: goProgram("./contenders/hearken"),
		workloads: map[string][]int{
			"drain": nil, "json": nil, "poison": nil, "retry": nil,
			"slow-10k": nil, "slow-100k": nil, "wide": wideGoroutines,
		},
	},
	"bare": {
		build: goProgram("./contenders/bare"),
		workloads: map[string][]int{
			"drain": nil, "json": nil, "poison": nil,
			"slow-10k": nil, "slow-100k": nil, "wide": wideGoroutines,
		},
	},
}

// goProgram gives each Go contender a binary of its own, so that none pays in
// memory or start-up for another's dependencies.
func goProgram(pkg string) func(context.Context, string) (program, error) {
	return func(ctx context.Context, dir string) (program, error) {
		binary := filepath.Join(dir, filepath.Base(pkg))
		if output, err := exec.CommandContext(ctx, "go", "build", "-o", binary, pkg).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w\n%s", err, output)
		}
		return program{binary}, nil
	}
}

func buildContenders(ctx context.Context, names []string, dir string) (map[string]program, error) {
	programs := make(map[string]program)
	for _, name := range names {
		p, err := contenders[name].build(ctx, dir)
		if err != nil {
			return nil, fmt.Errorf("build %s: %w", name, err)
		}
		programs[name] = p
	}
	return programs, nil
}

// A program is a built contender's command line.
type program []string

// An outcome is one run of a program.
type outcome struct {
	started time.Time
	workers int
	trial.Report
}

func (p program) run(ctx context.Context, job trial.Job) (outcome, error) {
	input, err := json.Marshal(job)
	if err != nil {
		return outcome{}, err
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, p[0], p[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &log

	o := outcome{started: time.Now(), workers: job.Workers}
	output, err := cmd.Output()
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return outcome{}, fmt.Errorf("%w\n%s", err, &log)
	}
	if err := json.Unmarshal(output, &o.Report); err != nil {
		return outcome{}, fmt.Errorf("read the report %q: %w", output, err)
	}
	return o, nil
}
