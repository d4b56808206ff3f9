package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter"
)

// A selection is the letters of one topic that a command's filter flags pick.
type selection struct {
	conn   *connection
	filter deadletter.Filter
}

// selectLetters gives the command the filter flags, and completes its topic.
func selectLetters(cmd *cobra.Command, conn *connection) *selection {
	s := &selection{conn: conn}
	f := &s.filter
	flag := func(name, usage string, set func(string) error) {
		cmd.Flags().Func(name, usage, func(value string) error {
			// An unset shell variable must not widen a redrive to the whole topic.
			if strings.TrimSpace(value) == "" {
				return Usagef("it is empty")
			}
			return set(value)
		})
	}
	flag("cause", "only the cause with this `id`, or the start of one", once(&f.Cause, folded))
	flag("group", "only what this `group` failed on", once(&f.Group, trimmed))
	flag("origin", "only what failed on this `topic` or queue", once(&f.Origin, trimmed))
	flag("key", "only letters with exactly this `key`", once(&f.Key, verbatim))
	flag("header", "only letters with this header: `name[=value]`", once(&f.Header, verbatim))
	flag("body", "only letters whose body contains this `text`", once(&f.Body, verbatim))
	flag("since", "only what died at or after this `time`: 2h, 2026-03-01 02:30, RFC 3339", once(&f.Since, moment))
	flag("until", "only what died before this `time`", once(&f.Until, moment))
	flag("state", "only these `states`: "+strings.Join(stateNames(), ", "), list(&f.States, deadletter.ParseState))
	flag("id", "only the letters with these `ids`", list(&f.IDs, deadletter.ParseID))
	conn.completeFilter(cmd)
	return s
}

// with loads the topic.
func (s *selection) with(cmd *cobra.Command, topic string, use func(*deadletter.Index, deadletter.Filter) error) error {
	if f := s.filter; !f.Until.IsZero() && !f.Since.Before(f.Until) {
		return Usagef("--since (%s) must be before --until (%s)", clock(f.Since), clock(f.Until))
	}
	return s.conn.withIndex(cmd.Context(), topic, func(index *deadletter.Index) error { return use(index, s.filter) })
}

// once refuses a second value, which would silently replace the first.
func once[T comparable](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		if *field != *new(T) {
			return Usagef("it may be given only once")
		}
		*field, err = parse(text)
		return err
	}
}

// list collects values that are repeated, or separated by commas.
func list[T any](field *[]T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			value, err := parse(strings.TrimSpace(item))
			if err != nil {
				return err
			}
			*field = append(*field, value)
		}
		return nil
	}
}

func verbatim(text string) (string, error)  { return text, nil }
func trimmed(text string) (string, error)   { return strings.TrimSpace(text), nil }
func folded(text string) (string, error)    { return trimmed(strings.ToLower(text)) }
func moment(text string) (time.Time, error) { return deadletter.ParseTime(text, time.Now()) }

func stateNames() (names []string) {
	for _, state := range deadletter.States() {
		names = append(names, string(state))
	}
	return names
}
