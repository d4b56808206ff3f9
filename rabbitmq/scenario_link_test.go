package rabbitmq_test

import (
	"context"
	"testing"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

// Delivery tags start again from 1 on a new channel (I3).
func TestAcksFromALostChannelSettleNothing(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		bodies := []string{"1", "2", "3", "4", "5"}
		n := len(bodies)
		var inFlight history[hearken.Ack]
		s.listener.Order, s.listener.Workers = hearken.Unordered, 4*n
		s.listener.Handler = hearken.Async(hearken.String, func(_ context.Context, m hearken.Message[string], ack hearken.Ack) {
			if m.Value == "marker" {
				ack.Done(nil)
				return
			}
			inFlight.add(ack)
		})
		stop := s.start()
		s.publish(bodies...)
		s.await("the first deliveries", func() bool { return len(inFlight.all()) == n })
		s.proxy.Cut()
		s.await("the second deliveries", func() bool { return len(inFlight.all()) == 2*n })

		for _, stale := range inFlight.all()[:n] {
			stale.Done(nil)
		}
		s.publish("marker") // its ack comes after any for the stale ones
		s.awaitAcks(1)
		s.wantCount("new deliveries still unacknowledged", s.proxy.Traffic(s.queue).Held, n)

		for _, current := range inFlight.all()[n:] {
			current.Done(nil)
		}
		s.awaitAcks(n + 1)
		stop()
		s.wantCount("deliveries", s.proxy.Traffic(s.queue).Delivered, 2*n+1)
		s.wantBodies(s.queue)
	})
}

func TestLinkLostAgainDuringRecoveryLeavesOneConsumer(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		s.broker.Queues = []rabbitmq.Queue{{Name: s.queue}}
		s.start()
		cutAgain := make(chan struct{}, 1)
		s.proxy.CutAt(func(f amqptest.Frame) bool {
			if f.Method != amqptest.QueueDeclare || len(cutAgain) > 0 {
				return false
			}
			cutAgain <- struct{}{}
			return true
		})
		s.proxy.Cut()
		s.awaitEvents(hearken.EventBrokerDown, 1)
		s.awaitEvents(hearken.EventBrokerUp, 1)

		s.publish("1", "2", "3", "4", "5")
		s.awaitAcks(5)
		s.wantCount("cuts at a declaration", len(cutAgain), 1)
		s.wantCount("calls", len(s.calls.all()), 5)
		s.wantCount("consumers", s.server.Consumers(s, s.queue), 1)
	})
}

func TestQueueDeletedUnderItsConsumerIsReported(t *testing.T) {
	t.Parallel()
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		s := newScenario(t, server, nil)
		s.start()
		server.Delete(t, s.queue)
		s.awaitEvents(hearken.EventBrokerDown, 1)

		server.Declare(t, s.queue, nil)
		s.publish("after")
		s.awaitAcks(1)
		s.wantCount("consumers", server.Consumers(t, s.queue), 1)
	})
}

func TestOutageLastsUntilEveryTroubleHasPassed(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		other := s.server.Queue(s, nil)
		s.listener.Topics = append(s.listener.Topics, other)
		s.start()
		s.server.Delete(s, s.queue)
		s.awaitEvents(hearken.EventBrokerDown, 1)
		s.server.Delete(s, other)
		s.server.Declare(s, other, nil)
		s.server.Publish(s, other, "back")
		s.awaitCalls(1)
		s.wantCount("ends of the outage while a queue is missing", len(s.eventsOf(hearken.EventBrokerUp)), 0)

		s.server.Declare(s, s.queue, nil)
		s.awaitEvents(hearken.EventBrokerUp, 1)
	})
}
