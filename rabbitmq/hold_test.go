package rabbitmq_test

import (
	"context"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
)

func (s *scenario) wantCalls(bodies []string) {
	s.Helper()
	if !slices.EqualFunc(s.calls.all(), bodies, func(c scenarioCall, body string) bool { return c.body == body }) {
		s.Error("the messages were not handled once each and in order")
	}
}

func (s *scenario) awaitGivenBack() {
	s.Helper()
	s.await("the messages to be given back", func() bool {
		traffic := s.proxy.Traffic(s.queue)
		return traffic.Delivered > traffic.Settled && traffic.Held == 0
	})
}

func TestPauseGivesBackInOrder(t *testing.T) {
	test := func(s *scenario) {
		bodies := numbered("", 300)
		s.broker.Prefetch = 100
		s.handle(func(_ context.Context, m hearken.Message[string]) error {
			if m.Value == "50" {
				s.listener.Pause()
			}
			return nil
		})
		s.publish(bodies...)
		s.start()
		s.awaitAcks(51)
		s.awaitGivenBack()
		s.listener.Resume()
		s.awaitAcks(len(bodies))
		s.wantCalls(bodies)
		s.wantCount("outages", len(s.eventsOf(hearken.EventBrokerDown)), 0)
	}
	onEveryKindOfQueue(t, test)
	t.Run("no limit", func(t *testing.T) {
		onScenario(t, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": -1}, test)
	})
}

func TestListenerPausedFromTheStartHoldsNothing(t *testing.T) {
	onEveryKindOfQueue(t, func(s *scenario) {
		bodies := numbered("", 20)
		s.broker.Prefetch = 10
		s.publish(bodies...)
		s.listener.Pause()
		s.start()
		s.awaitGivenBack()
		s.listener.Resume()
		s.awaitAcks(len(bodies))
		s.wantCalls(bodies)
	})
}

func TestAutoDeleteQueueSurvivesAPause(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		s := newScenario(t, server, nil)
		server.Delete(t, s.queue)
		server.Do(t, "declare", func(ch *amqp.Channel) error {
			_, err := ch.QueueDeclare(s.queue, true, true, false, false, nil)
			return err
		})
		s.publish("1")
		s.listener.Pause()
		s.start()
		s.await("a delivery", func() bool { return s.proxy.Traffic(s.queue).Delivered > 0 })
		s.publish("2")
		s.listener.Resume()
		s.awaitAcks(2)
		s.wantCalls([]string{"1", "2"})
	})
}
