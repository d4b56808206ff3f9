package rabbitmq_test

import (
	"net"
	"regexp"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

var majorVersion = regexp.MustCompile(`(\x07versionS\x00\x00\x00.)4`)

// An olderConn has RabbitMQ 4 introduce itself as RabbitMQ 3.
type olderConn struct{ net.Conn }

func (c olderConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	copy(into, majorVersion.ReplaceAll(into[:n], []byte("${1}3")))
	return n, err
}

// RabbitMQ 3 takes a negative limit at its word, and drops every message that comes back.
func TestRabbitMQ3IsGivenNoNegativeDeliveryLimit(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		s.broker.Config.Dial = func(network, address string) (net.Conn, error) {
			conn, err := amqp.DefaultDial(amqptest.Patience)(network, address)
			return olderConn{conn}, err
		}
		s.broker.Queues = []rabbitmq.Queue{
			{Name: s.server.QueueName(s), Type: rabbitmq.Quorum},
			{Name: s.server.QueueName(s), Type: rabbitmq.Quorum, Args: amqp.Table{"x-delivery-limit": -1}},
		}
		s.newPublisher()
		for _, q := range s.broker.Queues {
			s.server.Declare(s, q.Name, amqptest.Quorum()) // which is refused if the queue has a limit
		}
	})
}
