// Package scripttest runs a broker of a test's own, through its script in scripts/brokers.
package scripttest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Broker belongs to one test, which may therefore kill it.
type Broker struct {
	// Address is what the script printed at the start.
	Address string

	script, dir string
	env         []string
}

// Start starts the broker of that name, with more variables for its script, until the test ends.
func Start(t testing.TB, name string, env ...string) *Broker {
	t.Helper()
	root := output(t, exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/hearken-go/hearken"))
	b := &Broker{script: filepath.Join(root, "scripts", "brokers", name+".sh"), dir: t.TempDir(), env: env}
	t.Cleanup(func() { b.Run(t, "stop") })
	b.Address = b.Run(t, "start")
	return b
}

// Run gives the script a command, such as "kill" or "start", and returns what it prints.
func (b *Broker) Run(t testing.TB, verb string, args ...string) string {
	t.Helper()
	cmd := exec.Command(b.script, append([]string{verb, b.dir}, args...)...)
	cmd.Env = append(cmd.Environ(), b.env...)
	return output(t, cmd)
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, printed, &complaints)
	}
	return strings.TrimSpace(string(printed))
}
