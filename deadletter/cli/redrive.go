package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter"
)

func redriveCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redrive <topic>",
		Short: "Send letters back to the group that failed on them",
		Long: `Send letters back to the group that failed on them, and watch how they end.
Without --state it takes only open letters, so running it again resumes it.`,
		Args: Arguments(1, 1),
	}
	picked, consent := selectLetters(cmd, conn), askFirst(cmd)
	var opts deadletter.RedriveOptions
	flags := cmd.Flags()
	flags.IntVarP(&opts.Limit, "limit", "n", 0, "the most letters to send (default all)")
	flags.Float64Var(&opts.Rate, "rate", 0, "the most letters to send in a second (default no bound)")
	flags.BoolVar(&opts.ToSource, "to-source", false, "send to the topic that they failed on, where every group sees them again")
	flags.IntVar(&opts.MaxFailures, "max-failures", 10, "stop once this many more fail again than succeed; -1 never stops")
	flags.DurationVar(&opts.Wait, "wait", 30*time.Second, "how long to wait for outcomes after the last letter")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// To the library zero means no bound, which is not what someone who types it means.
		switch {
		case flags.Changed("limit") && opts.Limit < 1:
			return Usagef("--limit must be positive")
		case flags.Changed("rate") && !(opts.Rate > 0):
			return Usagef("--rate must be positive")
		case opts.MaxFailures == 0:
			return Usagef("--max-failures must be positive, or -1")
		case opts.Wait < 0:
			return Usagef("--wait must not be negative")
		}
		return picked.with(cmd, args[0], func(index *deadletter.Index, filter deadletter.Filter) error {
			plan, err := index.PlanRedrive(cmd.Context(), filter, opts)
			if err != nil {
				return err
			}
			if consent.dryRun || plan.Letters == 0 {
				return reportPlan(cmd, plan)
			}
			if err := printTable(cmd.ErrOrStderr(), redriveReport{Plan: plan}, printPlan); err != nil {
				return err
			}
			if err := consent.confirm(cmd, "Redrive "+letters(plan.Letters)+"?"); err != nil {
				return err
			}
			err = redrive(cmd, plan)
			if cmd.Context().Err() != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), resumeAdvice(filter, opts))
			}
			return err
		})
	}
	return cmd
}

// reportPlan ends a redrive that sends nothing.
func reportPlan(cmd *cobra.Command, plan *deadletter.Plan) error {
	if err := report(cmd, redriveReport{Plan: plan}, printPlan); err != nil {
		return err
	}
	if plan.Blocked > 0 {
		return deadletter.ErrBlocked
	}
	return nil
}

func redrive(cmd *cobra.Command, plan *deadletter.Plan) error {
	show, erase := progressBar(cmd.ErrOrStderr(), plan.Letters)
	progress, err := plan.Run(cmd.Context(), show)
	erase()
	if err == nil && progress.FailedAgain > 0 {
		err = errFailedAgain
	}
	return errors.Join(err, report(cmd, redriveReport{Plan: plan, Result: &progress}, printResult))
}

// progressBar draws only on a terminal. A bar that cannot be drawn is no reason to stop.
func progressBar(w io.Writer, total int) (show func(deadletter.Progress), erase func()) {
	if !isTerminal(w) {
		return nil, func() {}
	}
	// It ends one step after the last letter, so that it stays while outcomes arrive.
	bar := progressbar.NewOptions(total+1, progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(20),
		progressbar.OptionSetPredictTime(true), progressbar.OptionThrottle(50*time.Millisecond),
		progressbar.OptionClearOnFinish())
	return func(p deadletter.Progress) {
		bar.Describe(fmt.Sprintf("%d/%d sent, %d succeeded, %d failed", p.Sent, p.Total, p.Succeeded, p.FailedAgain))
		_ = bar.Set(p.Sent + p.Skipped)
	}, func() { _ = bar.Finish() }
}
