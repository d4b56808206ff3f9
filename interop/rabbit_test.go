//go:build brokers

package interop

import (
	"testing"

	"github.com/hearken-go/hearken/rabbitmq"
)

func (f *fixture) rabbitBroker() *rabbitmq.Broker { return &rabbitmq.Broker{URL: f.rabbit.URL} }

// declareQueue declares a queue until the test ends.
func (f *fixture) declareQueue(t *testing.T, queue string) {
	t.Helper()
	f.rabbit.Declare(t, queue, nil)
	t.Cleanup(func() { f.rabbit.Delete(t, queue) })
}

// startRabbitListener runs one of the service's @RabbitListeners on a new queue, until the test ends.
func (f *fixture) startRabbitListener(t *testing.T, id string) (queue string) {
	t.Helper()
	queue = f.name(id)
	f.declareQueue(t, queue)
	f.spring.do(t, "rabbit-start", id)
	t.Cleanup(func() { f.spring.do(t, "rabbit-stop", id) })
	return queue
}
