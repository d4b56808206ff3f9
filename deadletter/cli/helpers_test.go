package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/deadletter/cli"
	"github.com/hearken-go/hearken/hearkentest"
)

// A shop is a running listener that fails with each record's body as its error, until it is cured.
type shop struct {
	*testing.T
	broker  *hearkentest.Broker
	billing *hearkentest.Run
	cured   atomic.Bool
	onCured func() // called for each record that succeeds
}

// inShop runs the test in virtual time, with five letters of one cause and one of another.
func inShop(t *testing.T, test func(*shop)) {
	synctest.Test(t, func(t *testing.T) {
		s := &shop{T: t, broker: new(hearkentest.Broker), onCured: func() {}}
		s.billing = s.broker.Start(t, &hearken.Listener{
			Name: "billing", Topics: []string{"orders"}, Logger: slog.New(slog.DiscardHandler),
			Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
				if !s.cured.Load() {
					return hearken.Permanent(errors.New(string(m.Value)))
				}
				s.onCured()
				return nil
			}),
		})
		for i := range 5 {
			s.billing.Deliver(hearken.Outgoing{Topic: "orders", Key: fmt.Append(nil, "c-", i), Body: fmt.Appendf(nil, "order %d timed out", i)})
		}
		s.billing.Deliver(hearken.Outgoing{Topic: "orders", Body: []byte("no such currency"), Headers: []hearken.Header{{Key: "tenant", Value: []byte("ch")}}})
		test(s)
	})
}

type output struct{ stdout, stderr string }

func (s *shop) runWith(ctx context.Context, stdin io.Reader, want cli.ExitCode, args ...string) output {
	s.Helper()
	var stdout, stderr strings.Builder
	root := cli.New("acme", func(context.Context) (hearken.Broker, error) { return s.broker, nil }, nil)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	if got := cli.Run(ctx, root); got != want {
		s.Errorf("%q exited with %d, want %d:\n%s%s", args, got, want, &stdout, &stderr)
	}
	return output{stdout.String(), stderr.String()}
}

// dlt runs a subcommand of dlt with no input.
func (s *shop) dlt(want cli.ExitCode, args ...string) output {
	s.Helper()
	return s.runWith(s.Context(), strings.NewReader(""), want, append([]string{"dlt"}, args...)...)
}

func (s *shop) causes(filter ...string) deadletter.Breakdown {
	s.Helper()
	return decode[deadletter.Breakdown](s, s.dlt(cli.ExitOK, append([]string{"causes", "--json", "orders-dlt"}, filter...)...))
}

func (s *shop) wantStates(want deadletter.Counts) {
	s.Helper()
	if got := s.causes().States; got != want {
		s.Errorf("states are %+v, want %+v", got, want)
	}
}

func (s *shop) wantText(got string, wants ...string) {
	s.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			s.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

func decode[T any](s *shop, out output) (value T) {
	s.Helper()
	if err := json.Unmarshal([]byte(out.stdout), &value); err != nil {
		s.Fatalf("%v in:\n%s", err, out.stdout)
	}
	return value
}
