// Package cli is the hearken command without its brokers: "dlt" and its subcommands, and
// "console". A program serves them for any broker that package deadletter can open:
//
//	func main() {
//		var url string
//		root := cli.New("acme", func(context.Context) (hearken.Broker, error) {
//			return &acme.Broker{URL: url}, nil
//		}, func(flags *pflag.FlagSet) {
//			flags.StringVar(&url, "url", "", "the broker's address")
//		})
//		cli.Main(root)
//	}
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
)

// New returns the root command of a program, which may add commands of its own. declare, if not
// nil, declares the connection flags, and connect makes a broker once they have been parsed.
func New(name string, connect func(context.Context) (hearken.Broker, error), declare func(*pflag.FlagSet)) *cobra.Command {
	conn := &connection{broker: connect}
	flags := pflag.NewFlagSet("connection", pflag.ContinueOnError)
	flags.DurationVar(&conn.timeout, "connect-timeout", 15*time.Second, "how long to try to connect")
	if declare != nil {
		declare(flags)
	}

	dlt := group("dlt", "Triage dead letters and send them back",
		lsCommand(conn), causesCommand(conn), showCommand(conn),
		exportCommand(conn), redriveCommand(conn), dismissCommand(conn))
	dlt.Long = dlt.Short + ".\n\n" + exitCodesHelp
	dlt.PersistentFlags().AddFlagSet(flags)
	dlt.PersistentFlags().Bool(jsonFlag, false, "print JSON, for scripts")

	console := consoleCommand(conn)
	console.PersistentFlags().AddFlagSet(flags)

	root := group(name, "See why records were dead-lettered, and send them back", dlt, console)
	root.SilenceErrors, root.SilenceUsage = true, true // Run prints errors, as inert text
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return Usagef("%w", err) })
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(strings.ToLower(name), "_", "-"))
	})
	return root
}

// Main runs the command line and exits. The first interrupt ends the command in good order,
// and a second ends the process.
func Main(root *cobra.Command) {
	cobra.EnableCaseInsensitive = true
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(int(Run(ctx, root)))
}

// Run executes the root command, prints its error if it has one, and returns its exit code.
// Questions are answered by the command's input, which must be a terminal if it is a file.
func Run(ctx context.Context, root *cobra.Command) ExitCode {
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return ExitOK
	}
	if ctx.Err() != nil {
		fmt.Fprintf(root.ErrOrStderr(), "%s: interrupted\n", root.Name())
		return ExitInterrupted
	}
	fmt.Fprintf(root.ErrOrStderr(), "%s: %s\n", root.Name(), describe(err))
	code := exitCodeOf(err)
	if code == ExitUsage {
		fmt.Fprintf(root.ErrOrStderr(), "See '%s --help'.\n", cmd.CommandPath())
	}
	return code
}

// group returns a command that only holds others. It runs so as to refuse a misspelt one,
// for which cobra would print help and succeed.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
				return Usagef("unknown command %q: did you mean %q?", args[0], similar[0])
			}
			return Usagef("unknown command %q", args[0])
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// Arguments accepts between least and most arguments, none of them blank, or reports a usage error.
func Arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return Usagef("usage: %s", cmd.UseLine())
		}
		for i, arg := range args {
			if strings.TrimSpace(arg) == "" {
				return Usagef("argument %d is empty", i+1)
			}
		}
		return nil
	}
}

// A connection is the way to the broker that the flags name.
type connection struct {
	broker  func(context.Context) (hearken.Broker, error)
	timeout time.Duration
}

func (c *connection) withClient(ctx context.Context, use func(*deadletter.Client) error) error {
	if c.timeout <= 0 {
		return Usagef("--connect-timeout must be positive")
	}
	opening, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	broker, err := c.broker(opening)
	if err != nil {
		return err
	}
	client, err := deadletter.Open(opening, broker)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(client)
}

func (c *connection) withIndex(ctx context.Context, topic string, use func(*deadletter.Index) error) error {
	return c.withClient(ctx, func(client *deadletter.Client) error {
		index, err := client.Load(ctx, strings.TrimSpace(topic))
		if err != nil {
			return err
		}
		return use(index)
	})
}
