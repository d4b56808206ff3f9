package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// warmUpDivisor leaves the first fifth of a run out of the measurement.
	warmUpDivisor = 5
	// minRecords leaves something to measure after the warm-up.
	minRecords = 10_000
)

// A bench is one invocation: its settings, and what its workloads share.
type bench struct {
	settings
	programs map[string]program
	progress io.Writer
	orders   *orderTopic // nil until a workload needs it
}

// results are one workload's checked runs, by contender.
type results map[string][]outcome

// measure runs the contenders that have the workload, one at a time.
func (b *bench) measure(ctx context.Context, workload string) (results, error) {
	field := slices.DeleteFunc(slices.Clone(b.contenders), func(name string) bool {
		return !slices.Contains(contenders[name].workloads, workload)
	})
	fix, err := workloads[workload].prepare(ctx, b)
	if err != nil {
		return nil, err
	}

	all := make(results)
	for round := 1; round <= b.rounds; round++ {
		for _, name := range field {
			o, err := b.runOnce(ctx, fix, workload, name, "")
			if err != nil {
				return nil, fmt.Errorf("%s, round %d: %w", name, round, err)
			}
			all[name] = append(all[name], o)
			fmt.Fprintf(b.progress, "%s, round %d of %d: %s: %s records/s, %s each\n", workload, round, b.rounds, name,
				rate.format(rate.of(o)), cpuPerRecord.format(cpuPerRecord.of(o)))
		}
		slices.Reverse(field) // so that a drift in the machine's speed favours no one
	}
	if b.profiles != "" && slices.Contains(field, subject) {
		if err := b.profile(ctx, fix, workload); err != nil {
			return nil, fmt.Errorf("profile: %w", err)
		}
	}
	return all, nil
}

// profile makes a run of its own, because the profiler would distort a counted one.
func (b *bench) profile(ctx context.Context, fix fixture, workload string) error {
	file, err := filepath.Abs(filepath.Join(b.profiles, workload+".prof"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.profiles, 0o755); err != nil {
		return err
	}
	if _, err := b.runOnce(ctx, fix, workload, subject, file); err != nil {
		return err
	}
	fmt.Fprintln(b.progress, "wrote", file)
	return nil
}

func (b *bench) runOnce(ctx context.Context, fix fixture, workload, contender, cpuProfile string) (outcome, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, b.timeout, fmt.Errorf("not done in %v: see -timeout", b.timeout))
	defer cancel()

	job, err := fix.stage(ctx)
	if err != nil {
		return outcome{}, err
	}
	job.Workload, job.WarmUp, job.CPUProfile = workload, job.Total()/warmUpDivisor, cpuProfile
	o, err := b.programs[contender].run(ctx, job)
	if err != nil {
		return outcome{}, err
	}
	if err := fix.verify(ctx, job, o.Report); err != nil {
		return outcome{}, err
	}
	if o.measured() <= 0 || !o.End.At.After(o.Warm.At) {
		return outcome{}, errors.New("nothing was measured after the warm-up")
	}
	return o, nil
}

// cleanUp removes what was made on the broker, after an interrupt too.
func (b *bench) cleanUp(ctx context.Context) error {
	if b.orders == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	return b.orders.close(ctx)
}
