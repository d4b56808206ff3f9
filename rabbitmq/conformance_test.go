package rabbitmq_test

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver/drivertest"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

// The brokers' default limits on a body.
const (
	rabbitMQMessageLimit = 16 << 20
	qpidMessageLimit     = 100 << 20
)

func TestConformance(t *testing.T) {
	const has = drivertest.Delays | drivertest.Replies
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		t.Run("classic", func(t *testing.T) {
			drivertest.Run(t, conformanceHarness(server, nil, has, rabbitMQMessageLimit))
		})
		t.Run("quorum", func(t *testing.T) {
			drivertest.Run(t, conformanceHarness(server, amqptest.Quorum(), has, rabbitMQMessageLimit))
		})
	})
	amqptest.OnQpid(t, func(t *testing.T, server *amqptest.Server) {
		drivertest.Run(t, conformanceHarness(server, nil, has&^drivertest.Delays, qpidMessageLimit))
	})
}

func conformanceHarness(server *amqptest.Server, queueArgs amqp.Table, has drivertest.Capability, limit int) drivertest.Harness {
	return drivertest.Harness{
		Has:            has,
		MaxRecordBytes: limit,
		Open: func(t *testing.T, setup drivertest.Setup) drivertest.Server {
			proxy := server.Proxy(t)
			return &conformanceServer{
				t: t, server: server, channel: server.Channel(t), proxy: proxy, queueArgs: queueArgs,
				// A queue is broken by deleting it, so the driver must not put it back.
				broker: &rabbitmq.Broker{URL: proxy.URL, NoCreate: setup.Breakable},
			}
		},
	}
}

// A conformanceServer is one case's view of a broker.
type conformanceServer struct {
	t         *testing.T
	server    *amqptest.Server
	channel   *amqp.Channel // for polling
	proxy     *amqptest.Proxy
	broker    *rabbitmq.Broker
	queueArgs amqp.Table
}

func (s *conformanceServer) Broker() hearken.Broker { return s.broker }

func (s *conformanceServer) Topic() string {
	queue := s.server.Queue(s.t, s.queueArgs)
	if s.broker.NoCreate {
		s.server.Declare(s.t, s.DeadLetterTopic(queue), s.queueArgs)
	}
	return queue
}

func (*conformanceServer) DeadLetterTopic(queue string) string { return queue + "-dlt" }

func (s *conformanceServer) Records(queue string) []hearken.Record {
	var records []hearken.Record
	for _, message := range s.server.ReadAll(s.t, queue) {
		record := hearken.Record{Topic: queue, Body: message.Body, Time: message.Timestamp}
		for key, value := range message.Headers {
			text, ok := value.([]byte)
			if !ok {
				text = fmt.Append(nil, value)
			}
			record.Headers = append(record.Headers, hearken.Header{Key: key, Value: text})
		}
		records = append(records, record)
	}
	return records
}

// Unsettled takes the larger of two counts that can each fall short. The broker's misses
// a message on its way to the consumer, and the proxy's one that a delay queue has put back.
func (s *conformanceServer) Unsettled(_, queue string) int {
	traffic := s.proxy.Traffic(queue)
	state, err := s.channel.QueueDeclarePassive(queue, true, false, false, false, nil)
	if err != nil {
		s.t.Fatalf("inspect %s: %v", queue, err)
	}
	if s.server.Qpid { // which counts held messages too
		return state.Messages
	}
	return max(traffic.Held+state.Messages, traffic.Published-traffic.Settled)
}

func (*conformanceServer) Explain(deadLetter hearken.Record) drivertest.Explanation {
	return drivertest.Explanation{
		Error: string(deadLetter.Header("x-exception-message")),
		// The suite publishes through the default exchange, where the routing key is the queue.
		Topic: string(deadLetter.Header("x-original-routingKey")),
	}
}

func (s *conformanceServer) Break(queue string) (heal func()) {
	s.server.Delete(s.t, queue)
	return func() { s.server.Declare(s.t, queue, s.queueArgs) }
}
