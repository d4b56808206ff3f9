package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// consent is what a command that changes the broker has been told in advance.
type consent struct{ yes, dryRun bool }

func askFirst(cmd *cobra.Command) *consent {
	c := new(consent)
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask first")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "say what would be done, and change nothing")
	return c
}

// confirm returns nil only for a yes.
func (c *consent) confirm(cmd *cobra.Command, question string) error {
	if c.yes {
		return nil
	}
	if file, ok := cmd.InOrStdin().(*os.File); ok && !term.IsTerminal(int(file.Fd())) {
		return fmt.Errorf("%w: there is no terminal to ask on, so add --yes", errUnconfirmed)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s [y/N] ", question)

	// Reading a terminal cannot be cancelled, and an interrupt must not wait for Enter.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no input is no yes
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errUnconfirmed
		}
		return nil
	case <-cmd.Context().Done():
		fmt.Fprintln(cmd.ErrOrStderr())
		return cmd.Context().Err()
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
