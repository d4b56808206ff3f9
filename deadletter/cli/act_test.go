package cli_test

import (
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/deadletter/cli"
)

func TestChangesNeedAYes(t *testing.T) {
	for command, after := range map[string]deadletter.Counts{"redrive": {Succeeded: 6}, "dismiss": {Dismissed: 6}} {
		inShop(t, func(s *shop) {
			s.cured.Store(true)
			answer := func(in io.Reader, want cli.ExitCode) string {
				return s.runWith(s.Context(), in, want, "dlt", command, "orders-dlt").stderr
			}
			for _, no := range []string{"", "\n", "n\n", "yesterday\n"} {
				s.wantText(answer(strings.NewReader(no), cli.ExitUnconfirmed), "6 letters? [y/N]")
			}
			null, err := os.Open(os.DevNull)
			if err != nil {
				s.Fatal(err)
			}
			defer null.Close()
			s.wantText(answer(null, cli.ExitUnconfirmed), "add --yes")
			s.wantText(s.dlt(cli.ExitOK, command, "orders-dlt", "--dry-run", "--yes").stdout, "6 letters")

			silent, keyboard := io.Pipe()
			defer keyboard.Close()
			ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
			defer cancel()
			s.runWith(ctx, silent, cli.ExitInterrupted, "dlt", command, "orders-dlt")
			s.wantStates(deadletter.Counts{Open: 6})

			answer(strings.NewReader(" YES \r\n"), cli.ExitOK)
			s.wantStates(after)
		})
	}
}

func TestRedriveSaysHowRecordsEnded(t *testing.T) {
	inShop(t, func(s *shop) {
		s.wantText(s.dlt(cli.ExitFailedAgain, "redrive", "orders-dlt", "-y", "--limit", "2").stdout, "Sent 2 of 2 letters: 2 failed again")

		s.cured.Store(true)
		out := s.dlt(cli.ExitOK, "redrive", "orders-dlt", "-y", "--json", "--body", "timed out")
		if got := decode[struct{ Result deadletter.Progress }](s, out).Result; got != (deadletter.Progress{Total: 5, Sent: 5, Succeeded: 5}) {
			s.Errorf("the result is %+v", got)
		}

		if err := s.billing.Stop(); err != nil {
			s.Fatal(err)
		}
		s.wantText(s.dlt(cli.ExitOK, "redrive", "orders-dlt", "-y").stdout, "1 with no outcome yet")
	})
}

func TestInterruptedRedriveResumes(t *testing.T) {
	inShop(t, func(s *shop) {
		ctx, interrupt := context.WithCancel(s.Context())
		var handled atomic.Int32
		s.onCured = func() { handled.Add(1); interrupt() }
		s.cured.Store(true)

		out := s.runWith(ctx, nil, cli.ExitInterrupted, "dlt", "redrive", "orders-dlt", "-y", "--rate", "1")
		s.wantText(out.stdout+out.stderr, "Sent 1 of 6", "To resume")
		s.wantText(s.dlt(cli.ExitOK, "redrive", "orders-dlt", "-y").stdout, "5 succeeded")
		if n := handled.Load(); n != 6 {
			s.Errorf("6 letters were handled %d times", n)
		}
	})
}

func TestRedriveToSourceNamesOtherGroups(t *testing.T) {
	inShop(t, func(s *shop) {
		s.broker.Start(s.T, &hearken.Listener{
			Name: "audit", Topics: []string{"orders"}, Logger: slog.New(slog.DiscardHandler),
			Handler: hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error { return nil }),
		})
		s.wantText(s.dlt(cli.ExitUnconfirmed, "redrive", "orders-dlt", "--to-source").stderr, "see these records again: audit")
	})
}

func TestRedriveSaysWhyItTakesNothing(t *testing.T) {
	inShop(t, func(s *shop) {
		s.dlt(cli.ExitFailedAgain, "redrive", "orders-dlt", "-y", "--limit", "2")
		s.wantText(s.dlt(cli.ExitOK, "redrive", "orders-dlt", "-y", "--state", "failed-again").stdout, "Left out: 2 letters", "newer")
		s.wantStates(deadletter.Counts{Open: 6, FailedAgain: 2})

		if out := s.dlt(cli.ExitOK, "redrive", "orders-dlt", "--group", "Billing").stdout; out != "No letters match.\n" {
			s.Errorf("an unknown group gave %q", out)
		}
		s.dlt(cli.ExitOK, "dismiss", "orders-dlt", "-y")
		s.wantText(s.dlt(cli.ExitOK, "redrive", "orders-dlt").stdout, "Without --state")
	})
}

func TestCausesDoubtsATopicWithNoFailures(t *testing.T) {
	inShop(t, func(s *shop) {
		s.wantText(s.dlt(cli.ExitOK, "causes", "orders").stdout, "Is this a dead-letter topic?")
	})
}
