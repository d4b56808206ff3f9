package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter"
)

func exportCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export <topic>",
		Short: "Print letters as lines of JSON, losing no byte",
		Args:  Arguments(1, 1),
	}
	picked := selectLetters(cmd, conn)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return picked.with(cmd, args[0], func(index *deadletter.Index, filter deadletter.Filter) error {
			n, err := index.Export(cmd.Context(), filter, &inertJSON{to: cmd.OutOrStdout()})
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Exported %s.\n", letters(n))
			return nil
		})
	}
	return cmd
}
