package amqptest

import (
	"testing"

	"github.com/hearken-go/hearken/internal/scripttest"
)

// A Node is a RabbitMQ that belongs to one test, which may therefore kill or reconfigure it.
type Node struct {
	*Server
	process *scripttest.Broker
}

// OnNode starts a node and runs the test as the subtest "rabbitmq", under the build tag alone.
func OnNode(t *testing.T, test func(*testing.T, *Node)) {
	t.Helper()
	if !realBrokers {
		return
	}
	t.Run("rabbitmq", func(t *testing.T) {
		process := scripttest.Start(t, "rabbitmq", "AMQP_PORT=") // a fixed port is the shared node's
		test(t, &Node{&Server{URL: process.Address}, process})
	})
}

// Kill ends the node with SIGKILL.
func (n *Node) Kill(t testing.TB) {
	t.Helper()
	n.process.Run(t, "kill")
}

// Restart starts a killed node again, with its data and at its URL.
func (n *Node) Restart(t testing.TB) {
	t.Helper()
	n.process.Run(t, "start")
}

// Ctl runs rabbitmqctl, and returns what it prints.
func (n *Node) Ctl(t testing.TB, args ...string) string {
	t.Helper()
	return n.process.Run(t, "ctl", args...)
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
