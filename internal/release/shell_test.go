//go:build release

package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A shell runs commands in one directory and environment.
type shell struct {
	dir string
	env []string
}

// newShell leaves out git's variables: under a git hook, they point at the checkout.
func newShell(dir string) shell {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	return shell{dir, env}.with("GOWORK=off")
}

func (s shell) with(env ...string) shell { return shell{s.dir, slices.Concat(s.env, env)} }

func (s shell) in(dir string) shell { return shell{dir, s.env} }

func (s shell) command(t *testing.T, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, t.Output()
	return cmd
}

// run returns what the command prints, and fails the test if the command fails.
func (s shell) run(t *testing.T, name string, args ...string) string {
	t.Helper()
	cmd := s.command(t, name, args...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

// newProgram makes a user's module, with no requirements yet. Our checksums spare it
// hundreds of requests to the checksum database.
func (s shell) newProgram(t *testing.T, source string) shell {
	t.Helper()
	program := s.in(t.TempDir())
	write(t, filepath.Join(program.dir, "main.go"), source)
	write(t, filepath.Join(program.dir, "go.sum"), read(t, checkout+"/go.sum")+read(t, checkout+"/pulsar/go.sum"))
	program.run(t, "go", "mod", "init", "example.com/program")
	return program
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
