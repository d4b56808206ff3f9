package console

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/hearken-go/hearken/deadletter"
)

// maxIdleJobs bounds the plans and results that are kept, since a plan holds its letters' ids.
const maxIdleJobs = 16

type phase string

const (
	proposed  phase = "proposed"
	running   phase = "running"
	finished  phase = "finished"
	cancelled phase = "cancelled"
	stopped   phase = "stopped" // by an error
)

type jobKind string

const (
	redrive   jobKind = "Redrive"
	dismissal jobKind = "Dismissal"
)

// A task does a job's work. It reports progress as it goes, and once more before it returns.
type task func(ctx context.Context, report func(deadletter.Progress)) error

// A job is a redrive or a dismissal. It is proposed when its plan is shown, so what
// runs is what was read, and runs once however often the form is sent.
type job struct {
	ID       string
	Kind     jobKind
	Scope    scope
	ToSource bool
	Phase    phase
	Progress deadletter.Progress // a dismissal counts its letters as Sent
	Problem  string

	run    task
	cancel context.CancelFunc
}

func (j job) URL() string { return "/jobs/" + j.ID }

// Done is how many of the letters the job has dealt with.
func (j job) Done() int { return j.Progress.Sent + j.Progress.Skipped }

type jobs struct {
	work *background

	mu  sync.Mutex
	all []*job // the oldest first
}

var errNoJob = refusal{http.StatusNotFound, "This plan or its result is no longer kept. The letters' states are on the broker."}

func (js *jobs) propose(j job) job {
	js.mu.Lock()
	defer js.mu.Unlock()
	j.ID, j.Phase = rand.Text(), proposed
	idle := slices.DeleteFunc(slices.Clone(js.all), func(j *job) bool { return j.Phase == running })
	if len(idle) >= maxIdleJobs {
		js.all = slices.DeleteFunc(js.all, func(j *job) bool { return j == idle[0] })
	}
	js.all = append(js.all, new(j))
	return j
}

// with calls use on the job, under the lock.
func (js *jobs) with(id string, use func(*job) error) error {
	js.mu.Lock()
	defer js.mu.Unlock()
	at := slices.IndexFunc(js.all, func(j *job) bool { return j.ID == id })
	if at < 0 {
		return errNoJob
	}
	return use(js.all[at])
}

func (js *jobs) get(id string) (found job, err error) {
	err = js.with(id, func(j *job) error {
		found = *j
		return nil
	})
	return found, err
}

func (js *jobs) running() []job {
	js.mu.Lock()
	defer js.mu.Unlock()
	var found []job
	for _, j := range js.all {
		if j.Phase == running {
			found = append(found, *j)
		}
	}
	return found
}

func (js *jobs) start(id string) error {
	return js.with(id, func(j *job) error {
		if j.Phase != proposed {
			return nil
		}
		// Two jobs on one topic could both take the same letter.
		if slices.ContainsFunc(js.all, func(o *job) bool { return o.Phase == running && o.Scope.Topic() == j.Scope.Topic() }) {
			return refusal{http.StatusConflict, "A redrive or dismissal is running on this topic. Wait for it, or cancel it."}
		}
		j.Phase = running
		j.cancel = js.work.start(func(ctx context.Context) { js.run(ctx, j) })
		return nil
	})
}

func (js *jobs) run(ctx context.Context, j *job) {
	err := j.run(ctx, func(p deadletter.Progress) {
		js.mu.Lock()
		defer js.mu.Unlock()
		j.Progress = p
	})

	js.mu.Lock()
	defer js.mu.Unlock()
	j.run = nil // frees the plan and its index
	switch {
	case err == nil:
		j.Phase = finished
	case errors.Is(err, context.Canceled):
		j.Phase = cancelled
	default:
		j.Phase, j.Problem = stopped, err.Error()
	}
}

func (js *jobs) cancel(id string) error {
	return js.with(id, func(j *job) error {
		if j.Phase == running {
			j.cancel()
		}
		return nil
	})
}
