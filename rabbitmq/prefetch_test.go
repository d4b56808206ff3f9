package rabbitmq_test

import (
	"context"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

func onEveryKindOfQueue(t *testing.T, test func(*scenario)) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		t.Run("classic", func(t *testing.T) { test(newScenario(t, server, nil)) })
		if !server.Qpid {
			t.Run("quorum", func(t *testing.T) { test(newScenario(t, server, amqptest.Quorum())) })
		}
	})
}

func numbered(prefix string, n int) []string {
	bodies := make([]string, n)
	for i := range bodies {
		bodies[i] = prefix + strconv.Itoa(i)
	}
	return bodies
}

func (s *scenario) awaitCalls(n int) {
	s.Helper()
	s.await(strconv.Itoa(n)+" calls", func() bool { return len(s.calls.all()) >= n })
}

func TestSlowWorkersHoldOneMessageEach(t *testing.T) {
	onEveryKindOfQueue(t, func(s *scenario) {
		const workers, jobs = 4, 12
		s.listener.Order, s.listener.Workers = hearken.Unordered, workers
		s.handle(func(context.Context, hearken.Message[string]) error {
			time.Sleep(200 * time.Millisecond) // the work
			if held := s.proxy.Traffic(s.queue).Held; held > workers {
				s.Errorf("%d workers hold %d messages", workers, held)
			}
			return nil
		})
		s.publish(numbered("", jobs)...)
		s.start()
		s.awaitAcks(jobs)
	})
}

func TestPrefetchGrowsForAFastHandlerAndKeepsOrder(t *testing.T) {
	onEveryKindOfQueue(t, func(s *scenario) {
		bodies, mostHeld := numbered("", 5000), 0
		s.handle(func(context.Context, hearken.Message[string]) error {
			mostHeld = max(mostHeld, s.proxy.Traffic(s.queue).Held)
			return nil
		})
		s.publish(bodies...)
		stop := s.start()
		s.awaitAcks(len(bodies))
		s.wantCount("consumers", s.server.Consumers(s, s.queue), 1)
		stop()

		s.wantCalls(bodies)
		s.wantCount("deliveries", s.proxy.Traffic(s.queue).Delivered, len(bodies))
		if mostHeld < 10 {
			s.Errorf("held at most %d messages, want a window that has grown", mostHeld)
		}
	})
}

// A distantConn hears from the broker late, once it is told to.
type distantConn struct {
	net.Conn
	distant *atomic.Bool
}

func (c distantConn) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if c.distant.Load() {
		time.Sleep(120 * time.Millisecond) // the distance
	}
	return n, err
}

func TestPrefetchGrowsWhenTheBrokerIsFarAway(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		var distant, grown atomic.Bool
		s.broker.Config.Dial = func(network, address string) (net.Conn, error) {
			conn, err := amqp.DefaultDial(amqptest.Patience)(network, address)
			return distantConn{conn, &distant}, err
		}
		s.handle(func(context.Context, hearken.Message[string]) error {
			grown.CompareAndSwap(false, s.proxy.Traffic(s.queue).Held >= 3)
			return nil
		})
		s.start()
		distant.Store(true)
		defer distant.Store(false)
		s.publish(numbered("", 500)...)
		s.await("more than one message in each round trip", grown.Load)
	})
}

func TestStuckKeyDoesNotFillThePrefetch(t *testing.T) {
	onEveryKindOfQueue(t, func(s *scenario) {
		s.listener.Order, s.listener.Workers = hearken.ByKey, 2
		s.listener.Key = func(r hearken.Record) []byte { return r.Body[:1] }
		s.listener.Policy = hearken.Policy{Attempts: hearken.Forever, Backoff: hearken.Fixed(time.Hour)}
		s.handle(func(_ context.Context, m hearken.Message[string]) error {
			if strings.HasPrefix(m.Value, "stuck") {
				return errScenario
			}
			return nil
		})
		s.publish(append(numbered("stuck", 500), numbered("free", 20)...)...)
		s.start()
		s.awaitAcks(20)
		s.wantCount("calls", len(s.calls.all()), 21)
	})
}

func TestBatchFillsWhateverThePrefetch(t *testing.T) {
	for _, prefetch := range []int{0, 10} {
		onEveryKindOfQueue(t, func(s *scenario) {
			const size = 300
			s.broker.Prefetch = prefetch
			s.listener.Handler = hearken.Batch(hearken.String, hearken.BatchLimits{Size: size, Wait: time.Hour},
				func(_ context.Context, batch []hearken.Message[string]) error {
					s.wantCount("messages in a batch", len(batch), size)
					return nil
				})
			s.publish(numbered("", 3*size)...)
			s.start()
			s.awaitAcks(3 * size)
		})
	}
}

func TestAutoDeleteQueueSurvivesAChangeOfPrefetch(t *testing.T) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		s := newScenario(t, server, nil)
		server.Delete(t, s.queue)
		s.broker.Queues = []rabbitmq.Queue{{Name: s.queue, AutoDelete: true}}
		s.start()
		s.publish(numbered("", 2000)...)
		s.awaitAcks(2000)
		s.wantCount("outages", len(s.eventsOf(hearken.EventBrokerDown)), 0)
	})
}

func TestOneBusyKeyHoldsLittle(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		s.listener.Order, s.listener.Workers = hearken.ByKey, 4
		s.handle(func(context.Context, hearken.Message[string]) error {
			time.Sleep(50 * time.Millisecond) // the work
			return nil
		})
		s.publish(numbered("", 2000)...)
		s.start()
		s.awaitAcks(30)
		if held := s.proxy.Traffic(s.queue).Held; held > 400 {
			s.Errorf("holds %d messages of one key", held)
		}
	})
}
