package rabbitmq_test

import (
	"context"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
)

// wantHeldUntil fails a message whose dead letter cannot be written before the repair (I6).
func (s *scenario) wantHeldUntil(repair func()) {
	s.Helper()
	s.alwaysFail()
	stop := s.start()
	s.publish("poison")
	s.awaitEvents(hearken.EventWriteFailed, 1)
	s.wantCount("acks while the fault lasts", s.proxy.Traffic(s.queue).Settled, 0)

	repair()
	s.awaitAcks(1)
	stop()
	if got := s.server.Bodies(s, s.deadLetterQueue()); !slices.Contains(got, "poison") {
		s.Errorf("the dead letters are %q, want the message among them", got)
	}
	s.wantBodies(s.queue)
}

func TestUnboundDeadLetterExchangeHoldsTheMessage(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		exchange := s.server.Exchange(s, amqp.ExchangeFanout)
		s.server.Declare(s, s.deadLetterQueue(), nil)
		s.broker.DeadLetterExchange, s.broker.NoCreate = exchange, true
		s.wantHeldUntil(func() { s.server.Bind(s, s.deadLetterQueue(), exchange, "") })
	})
}

// fullQueueArgs makes a queue that rejects every message after its first.
var fullQueueArgs = amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}

func TestFullDeadLetterQueueHoldsTheMessage(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		s.server.Declare(s, s.deadLetterQueue(), fullQueueArgs)
		s.server.Publish(s, s.deadLetterQueue(), "earlier")
		s.wantHeldUntil(func() {
			s.server.Do(s, "make room", func(ch *amqp.Channel) error {
				_, err := ch.QueuePurge(s.deadLetterQueue(), false)
				return err
			})
		})
	})
}

func TestLinkLostBeforeTheConfirmHoldsTheMessage(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		s.proxy.CutAt(func(f amqptest.Frame) bool { return f.Method == amqptest.BasicAck && !f.FromClient })
		s.wantHeldUntil(s.proxy.Restore)
	})
}

func TestDeathCountsDoNotChangeTheAttempts(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		s.listener.Policy.Later = slices.Repeat([]time.Duration{100 * time.Millisecond}, 3)
		s.alwaysFail()
		stop := s.start()
		deaths := []any{amqp.Table{"queue": s.queue, "reason": "rejected", "count": int64(50)}}
		s.server.Send(s, "", s.queue,
			amqp.Publishing{Body: []byte("fresh")},
			amqp.Publishing{Body: []byte("veteran"), Headers: amqp.Table{"x-death": deaths}},
		)
		s.awaitResults(hearken.DeadLettered, 2)
		stop()

		s.wantCount("calls for a new message", len(s.callsOf("fresh")), 4)
		s.wantCount("calls for one that has died before", len(s.callsOf("veteran")), 4)
		s.wantCount("dead letters", s.server.Ready(s, s.deadLetterQueue()), 2)
		s.wantBodies(s.queue)
	})
}

func TestShortDelayOvertakesALongOne(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		const short, long, slack = time.Second, 10 * time.Second, 3 * time.Second
		s.listener.Policy.Later = []time.Duration{short, long}
		failures := map[string]int{"slow": 2, "quick": 1}
		s.handle(func(_ context.Context, m hearken.Message[string]) error {
			if m.Attempt <= failures[m.Value] {
				return errScenario
			}
			return nil
		})
		s.start()
		s.publish("slow")
		s.awaitResults(hearken.Delayed, 2)
		s.publish("quick")
		s.awaitResults(hearken.Succeeded, 2)

		for body, delay := range map[string]time.Duration{"slow": long, "quick": short} {
			calls := s.callsOf(body)
			if waited := calls[len(calls)-1].at.Sub(calls[len(calls)-2].at); waited < delay || waited > delay+slack {
				s.Errorf("%s waited %v, want %v", body, waited, delay)
			}
		}
	})
}

func TestDeliveryLimitDoesNotCutAttemptsShort(t *testing.T) {
	const attempts = 30 // a quorum queue's default limit is 20
	policies := map[string]hearken.Policy{
		"in place": {Attempts: attempts, Backoff: hearken.Fixed(time.Millisecond)},
		"delayed":  {Attempts: 1, Later: slices.Repeat([]time.Duration{10 * time.Millisecond}, attempts-1)},
	}
	for name, policy := range policies {
		t.Run(name, func(t *testing.T) {
			onScenario(t, amqptest.Quorum(), func(s *scenario) {
				s.listener.Policy = policy
				s.alwaysFail()
				stop := s.start()
				s.publish("poison")
				s.awaitResults(hearken.DeadLettered, 1)
				stop()

				s.wantCount("calls", len(s.calls.all()), attempts)
				s.wantBodies(s.deadLetterQueue(), "poison")
				s.wantBodies(s.queue)
			})
		})
	}
}

// restartDuringBackoffs stops and restarts the listener in each back-off of a failing
// message, and reports whether it came to one of the queues within that many runs.
func (s *scenario) restartDuringBackoffs(runs int, queues ...string) (arrived bool) {
	s.Helper()
	s.listener.Policy = hearken.Policy{Attempts: 100, Backoff: hearken.Fixed(time.Hour)}
	s.alwaysFail()
	s.publish("poison")
	for run := 1; run <= runs && !arrived; run++ {
		stop := s.start()
		s.await("the message to be delivered or dead-lettered", func() bool {
			arrived = slices.ContainsFunc(queues, func(queue string) bool { return s.server.Ready(s, queue) > 0 })
			return arrived || len(s.calls.all()) >= run
		})
		stop()
	}
	return arrived
}

func TestRestartsUpToTheDeliveryLimitEndInADeadLetter(t *testing.T) {
	const limit = 4
	parking := amqptest.Name("parking")
	args := amqp.Table{
		"x-queue-type": "quorum", "x-delivery-limit": limit,
		"x-dead-letter-exchange": "", "x-dead-letter-routing-key": parking,
	}
	onLoneScenario(t, args, func(s *scenario) {
		s.broker.DeliveryLimit = 20 // the listener is mistaken, as when a policy sets the limit
		s.server.Declare(s, parking, nil)
		s.Cleanup(func() { s.server.Delete(s, parking) })
		if !s.restartDuringBackoffs(limit+2, parking, s.deadLetterQueue()) {
			s.Errorf("the message is no dead letter after %d calls", len(s.calls.all()))
		}
	})
}

func TestRestartsPastTheDefaultDeliveryLimitDropNothing(t *testing.T) {
	onLoneScenario(t, amqptest.Quorum(), func(s *scenario) {
		const defaultLimit = 20
		if !s.restartDuringBackoffs(defaultLimit+3, s.deadLetterQueue()) {
			s.server.AwaitReady(s, s.queue, 1)
		}
	})
}
