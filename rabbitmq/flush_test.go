package rabbitmq_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
)

// Behind one that waits, each message is acknowledged by itself, faster than the queue takes that in.
func TestAStopKeepsTheAcksThatAQuorumQueueHasYetToTakeIn(t *testing.T) {
	onScenario(t, amqp.Table{"x-queue-type": "quorum", amqp.SingleActiveConsumerArg: true}, func(s *scenario) {
		const finished = 1000
		bodies := []string{"waits"}
		for i := range finished {
			bodies = append(bodies, strconv.Itoa(i))
		}
		s.publish(bodies...)

		ctx, stop := context.WithTimeout(s.Context(), amqptest.Patience)
		defer stop()
		var running atomic.Int32
		s.broker.Prefetch, s.listener.Order, s.listener.Workers = len(bodies), hearken.Unordered, len(bodies)
		s.handle(func(_ context.Context, m hearken.Message[string]) error {
			if running.Add(1) > finished {
				stop()
			}
			if <-ctx.Done(); m.Value == "waits" {
				return hearken.RetryAfter(time.Hour, errScenario)
			}
			return nil
		})
		if err := s.listener.Run(ctx, s.broker); err != nil {
			s.Fatal(err)
		}
		s.await("the unfinished message to return", func() bool { return s.server.Ready(s, s.queue) > 0 })
		s.wantCount("messages left", s.server.Ready(s, s.queue), 1)
	})
}

func TestAStopWhilePausedTakesNoMessage(t *testing.T) {
	onScenario(t, amqptest.Quorum(), func(s *scenario) {
		s.publish("waits")
		s.listener.Pause()
		stop := s.start()
		s.awaitGivenBack()
		s.server.AwaitReady(s, s.queue, 1)
		before := s.proxy.Traffic(s.queue).Delivered
		stop()
		s.wantCount("deliveries", s.proxy.Traffic(s.queue).Delivered, before)
	})
}
