package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// subject is the contender that the others are peers of.
const subject = "hearken"

// These are the subject with hearkenotel's metrics on, and its histogram in the SDK or outside it.
const (
	withMetrics   = "hearken-otel"
	withDurations = "hearken-otel-durations"
)

// A contender is a program that follows the contract of package trial.
type contender struct {
	// workloads are those that it implements, each with the numbers of workers of
	// which it gets the best. With none it gets the workload's.
	workloads map[string][]int
	// A rival is another library. Some would need hours, so their runs are time-boxed.
	rival bool
	// byKey has it keep only key order, in every workload.
	byKey bool
	jvm   bool
	build builder
}

// A builder compiles a contender, outside any measurement. It may write to dir.
type builder func(ctx context.Context, dir string, progress io.Writer) (program, error)

var (
	wideGoroutines  = []int{5000, 10_000, 20_000}
	springConsumers = []int{1, 2, partitions}
)

var contenders = map[string]contender{
	subject: {
		build: goProgram("./contenders/hearken"),
		workloads: map[string][]int{
			"drain": nil, "json": nil, "poison": nil, "retry": nil,
			"slow-10k": nil, "slow-100k": nil, "wide": wideGoroutines,
			"later": nil, "exactly-once": nil, "latency": nil,
			"publish-1": nil, "publish-64": nil, "publish-batch": nil,
		},
	},
	withMetrics: {
		build:     goProgram("./contenders/hearken-otel"),
		workloads: map[string][]int{"json": nil},
	},
	withDurations: {
		build:     goProgram("./contenders/hearken-otel", "-durations"),
		workloads: map[string][]int{"json": nil},
	},
	"bare": {
		build: goProgram("./contenders/bare"),
		workloads: map[string][]int{
			"drain": nil, "json": nil, "poison": nil,
			"slow-10k": nil, "slow-100k": nil, "wide": wideGoroutines,
			"exactly-once": nil, "latency": nil,
			"publish-1": nil, "publish-64": nil, "publish-batch": nil,
		},
	},
	"watermill": {
		build: goProgram("./contenders/watermill"), rival: true,
		workloads: map[string][]int{
			"drain": nil, "json": nil, "poison": nil, "retry": nil,
			"slow-100k": {partitions},
		},
	},
	"spring": {
		build: jvmProgram("Spring"), rival: true, jvm: true,
		workloads: map[string][]int{
			"drain": springConsumers, "json": springConsumers, "poison": springConsumers, "retry": {partitions},
			"slow-100k": {partitions}, "later": {partitions}, "exactly-once": {2, partitions}, "latency": {1},
		},
	},
	"parallel-consumer": {
		build: jvmProgram("Parallel"), rival: true, jvm: true, byKey: true,
		workloads: map[string][]int{
			"retry": {16, 256}, "slow-10k": nil, "slow-100k": nil, "wide": {1000, 2000},
		},
	},
}

// goProgram gives each Go contender a binary of its own, so that none pays in
// memory or start-up for another's dependencies.
func goProgram(pkg string, args ...string) builder {
	return func(ctx context.Context, dir string, _ io.Writer) (program, error) {
		binary := filepath.Join(dir, filepath.Base(pkg))
		return append(program{binary}, args...), runTool(exec.CommandContext(ctx, "go", "build", "-o", binary, pkg))
	}
}

func runTool(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

func (s suite) build(ctx context.Context, names []string, dir string, progress io.Writer) (map[string]program, error) {
	programs := make(map[string]program)
	for _, name := range names {
		p, err := s.contenders[name].build(ctx, dir, progress)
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
