package cli

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter"
)

// completionPatience bounds how long a press of Tab waits for the broker.
const completionPatience = 3 * time.Second

// plainName matches what a shell takes literally. Names come from letters, and some
// shells expand the completions that they are offered.
var plainName = regexp.MustCompile(`^[\pL\pN._:/@+-]+$`)

func (c *connection) completeFilter(cmd *cobra.Command) {
	cmd.ValidArgsFunction = c.completeTopic
	for flag, complete := range map[string]cobra.CompletionFunc{
		"state":  cobra.FixedCompletions(stateNames(), cobra.ShellCompDirectiveNoFileComp),
		"group":  c.completeFromLetters(func(b deadletter.Breakdown) []string { return b.Groups }),
		"origin": c.completeFromLetters(func(b deadletter.Breakdown) []string { return b.Origins }),
		"cause": c.completeFromLetters(func(b deadletter.Breakdown) (ids []string) {
			for _, cause := range b.Causes {
				ids = append(ids, cause.ID)
			}
			return ids
		}),
	} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete)) // fails only for an undeclared flag
	}
}

func (c *connection) completeTopic(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return suggest(cmd, func(ctx context.Context) (names []string, err error) {
		err = c.withClient(ctx, func(client *deadletter.Client) error {
			topics, err := client.Topics(ctx)
			for _, topic := range topics {
				names = append(names, topic.Name)
			}
			return err
		})
		return names, err
	})
}

func (c *connection) completeFromLetters(pick func(deadletter.Breakdown) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return suggest(cmd, func(ctx context.Context) (names []string, err error) {
			err = c.withIndex(ctx, args[0], func(index *deadletter.Index) error {
				breakdown, err := index.Causes(ctx, deadletter.Filter{})
				names = pick(breakdown)
				return err
			})
			return names, err
		})
	}
}

func suggest(cmd *cobra.Command, fetch func(context.Context) ([]string, error)) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	names, err := fetch(ctx)
	if err != nil {
		cobra.CompDebugln(describe(err), false)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !plainName.MatchString(name) }), cobra.ShellCompDirectiveNoFileComp
}
