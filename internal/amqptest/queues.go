package amqptest

import (
	"errors"
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Quorum returns the arguments of a quorum queue.
func Quorum() amqp.Table { return amqp.Table{"x-queue-type": "quorum"} }

// Queue declares a durable queue with a unique name. It and its dead-letter queue are
// deleted when the test ends.
func (s *Server) Queue(t testing.TB, args amqp.Table) string {
	t.Helper()
	queue := s.QueueName(t)
	s.Declare(t, queue, args)
	return queue
}

// QueueName is [Server.Queue] for a queue that the code under test declares.
func (s *Server) QueueName(t testing.TB) string {
	queue := Name("queue")
	t.Cleanup(func() { s.Delete(t, queue, queue+"-dlt") })
	return queue
}

// Declare declares a durable queue.
func (s *Server) Declare(t testing.TB, queue string, args amqp.Table) {
	t.Helper()
	s.ensure(t, "declare "+queue, func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(queue, true, false, false, false, args)
		return err
	})
}

// Delete deletes those of the queues that exist.
func (s *Server) Delete(t testing.TB, queues ...string) {
	t.Helper()
	for _, queue := range queues {
		s.ensure(t, "delete "+queue, func(ch *amqp.Channel) error {
			_, err := ch.QueueDelete(queue, false, false, false)
			return unlessMissing(err)
		})
	}
}

// Exchange declares a durable exchange with a unique name, until the test ends.
func (s *Server) Exchange(t testing.TB, kind string) string {
	t.Helper()
	exchange := Name("exchange")
	s.Do(t, "declare "+exchange, func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(exchange, kind, true, false, false, false, nil)
	})
	t.Cleanup(func() {
		s.Do(t, "delete "+exchange, func(ch *amqp.Channel) error {
			return unlessMissing(ch.ExchangeDelete(exchange, false, false))
		})
	})
	return exchange
}

// Bind binds a queue to an exchange.
func (s *Server) Bind(t testing.TB, queue, exchange, key string) {
	t.Helper()
	s.Do(t, "bind "+queue, func(ch *amqp.Channel) error { return ch.QueueBind(queue, key, exchange, false, nil) })
}

// Publish sends a persistent message for each body to a queue, and waits for the confirms.
func (s *Server) Publish(t testing.TB, queue string, bodies ...string) {
	t.Helper()
	messages := make([]amqp.Publishing, len(bodies))
	for i, body := range bodies {
		messages[i] = amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}
	}
	s.Send(t, "", queue, messages...)
}

// Send publishes the messages as they are, and waits for the confirms.
func (s *Server) Send(t testing.TB, exchange, key string, messages ...amqp.Publishing) {
	t.Helper()
	s.Do(t, "publish to "+key, func(ch *amqp.Channel) error {
		if err := ch.Confirm(false); err != nil {
			return err
		}
		confirms := make([]*amqp.DeferredConfirmation, len(messages))
		for i, message := range messages {
			var err error
			if confirms[i], err = ch.PublishWithDeferredConfirm(exchange, key, false, false, message); err != nil {
				return err
			}
		}
		for i, confirm := range confirms {
			if !confirm.Wait() {
				return fmt.Errorf("message %d was not confirmed", i)
			}
		}
		return nil
	})
}

// ReadAll returns the ready messages of a queue, and puts them back. A queue that
// does not exist has none.
func (s *Server) ReadAll(t testing.TB, queue string) (messages []amqp.Delivery) {
	t.Helper()
	// A quorum queue writes to disk for each, so each has its own patience.
	err := s.trySteps(func(ch *amqp.Channel, progressed func()) error {
		for ; ; progressed() {
			message, ok, err := ch.Get(queue, false)
			if err != nil || !ok {
				return unlessMissing(err)
			}
			messages = append(messages, message)
		}
	})
	if err != nil {
		t.Fatalf("read %s: %v", queue, err)
	}
	// The broker requeues after it has closed the channel, and the next read must not miss them.
	if len(messages) > 0 {
		Eventually(t, "the requeue to "+queue, func() bool { return s.Ready(t, queue) >= len(messages) })
	}
	return messages
}

// Bodies is [Server.ReadAll] for the bodies alone.
func (s *Server) Bodies(t testing.TB, queue string) (bodies []string) {
	t.Helper()
	for _, message := range s.ReadAll(t, queue) {
		bodies = append(bodies, string(message.Body))
	}
	return bodies
}

// Ready counts the messages of a queue that no consumer holds. Qpid counts those too.
func (s *Server) Ready(t testing.TB, queue string) int {
	t.Helper()
	return s.inspect(t, queue).Messages
}

// AwaitReady waits until a queue has exactly n ready messages.
func (s *Server) AwaitReady(t testing.TB, queue string, n int) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%d messages in %s", n, queue), func() bool { return s.Ready(t, queue) == n })
}

// Consumers counts the consumers of a queue.
func (s *Server) Consumers(t testing.TB, queue string) int {
	t.Helper()
	return s.inspect(t, queue).Consumers
}

// Exists reports whether the broker has the queue.
func (s *Server) Exists(t testing.TB, queue string) bool {
	t.Helper()
	return s.inspect(t, queue).Name != ""
}

func (s *Server) inspect(t testing.TB, queue string) (state amqp.Queue) {
	t.Helper()
	s.ensure(t, "inspect "+queue, func(ch *amqp.Channel) (err error) {
		state, err = ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		return unlessMissing(err)
	})
	return state
}

func unlessMissing(err error) error {
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.NotFound {
		return nil
	}
	return err
}
