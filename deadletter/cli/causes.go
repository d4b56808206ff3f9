package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter"
)

const noMatch = "No letters match."

func causesCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "causes <topic>",
		Short: "Group letters by their error, with ids and numbers masked",
		Args:  Arguments(1, 1),
	}
	picked := selectLetters(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return picked.with(cmd, args[0], func(index *deadletter.Index, filter deadletter.Filter) error {
			breakdown, err := index.Causes(cmd.Context(), filter)
			if err != nil {
				return err
			}
			return report(cmd, breakdown, printCauses)
		})
	}
	return cmd
}

func printCauses(w io.Writer, breakdown deadletter.Breakdown) {
	if breakdown.Count == 0 {
		fmt.Fprintln(w, noMatch)
		return
	}
	row(w, "CAUSE", "COUNT", "OPEN", "FIRST", "LAST", "ERROR")
	for _, cause := range breakdown.Causes {
		row(w, cause.ID, strconv.Itoa(cause.Count), strconv.Itoa(cause.States.Open),
			clock(cause.First), clock(cause.Last), cell(cause.Text, lineText))
	}
	states := breakdown.States
	fmt.Fprintf(w, "\n%s: %s.\n", letters(breakdown.Count), tally(
		count{states.Open, "open"}, count{states.Redriven, "redriven"}, count{states.Succeeded, "succeeded"},
		count{states.FailedAgain, "failed again"}, count{states.Dismissed, "dismissed"}))
	if breakdown.Unexplained() {
		fmt.Fprintln(w, `None of these records has failure headers. Is this a dead-letter topic? "dlt ls" lists them.`)
	}
}

type count struct {
	n    int
	what string
}

// tally lists the counts that are not zero.
func tally(counts ...count) string {
	var parts []string
	for _, c := range counts {
		if c.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", c.n, c.what))
		}
	}
	return strings.Join(parts, ", ")
}
