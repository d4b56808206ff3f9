package rabbitmq_test

import (
	"context"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

func TestUndeclaredSingleActiveQueueKeepsItsOrder(t *testing.T) {
	for name, unknown := range map[string]bool{"learnt": false, "unknown": true} {
		for _, kind := range []string{"classic", "quorum"} {
			t.Run(name+" "+kind, func(t *testing.T) {
				args := amqp.Table{"x-queue-type": kind, "x-single-active-consumer": true, "x-max-length": 1000, "x-dead-letter-exchange": ""}
				onScenario(t, args, func(s *scenario) {
					bodies := numbered("", 150)
					s.server.Declare(s, s.deadLetterQueue(), nil)
					s.broker.NoCreate = unknown
					s.handle(func(context.Context, hearken.Message[string]) error {
						time.Sleep(2 * time.Millisecond) // the work
						return nil
					})
					standby := newScenario(s.T, s.server, nil)
					standby.broker, standby.listener.Topics, standby.listener.Handler = s.broker, s.listener.Topics, s.listener.Handler
					s.start()
					standby.start()
					s.publish(bodies...)
					s.awaitAcks(len(bodies))
					s.wantCalls(bodies)
				})
			})
		}
	}
}

func TestPrefetchGrowsOnAnUnknownQueueWithOtherConsumers(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		s.server.Declare(s, s.deadLetterQueue(), nil)
		s.broker.NoCreate = true
		other := s.server.Channel(s)
		if err := other.Qos(1, 0, false); err != nil {
			s.Fatal(err)
		}
		if _, err := other.Consume(s.queue, "", false, false, false, false, nil); err != nil {
			s.Fatal(err)
		}
		mostHeld := 0
		s.handle(func(context.Context, hearken.Message[string]) error {
			mostHeld = max(mostHeld, s.proxy.Traffic(s.queue).Held)
			return nil
		})
		s.publish(numbered("", 2001)...)
		stop := s.start()
		s.awaitAcks(2000)
		if stop(); mostHeld < 10 {
			s.Errorf("held at most %d messages, want a window that has grown", mostHeld)
		}
	})
}

// giveBackFirst raises the delivery count of a quorum queue's first message.
func (s *scenario) giveBackFirst(times int) {
	s.Helper()
	for range times {
		ch := s.server.Channel(s)
		amqptest.Eventually(s, "a message", func() bool {
			_, ok, err := ch.Get(s.queue, false)
			return ok && err == nil
		})
		ready := s.server.Ready(s, s.queue)
		ch.Close()
		s.server.AwaitReady(s, s.queue, ready+1)
	}
}

func TestQueueCreatedWithNoLimitMovesNothing(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		s.server.Delete(s, s.queue)
		s.broker.Queues = []rabbitmq.Queue{{Name: s.queue, Type: rabbitmq.Quorum}}
		s.listener.Policy.Crashes = hearken.Never
		s.start()()
		s.publish("a", "b")
		s.giveBackFirst(16)
		s.start()
		s.awaitCalls(2)
		s.wantCalls([]string{"a", "b"})
	})
}

func TestLowLimitOfAnUndeclaredQueueDropsNothing(t *testing.T) {
	const limit = 4
	onLoneScenario(t, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": limit}, func(s *scenario) {
		s.restartDuringBackoffs(limit + 2)
		s.server.AwaitReady(s, s.queue, 1)
	})
}
