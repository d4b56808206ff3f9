package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

const (
	// warmUpDivisor leaves the first fifth of a run out of the measurement.
	warmUpDivisor = 5
	// coolDownDivisor leaves out the last tenth, in which lanes run dry one by one.
	coolDownDivisor = 10
	// minRecords leaves something to measure after the warm-up.
	minRecords = 10_000
)

// A bench is one invocation: its settings, and what its workloads share.
type bench struct {
	settings
	programs map[string]program
	progress io.Writer
	cluster  *cluster
	topics   map[dataset]orderTopic
	cleanUps []func(context.Context) error
}

func newBench(s settings, programs map[string]program, progress io.Writer) (*bench, error) {
	b := &bench{settings: s, programs: programs, progress: progress, topics: make(map[dataset]orderTopic)}
	if s.broker != onKafka {
		return b, nil
	}
	c, err := connect(s.brokers)
	if err != nil {
		return nil, err
	}
	b.cluster, b.cleanUps = c, append(b.cleanUps, c.close)
	return b, nil
}

// close removes what the workloads left on the broker.
func (b *bench) close(ctx context.Context) (err error) {
	for _, cleanUp := range b.cleanUps {
		err = errors.Join(err, cleanUp(ctx))
	}
	return err
}

// results are one workload's checked runs, by contender.
type results map[string][]outcome

// A contest is one workload, ready to be run.
type contest struct {
	*bench
	name     string
	workload workload
	fixture  fixture
}

// An entrant is a contender with its settings.
type entrant struct {
	name       string
	workers    int
	cpuProfile string
}

// measure runs the contenders that have the workload, one at a time. One whose run fails
// has no results, and the others go on.
func (b *bench) measure(ctx context.Context, name string) (results, error) {
	w := b.suite.workloads[name]
	fix, err := w.prepare(ctx, b, w)
	if err != nil {
		return nil, err
	}
	c := contest{bench: b, name: name, workload: w, fixture: fix}

	var field []entrant
	var failures []error
	for _, contender := range b.contenders {
		if choices, ok := b.suite.contenders[contender].workloads[name]; ok {
			if workers, err := c.bestWorkers(ctx, contender, choices); err != nil {
				failures = append(failures, err)
			} else {
				field = append(field, entrant{name: contender, workers: workers})
			}
		}
	}

	all := make(results)
	for round := 1; round <= b.rounds; round++ {
		field = slices.DeleteFunc(field, func(e entrant) bool {
			o, err := c.run(ctx, fmt.Sprintf("round %d of %d", round, b.rounds), e)
			if all[e.name] = append(all[e.name], o); err != nil {
				failures = append(failures, err)
				delete(all, e.name)
			}
			return err != nil
		})
		slices.Reverse(field) // so that a drift in the machine's speed favours no one
	}
	for _, e := range field {
		if _, variant := w.variants[e.name]; b.profiles != "" && (e.name == subject || variant) {
			failures = append(failures, c.profile(ctx, e))
		}
	}
	return all, errors.Join(failures...)
}

// bestWorkers tries each choice in a run that is not counted, and returns the fastest.
func (c contest) bestWorkers(ctx context.Context, contender string, choices []int) (int, error) {
	switch len(choices) {
	case 0:
		return c.workload.workers, nil
	case 1:
		return choices[0], nil
	}
	var tries []outcome
	for _, workers := range choices {
		o, err := c.run(ctx, fmt.Sprintf("trying %d workers", workers), entrant{name: contender, workers: workers})
		if err != nil {
			return 0, err
		}
		tries = append(tries, o)
	}
	return slices.MaxFunc(tries, func(a, b outcome) int { return cmp.Compare(rate.of(a), rate.of(b)) }).workers, nil
}

// profile makes a run of its own, because the profiler would distort a counted one.
func (c contest) profile(ctx context.Context, e entrant) error {
	// Such as json.prof, and json-otel.prof for a variant.
	file, err := filepath.Abs(filepath.Join(c.profiles, c.name+strings.TrimPrefix(e.name, subject)+".prof"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.profiles, 0o755); err != nil {
		return err
	}
	_, err = c.run(ctx, "profiling to "+file, entrant{name: e.name, workers: e.workers, cpuProfile: file})
	return err
}

// run makes one checked run, and tells of it as progress.
func (c contest) run(ctx context.Context, occasion string, e entrant) (outcome, error) {
	o, err := c.runChecked(ctx, e)
	if err != nil {
		return outcome{}, fmt.Errorf("%s: %s: %w", occasion, e.name, err)
	}
	fmt.Fprintf(c.progress, "%s, %s: %s: %s records/s, %s each\n", c.name, occasion, e.name,
		rate.format(rate.of(o)), cpuPerRecord.format(cpuPerRecord.of(o)))
	return o, nil
}

func (c contest) runChecked(ctx context.Context, e entrant) (outcome, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("not done in %v: see -timeout", c.timeout))
	defer cancel()

	job, err := c.fixture.stage(ctx)
	if err != nil {
		return outcome{}, err
	}
	job.Task, job.Sleep, job.Backoff = c.workload.task, c.workload.sleep, c.workload.backoff
	job.Workers, job.CPUProfile, job.Rehearsal = e.workers, e.cpuProfile, c.rehearsal
	job.WarmUp, job.CoolDown = job.Total()/warmUpDivisor, job.Total()-job.Total()/coolDownDivisor
	if c.workload.byKey || contenders[e.name].byKey {
		job.Keys = c.workload.data.customers
	}
	if contenders[e.name].rival {
		job.Box, job.BoxWarmUp = c.box, c.box/warmUpDivisor
	}

	debug.FreeOSMemory() // now, so that our collector does not compete with the contender
	o, err := c.programs[e.name].run(ctx, job)
	if err != nil {
		return outcome{}, err
	}
	if err := c.fixture.verify(ctx, job, o.Report); err != nil {
		return outcome{}, err
	}
	if o.measured() <= 0 || !o.End.At.After(o.Warm.At) {
		return outcome{}, errors.New("nothing was measured after the warm-up")
	}
	return o, nil
}
