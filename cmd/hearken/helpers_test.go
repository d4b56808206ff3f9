package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/deadletter/cli"
)

func execute(t *testing.T, args ...string) (code cli.ExitCode, stdout, stderr string) {
	var out, errs strings.Builder
	root := newCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&errs)
	code = cli.Run(t.Context(), root)
	return code, out.String(), errs.String()
}

// run is execute for a command whose exit code is known.
func run(t *testing.T, want cli.ExitCode, args ...string) (stdout, stderr string) {
	t.Helper()
	got, stdout, stderr := execute(t, args...)
	if got != want {
		t.Fatalf("%q exited with %d, want %d:\n%s%s", args, got, want, stdout, stderr)
	}
	return stdout, stderr
}

func causes(t *testing.T, args ...string) (breakdown deadletter.Breakdown) {
	t.Helper()
	stdout, _ := run(t, cli.ExitOK, append([]string{"dlt", "causes", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(stdout), &breakdown); err != nil {
		t.Fatal(err)
	}
	return breakdown
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// cleanEnvironment hides the developer's own brokers and secrets from a test.
func cleanEnvironment(t *testing.T) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if name == "KAFKA_BROKERS" || name == "AMQP_URL" || strings.HasPrefix(name, "HEARKEN_") || strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
}
