package cli

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter"
)

func lsCommand(conn *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls [topic]",
		Aliases: []string{"list"},
		Short:   "List the dead-letter topics, or the letters of one",
		Args:    Arguments(0, 1),
	}
	picked := selectLetters(cmd, conn)
	var page deadletter.Page
	cmd.Flags().IntVarP(&page.Limit, "limit", "n", 50, "the most letters to list")
	cmd.Flags().IntVar(&page.Offset, "skip", 0, "how many letters to skip")
	cmd.Flags().BoolVar(&page.OldestFirst, "oldest-first", false, "begin with the oldest, not the newest")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case page.Limit < 1 || page.Offset < 0:
			return Usagef("--limit must be positive, and --skip not negative")
		case len(args) == 0 && !reflect.ValueOf(picked.filter).IsZero():
			return Usagef("a filter needs a topic")
		case len(args) == 0:
			return listTopics(cmd, conn)
		}
		return picked.with(cmd, args[0], func(index *deadletter.Index, filter deadletter.Filter) error {
			listing, err := index.List(cmd.Context(), filter, page)
			if err != nil {
				return err
			}
			return report(cmd, listing, func(w io.Writer, listing deadletter.Listing) { printListing(w, listing, page) })
		})
	}
	return cmd
}

func listTopics(cmd *cobra.Command, conn *connection) error {
	return conn.withClient(cmd.Context(), func(client *deadletter.Client) error {
		topics, err := client.Topics(cmd.Context())
		if errors.Is(err, errors.ErrUnsupported) {
			return Usagef("name a topic or queue, since they cannot be listed: %w", err)
		}
		if err != nil {
			return err
		}
		return report(cmd, append([]deadletter.Topic{}, topics...), printTopics) // [] in JSON, never null
	})
}

func printTopics(w io.Writer, topics []deadletter.Topic) {
	if len(topics) == 0 {
		fmt.Fprintln(w, "No topic is named like a dead-letter topic. Any other can still be read by name.")
		return
	}
	row(w, "TOPIC", "LETTERS")
	for _, topic := range topics {
		row(w, cell(topic.Name, nameText), strconv.FormatInt(topic.Letters, 10))
	}
}

func printListing(w io.Writer, listing deadletter.Listing, page deadletter.Page) {
	if listing.Total == 0 {
		fmt.Fprintln(w, noMatch)
		return
	}
	row(w, "ID", "DIED", "STATE", "CAUSE", "GROUP", "KEY", "ERROR")
	for _, letter := range listing.Letters {
		var failure deadletter.Failure
		if letter.Failure != nil {
			failure = *letter.Failure
		}
		row(w, letter.ID.String(), clock(letter.Time), string(letter.State), letter.Cause,
			cell(failure.Group, shortText), cell(letter.Key, shortText), cell(failure.Message, lineText))
	}
	fmt.Fprintf(w, "\n%d of %s.", len(listing.Letters), letters(listing.Total))
	if page.Limit < listing.Total-page.Offset {
		fmt.Fprintf(w, " For more, add --skip %d.", page.Offset+page.Limit)
	}
	fmt.Fprintln(w)
}
