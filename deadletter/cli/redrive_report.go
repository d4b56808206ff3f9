package cli

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/hearken-go/hearken/deadletter"
)

type redriveReport struct {
	Plan   *deadletter.Plan     `json:"plan"`
	Result *deadletter.Progress `json:"result"` // nil if the plan was not run
}

func printPlan(w io.Writer, r redriveReport) {
	if r.Plan.Superseded > 0 {
		fmt.Fprintf(w, "Left out: %s that failed again. Redrive the newer, open letter of each instead.\n", letters(r.Plan.Superseded))
	}
	if len(r.Plan.Routes) == 0 {
		switch {
		case r.Plan.NotOpen > 0:
			fmt.Fprintln(w, "No open letters match. Without --state, a redrive takes only open ones.")
		case r.Plan.Superseded == 0:
			fmt.Fprintln(w, noMatch)
		}
		return
	}
	row(w, "LETTERS", "GROUP", "ORIGIN", "TO")
	for _, route := range r.Plan.Routes {
		row(w, strconv.Itoa(route.Letters), cell(route.Group, nameText), cell(route.Origin, nameText), cell(route.Target, nameText))
	}
	fmt.Fprintln(w)
	for _, route := range r.Plan.Routes {
		switch {
		case route.Problem != "":
			fmt.Fprintf(w, "%s of group %s cannot go: %s\n", letters(route.Letters), cell(route.Group, nameText), cell(route.Problem, longText))
		case len(route.OtherGroups) > 0:
			fmt.Fprintf(w, "Other groups read %s, and will see these records again: %s\n",
				cell(route.Target, nameText), cell(strings.Join(route.OtherGroups, ", "), longText))
		}
	}
	fmt.Fprintf(w, "The plan is to send %s.\n", letters(r.Plan.Letters))
}

func printResult(w io.Writer, r redriveReport) {
	p := r.Result
	fmt.Fprintf(w, "Sent %d of %s", p.Sent, letters(p.Total))
	if ends := tally(count{p.Succeeded, "succeeded"}, count{p.FailedAgain, "failed again"},
		count{p.Pending, "with no outcome yet"}, count{p.Skipped, "skipped as gone or dealt with"}); ends != "" {
		fmt.Fprint(w, ": ", ends)
	}
	fmt.Fprintln(w, ".")

	if p.FailedAgain > 0 {
		fmt.Fprintln(w, `Those that failed again are new open letters, and "causes --state open" says why.`)
	}
	switch {
	case p.Pending > 0 && r.Plan.ToSource:
		fmt.Fprintln(w, "Nobody notes how a record sent to its source ends. If it fails, it becomes a new letter.")
	case p.Pending > 0:
		fmt.Fprintln(w, `Outcomes come while the listener runs. "ls --state redriven" lists the letters that have none.`)
	}
}

func resumeAdvice(filter deadletter.Filter, opts deadletter.RedriveOptions) string {
	picksSent := slices.ContainsFunc(filter.States, func(state deadletter.State) bool {
		return state != deadletter.StateOpen && state != deadletter.StateDismissed
	})
	advice := "To resume, run the same command again: it leaves out what has been sent."
	if picksSent {
		advice = "Running the same command again may send some letters twice, since its --state picks those that have been sent."
	}
	if opts.Limit > 0 {
		advice += " --limit counts afresh."
	}
	return advice
}
