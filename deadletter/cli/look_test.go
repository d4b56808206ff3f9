package cli_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/deadletter/cli"
	"github.com/hearken-go/hearken/internal/wire"
)

func TestTables(t *testing.T) {
	inShop(t, func(s *shop) {
		s.wantText(s.dlt(cli.ExitOK, "ls").stdout, "orders-dlt  6")
		s.wantText(s.dlt(cli.ExitOK, "ls", " orders-dlt ", "-n", "2", "--oldest-first").stdout, "order 1 timed out", "2 of 6 letters", "--skip 2")
		s.wantText(s.dlt(cli.ExitOK, "causes", "orders-dlt").stdout, "order <n> timed out", "6 letters: 6 open")
		s.wantText(s.dlt(cli.ExitOK, "show", "orders-dlt", "0:5").stdout, "billing", "no such currency", "tenant", "died")
		s.wantText(s.dlt(cli.ExitOK, "ls", "orders-dlt", "--key", "nobody").stdout, "No letters match")
	})
}

func TestFiltersAsPeopleTypeThem(t *testing.T) {
	inShop(t, func(s *shop) {
		for _, c := range []struct {
			flag, value string
			want        int
		}{
			{"--cause", " " + strings.ToUpper(s.causes().Causes[0].ID), 5},
			{"--GROUP", " billing ", 6},
			{"--group", "audit", 0},
			{"--origin", "refunds", 0},
			{"--key", "c-3", 1},
			{"--header", "tenant=ch", 1},
			{"--body", "timed out", 5},
			{"--since", "2h ago", 6},
			{"--until", "2h", 0},
			{"--state", "Failed Again, OPEN", 6},
			{"--state", "dismissed", 0},
			{"--id", "0:1, 0:2", 2},
		} {
			if got := s.causes(c.flag, c.value).Count; got != c.want {
				s.Errorf("%s %q picked %d, want %d", c.flag, c.value, got, c.want)
			}
		}
	})
}

func TestMistakesChangeNothing(t *testing.T) {
	inShop(t, func(s *shop) {
		for _, args := range [][]string{
			{"redrve"}, {"causes"}, {"causes", " "}, {"ls", "--key", "k"}, {"show", "orders-dlt", "seven"},
			{"--nonsense"}, {"ls", "orders-dlt", "--limit", "0"},
		} {
			s.wantText(s.dlt(cli.ExitUsage, args...).stderr, "--help")
		}
		for _, flags := range [][]string{
			{"--cause", ""}, {"--cause", "zzz"}, {"--state", "lost"}, {"--since", "whenever"}, {"--key", "a", "--key", "b"},
			{"--since", "1h", "--until", "2h"}, {"--limit", "0"}, {"--rate", "-1"}, {"--rate", "NaN"},
		} {
			s.dlt(cli.ExitUsage, append([]string{"redrive", "orders-dlt", "--yes"}, flags...)...)
		}
		s.dlt(cli.ExitNotFound, "show", "orders-dlt", "0:99")
		s.wantStates(deadletter.Counts{Open: 6})
	})
}

func TestHostileLettersStayInert(t *testing.T) {
	const hostile = "evil\x1b[2J\x1b]0;title\a\r\x00\x7f\u009b31m\u202e\U000e0041\t$(true)"
	inShop(t, func(s *shop) {
		body := []byte(hostile + "\xff" + strings.Repeat("x", 200_000))
		headers := []hearken.Header{{Key: hostile, Value: body}}
		for _, key := range []string{wire.OriginalTopic, wire.OriginalGroup, wire.ExceptionClass, wire.ExceptionMessage, wire.ExceptionTrace} {
			headers = append(headers, hearken.Header{Key: key, Value: []byte(hostile)})
		}
		s.broker.Publish(hearken.Outgoing{Topic: "orders-dlt", Key: body, Body: body, Headers: headers})

		for want, commands := range map[cli.ExitCode][][]string{
			cli.ExitOK: {
				{"ls", "orders-dlt"}, {"causes", "orders-dlt"}, {"show", "orders-dlt", "0:6"}, {"show", "orders-dlt", "0:6", "--full"},
				{"export", "orders-dlt"}, {"dismiss", "orders-dlt", "--dry-run"},
			},
			cli.ExitBlocked: {{"redrive", "orders-dlt", "--dry-run"}},
			cli.ExitUsage:   {{"ls", "--evil" + hostile}},
		} {
			for _, args := range commands {
				for _, format := range []string{"--json=false", "--json"} {
					out := s.dlt(want, append(args, format)...)
					all := out.stdout + out.stderr
					s.wantText(all, "evil")
					if !utf8.ValidString(all) || strings.ContainsFunc(all, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }) {
						s.Errorf("%q %s printed live text: %.600q", args, format, all)
					}
				}
			}
		}

		if n := len(s.dlt(cli.ExitOK, "show", "orders-dlt", "0:6").stdout); n > 20_000 {
			s.Errorf("show printed %d bytes", n)
		}
		exported := decode[deadletter.Exported](s, s.dlt(cli.ExitOK, "export", "orders-dlt", "--id", "0:6"))
		if string(exported.Body) != string(body) || exported.Failure.Message != hostile {
			s.Errorf("the export lost bytes: its message is %q", exported.Failure.Message)
		}
		if offered := s.complete("causes", "orders-dlt", "--group", ""); offered != "billing" {
			s.Errorf("the shell was offered %q", offered)
		}
	})
}

func TestCompletion(t *testing.T) {
	inShop(t, func(s *shop) {
		s.wantText(s.complete("show", ""), "orders-dlt")
		s.wantText(s.complete("ls", "--state", ""), "failed-again")
		s.wantText(s.complete("redrive", "orders-dlt", "--cause", ""), s.causes().Causes[0].ID)
	})
}

func (s *shop) complete(args ...string) string {
	offered, _, _ := strings.Cut(s.runWith(s.Context(), nil, cli.ExitOK, append([]string{"__complete", "dlt"}, args...)...).stdout, "\n:")
	return offered
}
