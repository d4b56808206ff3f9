package amqptest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Node is a RabbitMQ that belongs to one test, which may therefore kill or reconfigure it.
type Node struct {
	*Server
	script, dir string
}

// OnNode starts a node and runs the test as the subtest "rabbitmq", under the build tag alone.
func OnNode(t *testing.T, test func(*testing.T, *Node)) {
	t.Helper()
	if !realBrokers {
		return
	}
	t.Run("rabbitmq", func(t *testing.T) {
		root := output(t, exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/hearken-go/hearken"))
		n := &Node{script: filepath.Join(root, "scripts", "brokers", "rabbitmq.sh"), dir: t.TempDir()}
		t.Cleanup(func() { n.run(t, "stop") })
		n.Server = &Server{URL: n.run(t, "start")}
		test(t, n)
	})
}

// Kill ends the node with SIGKILL.
func (n *Node) Kill(t testing.TB) {
	t.Helper()
	n.run(t, "kill")
}

// Restart starts a killed node again, with its data and at its URL.
func (n *Node) Restart(t testing.TB) {
	t.Helper()
	n.run(t, "start")
}

// Ctl runs rabbitmqctl, and returns what it prints.
func (n *Node) Ctl(t testing.TB, args ...string) string {
	t.Helper()
	return n.run(t, "ctl", args...)
}

// RaiseAlarm sets off the memory alarm, which blocks every connection that publishes,
// until it is cleared or the test ends.
func (n *Node) RaiseAlarm(t testing.TB) (clearAlarm func()) {
	t.Helper()
	raised := true
	clearAlarm = func() {
		if raised {
			raised = false
			n.Ctl(t, "set_vm_memory_high_watermark", "0.6")
		}
	}
	t.Cleanup(clearAlarm)
	n.Ctl(t, "set_vm_memory_high_watermark", "0")
	return clearAlarm
}

func (n *Node) run(t testing.TB, verb string, args ...string) string {
	t.Helper()
	cmd := exec.Command(n.script, append([]string{verb, n.dir}, args...)...)
	cmd.Env = append(cmd.Environ(), "AMQP_PORT=") // a fixed port is the shared node's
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
