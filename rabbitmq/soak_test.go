//go:build soak

package rabbitmq_test

import (
	"flag"
	"testing"
	"time"

	"github.com/hearken-go/hearken/driver/drivertest"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

var endure = flag.Duration("endure", 20*time.Minute, "how long TestSoak runs")

func TestSoak(t *testing.T) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		h := drivertest.Harness{Has: drivertest.Delays, Open: func(t *testing.T, _ drivertest.Setup) drivertest.Server {
			// With no proxy, which would remember every delivery.
			return &conformanceServer{t: t, server: server, queueArgs: amqptest.Quorum(), broker: &rabbitmq.Broker{URL: server.URL}}
		}}
		drivertest.Endure(t, h, *endure)
	})
}
