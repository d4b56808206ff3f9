package cli

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/internal/console"
)

func consoleCommand(conn *connection) *cobra.Command {
	var opts console.Options
	cmd := &cobra.Command{
		Use:   "console [topic...]",
		Short: "Triage dead letters in a browser",
		Long: `Triage dead letters in a browser. Name the topics or queues that the broker cannot list.
An address other than loopback needs a token.`,
		Args:              Arguments(0, math.MaxInt),
		ValidArgsFunction: conn.completeTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			// Not the flag's default, which --help would print.
			opts.Token = strings.TrimSpace(cmp.Or(opts.Token, os.Getenv("HEARKEN_TOKEN")))
			opts.Listen = strings.TrimSpace(opts.Listen)
			for _, topic := range args {
				opts.Topics = append(opts.Topics, strings.TrimSpace(topic))
			}
			return conn.withClient(cmd.Context(), func(client *deadletter.Client) error {
				return console.Serve(cmd.Context(), client, opts, func(url string) {
					fmt.Fprintf(cmd.OutOrStdout(), "The console is at %s\n", url)
				})
			})
		},
	}
	cmd.Flags().StringVar(&opts.Listen, "listen", console.DefaultListen, "the `address` to serve on")
	cmd.Flags().StringVar(&opts.Token, "token", "", "what visitors must present; HEARKEN_TOKEN keeps it out of the process list")
	cmd.Flags().BoolVar(&opts.ReadOnly, "read-only", false, "allow no redrive or dismissal")
	return cmd
}
