package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken/deadletter/cli"
)

func TestDemoKeepsItsPromises(t *testing.T) {
	cleanEnvironment(t)
	tour := startDemo(t)
	find := func(pattern string) string { return regexp.MustCompile(pattern).FindStringSubmatch(tour)[1] }
	t.Setenv("HEARKEN_BROKERS", find(`HEARKEN_BROKERS=(\S+)`))

	night := causes(t, ordersDLT)
	if night.Count < 200 || len(night.Causes) != 4 || time.Since(night.Causes[0].Last) < time.Hour {
		t.Errorf("want hundreds of letters, of four causes, the commonest hours old: %+v", night)
	}

	commands := regexp.MustCompile(`(?m)^  hearken ([^#\n]+)`).FindAllStringSubmatch(tour, -1)
	wants := []struct {
		code cli.ExitCode
		text string
	}{
		{cli.ExitOK, "payment gateway"}, {cli.ExitOK, "nil pointer"},
		{cli.ExitOK, "succeeded.\n"}, {cli.ExitFailedAgain, "failed again"}, {cli.ExitOK, "Dismissed"},
	}
	for i, want := range wants {
		args := strings.Fields(commands[i][1])
		if args[1] == "redrive" || args[1] == "dismiss" {
			args = append(args, "--yes")
		}
		if stdout, _ := run(t, want.code, args...); !strings.Contains(stdout, want.text) {
			t.Errorf("%q did not say %q:\n%s", args, want.text, stdout)
		}
	}
	if states := causes(t, ordersDLT, "--body", `"cents":"`).States; states.Dismissed == 0 || states.Open > 0 {
		t.Errorf("the letters that do not decode are %+v", states)
	}

	page, err := http.Get(find(`Console +(\S+)`))
	if err != nil {
		t.Fatal(err)
	}
	defer page.Body.Close()
	if page.StatusCode != http.StatusOK {
		t.Errorf("the console answered %s", page.Status)
	}
}

// startDemo runs the demo until the test ends, and returns what it prints when it is ready.
func startDemo(t *testing.T) (tour string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := runDemo(ctx, out, 0, 0)
		out.CloseWithError(err)
		ended <- err
	}()
	t.Cleanup(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("the demo ended with: %v", err)
		}
	})
	for lines := bufio.NewReader(printed); !strings.Contains(tour, "Ctrl-C"); {
		line, err := lines.ReadString('\n')
		if err != nil {
			t.Fatal(err)
		}
		tour += line
	}
	return tour
}
