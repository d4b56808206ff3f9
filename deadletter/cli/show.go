package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter"
)

// shownHeaders is how many headers a letter shows without --full.
const shownHeaders = 100

func showCommand(conn *connection) *cobra.Command {
	var view letterView
	cmd := &cobra.Command{
		Use:               "show <topic> <id>",
		Short:             "Show one letter, and all that has happened to its record",
		Args:              Arguments(2, 2),
		ValidArgsFunction: conn.completeTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := deadletter.ParseID(strings.TrimSpace(args[1]))
			if err != nil {
				return Usagef("%w", err)
			}
			return conn.withIndex(cmd.Context(), args[0], func(index *deadletter.Index) error {
				detail, err := index.Show(cmd.Context(), id)
				if err != nil {
					return err
				}
				return report(cmd, detail, view.print)
			})
		},
	}
	cmd.Flags().BoolVar(&view.full, "full", false, "do not cut long texts")
	return cmd
}

type letterView struct{ full bool }

func (v letterView) limit(usual int) int {
	if v.full {
		return 0
	}
	return usual
}

func (v letterView) print(w io.Writer, letter deadletter.Detail) {
	row(w, "Letter", letter.ID.String())
	row(w, "State", string(letter.State))
	row(w, "Died", clock(letter.Time))
	row(w, "Cause", letter.Cause)
	row(w, "Key", cell(letter.Key, v.limit(lineText)))
	if letter.Failure != nil {
		v.printFailure(w, letter.Failure)
	} else {
		row(w, "Error", "its headers describe no failure")
	}

	fmt.Fprintln(w, "\nStory")
	for _, event := range letter.Story {
		row(w, "  "+clock(event.Time), event.Letter.String(), string(event.Kind), cell(event.Detail, v.limit(lineText)))
	}
	v.printBlock(w, "Body", readable(letter.Body))
	v.printHeaders(w, letter.Headers)
}

func (v letterView) printFailure(w io.Writer, failure *deadletter.Failure) {
	origin := cell(failure.Topic, v.limit(nameText))
	if failure.Partition >= 0 && failure.Offset >= 0 {
		origin += fmt.Sprintf(", partition %d, offset %d", failure.Partition, failure.Offset)
	}
	row(w, "Group", cell(failure.Group, v.limit(nameText)))
	row(w, "Origin", origin)
	row(w, "Class", cell(failure.Class, v.limit(nameText)))
	if failure.Cause != "" && failure.Cause != failure.Class {
		row(w, "Caused by", cell(failure.Cause, v.limit(nameText)))
	}
	if failure.KeyAtFault {
		row(w, "At fault", "the key")
	}
	v.printBlock(w, "Error", failure.Message)
	v.printBlock(w, "Trace", failure.Trace)
}

func (v letterView) printHeaders(w io.Writer, headers []deadletter.Header) {
	fmt.Fprintln(w, "\nHeaders")
	for i, header := range headers {
		if i == shownHeaders && !v.full {
			fmt.Fprintf(w, "  and %d more, which --full shows\n", len(headers)-i)
			return
		}
		row(w, "  "+cell(header.Key, v.limit(lineText)), cell(header.Value, v.limit(lineText)))
	}
}

// printBlock indents every line, so that no text can pass for a heading.
func (v letterView) printBlock(w io.Writer, title, text string) {
	if text == "" {
		return
	}
	inert := strings.TrimRight(deadletter.InertLines(text, v.limit(longText)), "\n")
	fmt.Fprintf(w, "\n%s\n  %s\n", title, strings.NewReplacer("\n", "\n  ", "\t", "    ").Replace(inert))
}

// readable lays out a short JSON body. Indenting a long one could multiply its size.
func readable(body []byte) string {
	var indented bytes.Buffer
	switch {
	case body == nil:
		return "(a tombstone)"
	case len(body) == 0:
		return "(empty)"
	case len(body) <= longText/4 && json.Indent(&indented, body, "", "  ") == nil:
		return indented.String()
	}
	return string(body)
}
