package rabbitmq_test

import (
	"context"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
)

// publisherProxy gives the listener's publishing connection, its second, a proxy of its own.
func (s *scenario) publisherProxy() *amqptest.Proxy {
	proxy := s.server.Proxy(s)
	uri, err := url.Parse(proxy.URL)
	if err != nil {
		s.Fatal(err)
	}
	var dials atomic.Int32
	s.broker.Config.Dial = func(network, address string) (net.Conn, error) {
		if dials.Add(1) > 1 {
			address = uri.Host
		}
		return new(net.Dialer).DialContext(s.Context(), network, address)
	}
	s.broker.PublishTimeout = time.Hour
	return proxy
}

func TestBlockedMoveHoldsUpNoAck(t *testing.T) {
	onScenario(t, amqptest.Quorum(), func(s *scenario) {
		s.broker.Prefetch, s.broker.DeliveryLimit = 10, 2
		publisher := s.publisherProxy()
		s.publish("worn")
		taker := s.server.Channel(s)
		if _, ok, err := taker.Get(s.queue, false); !ok {
			s.Fatal("no message: ", err)
		}
		s.handle(func(_ context.Context, m hearken.Message[string]) error {
			if m.Value == "fresh" {
				publisher.Stall()
				taker.Close()
				s.await("the worn message", func() bool { return s.proxy.Traffic(s.queue).Delivered == 2 })
			}
			return nil
		})
		s.start()
		s.publish("fresh")
		s.awaitAcks(1)

		publisher.Restore()
		s.awaitAcks(3)
		s.wantCalls([]string{"fresh", "worn"})
	})
}

func TestBlockedTallyIsReportedAndAwaited(t *testing.T) {
	onLoneScenario(t, amqptest.Quorum(), func(s *scenario) {
		publisher := s.publisherProxy()
		s.publish("suspect")
		s.giveBackFirst(4)
		taker := s.server.Channel(s)
		if _, ok, err := taker.Get(s.queue, false); !ok {
			s.Fatal("no message: ", err)
		}
		s.start()
		publisher.Stall()
		taker.Close()
		s.awaitReport("note a suspect") // the commit has ended, so later ones can acknowledge
		s.wantCount("calls before the note is stored", len(s.calls.all()), 0)

		publisher.Restore()
		s.awaitAcks(1)
	})
}
