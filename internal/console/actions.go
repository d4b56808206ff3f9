package console

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/hearken-go/hearken/deadletter"
)

// outcomeWait is how long a redrive watches for outcomes after its last letter.
const outcomeWait = 30 * time.Second

// strictly refuses parameters other than a scope and the options, since a condition that was
// ignored would widen an action.
func strictly(serve pageFunc, options ...string) pageFunc {
	known := slices.Concat([]string{"topic"}, filterFields, options)
	return func(w http.ResponseWriter, r *http.Request) error {
		for name, values := range r.URL.Query() {
			switch {
			case !slices.Contains(known, name):
				return refusal{http.StatusBadRequest, fmt.Sprintf("This page has no parameter %q.", name)}
			case len(values) > 1:
				return refusal{http.StatusBadRequest, fmt.Sprintf("The parameter %q is given more than once.", name)}
			}
		}
		return serve(w, r)
	}
}

type redrivePage struct {
	frame
	Options deadletter.RedriveOptions
	Plan    *deadletter.Plan
	Causes  []deadletter.Cause
	Job     job
}

func (s *server) planRedrive(w http.ResponseWriter, r topicRequest) error {
	opts, err := redriveOptions(r.URL.Query())
	if err != nil {
		return err
	}
	plan, err := r.index.PlanRedrive(r.Context(), r.filter, opts)
	if err != nil {
		return err
	}
	proposal := s.jobs.propose(job{
		Kind: redrive, Scope: r.frame.Scope, ToSource: opts.ToSource,
		Progress: deadletter.Progress{Total: plan.Letters},
		run: func(ctx context.Context, report func(deadletter.Progress)) error {
			last, err := plan.Run(ctx, report)
			report(last)
			return err
		},
	})
	render(w, http.StatusOK, "redrive", redrivePage{r.frame, opts, plan, plan.Causes(), proposal})
	return nil
}

func redriveOptions(query url.Values) (deadletter.RedriveOptions, error) {
	var (
		opts deadletter.RedriveOptions
		err  error
	)
	if opts.Limit, err = strconv.Atoi(cmp.Or(query.Get("limit"), "0")); err != nil || opts.Limit < 0 {
		return opts, refusal{http.StatusBadRequest, "The limit must be a whole number of letters."}
	}
	opts.Rate, err = strconv.ParseFloat(cmp.Or(query.Get("rate"), "0"), 64)
	if err != nil || opts.Rate < 0 || math.IsNaN(opts.Rate) || math.IsInf(opts.Rate, 0) {
		return opts, refusal{http.StatusBadRequest, "The rate must be a number of letters a second."}
	}
	if opts.ToSource = query.Get("to") == "source"; !opts.ToSource {
		opts.Wait = outcomeWait
	}
	return opts, nil
}

type dismissPage struct {
	frame
	Causes []deadletter.Cause
	Job    job
}

func (s *server) planDismissal(w http.ResponseWriter, r topicRequest) error {
	plan, err := r.index.PlanDismissal(r.Context(), r.filter)
	if err != nil {
		return err
	}
	proposal := s.jobs.propose(job{
		Kind: dismissal, Scope: r.frame.Scope,
		Progress: deadletter.Progress{Total: plan.Count},
		run:      dismissTask(r.index, plan),
	})
	render(w, http.StatusOK, "dismiss", dismissPage{r.frame, plan.Causes, proposal})
	return nil
}

// dismissTask reads its progress back from the broker, since a dismissal reports only at its end.
func dismissTask(index *deadletter.Index, plan *deadletter.Dismissal) task {
	return func(ctx context.Context, report func(deadletter.Progress)) error {
		before, done := index.Counts().Dismissed, make(chan error, 1)
		var noted int
		go func() {
			var err error
			noted, err = plan.Run(ctx)
			done <- err
		}()
		for {
			select {
			case err := <-done:
				report(deadletter.Progress{Total: plan.Count, Sent: noted})
				return err
			case <-time.After(time.Second):
				if index.Refresh(ctx) == nil {
					report(deadletter.Progress{Total: plan.Count, Sent: index.Counts().Dismissed - before})
				}
			}
		}
	}
}

type jobPage struct {
	frame
	Job job
}

func (s *server) showJob(w http.ResponseWriter, r *http.Request) error {
	j, err := s.jobs.get(r.PathValue("id"))
	if err != nil {
		return err
	}
	page := jobPage{s.frame(string(j.Kind)+" "+string(j.Phase), j.Scope), j}
	page.Live, page.Running = j.Phase == running, nil
	render(w, http.StatusOK, "job", page)
	return nil
}

func (s *server) startJob(w http.ResponseWriter, r *http.Request) error {
	return steerJob(w, r, s.jobs.start)
}

func (s *server) cancelJob(w http.ResponseWriter, r *http.Request) error {
	return steerJob(w, r, s.jobs.cancel)
}

func steerJob(w http.ResponseWriter, r *http.Request, steer func(id string) error) error {
	id := r.PathValue("id")
	if err := steer(id); err != nil {
		return err
	}
	http.Redirect(w, r, job{ID: id}.URL(), http.StatusSeeOther)
	return nil
}
