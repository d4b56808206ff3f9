package rabbitmq_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
)

// These faults strike a whole node, so they take turns on a private one.
func TestFaultsOfTheNode(t *testing.T) {
	t.Parallel()
	amqptest.OnNode(t, func(t *testing.T, node *amqptest.Node) {
		run := func(name string, test func(*testing.T, *amqptest.Node)) {
			t.Run(name, func(t *testing.T) { test(t, node) })
		}
		run("an ack time-out is reported and recovered from", ackTimeoutIsRecoveredFrom)
		run("a memory alarm holds up neither acks nor the stop", alarmBlocksOnlyPublishing)
		run("confirms that come after an alarm are credited to no other message", lateConfirmsAreNotCredited)
		run("a kill under load loses nothing", killUnderLoadLosesNothing)
	})
}

func ackTimeoutIsRecoveredFrom(t *testing.T, node *amqptest.Node) {
	// By default the broker looks for overdue acks once a minute.
	node.Ctl(t, "eval", "application:set_env(rabbit, channel_tick_interval, 100).")
	s := newScenario(t, node.Server, amqp.Table{"x-consumer-timeout": 1000})
	var overran atomic.Bool
	s.handle(func(ctx context.Context, _ hearken.Message[string]) error {
		if overran.CompareAndSwap(false, true) {
			<-ctx.Done()
			return ctx.Err()
		}
		return nil
	})
	stop := s.start()
	s.publish("slow")
	s.awaitReport("timed out")
	s.publish("next")
	s.awaitAcks(2)

	s.wantCount("consumers", node.Consumers(t, s.queue), 1)
	stop()
	s.wantCount("calls for the slow message", len(s.callsOf("slow")), 2)
	s.wantCount("calls for the next one", len(s.callsOf("next")), 1)
	s.wantBodies(s.queue)
	s.wantBodies(s.deadLetterQueue())
}

func alarmBlocksOnlyPublishing(t *testing.T, node *amqptest.Node) {
	const stopDeadline = 3 * time.Second
	sender, reader := newScenario(t, node.Server, nil), newScenario(t, node.Server, nil)
	replies := node.Queue(t, nil)
	sender.broker.PublishTimeout, sender.listener.Grace = time.Second, time.Second
	sender.handle(func(_ context.Context, m hearken.Message[string]) error {
		// More than the sockets on the way can hold, so that the write itself blocks.
		m.Send(hearken.Outgoing{Topic: replies, Body: []byte(strings.Repeat("x", 15<<20))})
		return nil
	})
	sender.publish("request")
	reader.publish("1", "2", "3")

	clearAlarm := node.RaiseAlarm(t)
	stopSender := sender.start()
	sender.wantWithin(5*time.Second, "the failure of the reply", func() { sender.awaitEvents(hearken.EventWriteFailed, 1) })
	sender.awaitReport("memory")

	reader.broker = sender.broker // in case a Broker's listeners ever share connections
	stopReader := reader.start()
	reader.awaitResults(hearken.Succeeded, 3)
	reader.wantWithin(stopDeadline, "the reader's stop", stopReader)
	sender.wantWithin(stopDeadline, "the sender's stop", stopSender)
	node.AwaitReady(t, sender.queue, 1)
	reader.wantCount("messages that the reader left", node.Ready(t, reader.queue), 0)
	clearAlarm()
}

func lateConfirmsAreNotCredited(t *testing.T, node *amqptest.Node) {
	s := newScenario(t, node.Server, nil)
	full := node.Queue(t, fullQueueArgs)
	node.Publish(t, full, "earlier")
	publisher := s.newPublisher()
	publish := func(queue string, deadline time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), deadline)
		defer cancel()
		return publisher.Publish(ctx, hearken.Outgoing{Topic: queue, Body: []byte("message")})
	}

	clearAlarm := node.RaiseAlarm(t)
	s.await("the alarm to block publishing", func() bool { return publish(s.queue, 200*time.Millisecond) != nil })
	for range 5 {
		s.wantWithin(2*time.Second, "a publish under the alarm", func() {
			if err := publish(s.queue, 200*time.Millisecond); err == nil {
				t.Error("a publish under the alarm returned nil")
			}
		})
	}
	clearAlarm()

	if err := publish(full, amqptest.Patience); err == nil || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a publish to a full queue returned %v, want the broker's rejection", err)
	}
	if err := publish(s.queue, amqptest.Patience); err != nil {
		t.Errorf("a publish after the alarm: %v", err)
	}
	s.wantWithin(3*time.Second, "Close", func() { _ = publisher.Close() })
}
