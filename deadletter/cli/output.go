package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hearken-go/hearken/deadletter"
)

const jsonFlag = "json"

// How many characters of untrusted text are shown.
const (
	shortText = 40
	lineText  = 120
	nameText  = 255 // no topic's or queue's name is longer
	longText  = 8 << 10
)

func wantsJSON(cmd *cobra.Command) bool {
	wanted, err := cmd.Flags().GetBool(jsonFlag)
	return err == nil && wanted
}

// report prints a command's result: as JSON if that was asked for, or else through forPeople.
func report[T any](cmd *cobra.Command, result T, forPeople func(io.Writer, T)) error {
	if wantsJSON(cmd) {
		return json.NewEncoder(&inertJSON{to: cmd.OutOrStdout()}).Encode(result)
	}
	return printTable(cmd.OutOrStdout(), result, forPeople)
}

// printTable aligns the cells that rows writes. Inert text has no tabs, so it stays in its cell.
func printTable[T any](w io.Writer, value T, rows func(io.Writer, T)) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows(table, value)
	return table.Flush()
}

func row(w io.Writer, cells ...string) { fmt.Fprintln(w, strings.Join(cells, "\t")) }

// cell is untrusted text in a table.
func cell[Text ~string | ~[]byte](text Text, limit int) string {
	if len(text) == 0 {
		return "-"
	}
	return deadletter.Inert(text, limit)
}

// clock is a time in the local zone, in a form that --since and --until accept.
func clock(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

func letters(n int) string {
	if n == 1 {
		return "1 letter"
	}
	return strconv.Itoa(n) + " letters"
}

// inertJSON passes JSON on with its invisible characters as \u escapes, which decode to the same
// text. Encoders escape only those below the space, and terminals obey others too.
type inertJSON struct {
	to      io.Writer
	partial []byte // the start of a character that the next write completes
}

func (w *inertJSON) Write(p []byte) (int, error) {
	rest := append(w.partial, p...) //nolint:gocritic // what is left of rest becomes w.partial below
	out := make([]byte, 0, len(rest))
	for utf8.FullRune(rest) {
		r, size := utf8.DecodeRune(rest)
		rest = rest[size:]
		if r <= '~' || deadletter.Inert(string(r), 0) == string(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	w.partial = rest
	if _, err := w.to.Write(out); err != nil {
		return 0, err
	}
	return len(p), nil
}
