package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter"
)

type dismissal struct {
	Topic     string `json:"topic"`
	Matched   int    `json:"matched"`
	Dismissed int    `json:"dismissed"`
}

func dismissCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dismiss <topic>",
		Short: "Note that nothing is to be done about letters",
		Long: `Note that nothing is to be done about letters. Without --state it takes only open ones.
They stay in the topic, and "redrive --state dismissed" can still send them back.`,
		Args: Arguments(1, 1),
	}
	picked, consent := selectLetters(cmd, conn), askFirst(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return picked.with(cmd, args[0], func(index *deadletter.Index, filter deadletter.Filter) error {
			return dismiss(cmd, index, filter, consent)
		})
	}
	return cmd
}

func dismiss(cmd *cobra.Command, index *deadletter.Index, filter deadletter.Filter, consent *consent) error {
	if len(filter.States) == 0 { // so that the preview shows what Dismiss takes
		filter.States = []deadletter.State{deadletter.StateOpen}
	}
	preview, err := index.Causes(cmd.Context(), filter)
	if err != nil {
		return err
	}
	if err := printTable(cmd.ErrOrStderr(), preview, printCauses); err != nil {
		return err
	}

	result := dismissal{Topic: index.Topic(), Matched: preview.Count}
	if result.Matched > 0 && !consent.dryRun {
		if err := consent.confirm(cmd, "Dismiss "+letters(result.Matched)+"?"); err != nil {
			return err
		}
		result.Dismissed, err = index.Dismiss(cmd.Context(), filter)
	}
	return errors.Join(err, report(cmd, result, func(w io.Writer, result dismissal) {
		if consent.dryRun {
			fmt.Fprintf(w, "Dry run: would dismiss %s.\n", letters(result.Matched))
			return
		}
		fmt.Fprintf(w, "Dismissed %s.\n", letters(result.Dismissed))
	}))
}
