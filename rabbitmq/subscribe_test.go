package rabbitmq_test

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

const hushedPassword = "s3cret"

func wantErrorNaming(t *testing.T, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one that names %q", texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error does not name %q: %v", text, err)
		}
	}
	if strings.Contains(err.Error(), hushedPassword) {
		t.Errorf("the error holds the password: %v", err)
	}
}

// refusal is the error of a listener that should not start.
func (s *scenario) refusal() error {
	ctx, cancel := context.WithTimeout(s.Context(), amqptest.Patience)
	defer cancel()
	return s.listener.Run(ctx, s.broker)
}

func TestBadSettingsAreNamedTogether(t *testing.T) {
	broker := &rabbitmq.Broker{
		URL:  "amqp://user:" + hushedPassword + "%zz@host",
		URLs: []string{"amqp://user:1/" + hushedPassword + "@host", "host:5672"},
		Config: amqp.Config{Recovery: &amqp.Recovery{}, Dial: func(string, string) (net.Conn, error) {
			t.Error("dialled with bad settings")
			return nil, net.ErrClosed
		}},
		Prefetch:    -1,
		RejectToDLX: true,
		Queues:      []rabbitmq.Queue{{Name: "q", Type: "stream"}, {Name: "q", Args: amqp.Table{"x-max-length": uint64(1)}}},
		Bindings:    []rabbitmq.Binding{{Exchange: "e", Queue: "q", Key: strings.Repeat("k", 256)}},
	}
	_, err := broker.Subscribe(t.Context(), driver.Subscription{Topics: []string{"q"}, Serial: true, Workers: 4, ExactlyOnce: true})
	wantErrorNaming(t, err, "Broker.URL:", "URLs[0]", "URLs[1]", "Recovery", "Prefetch", "RejectToDLX", "stream", "twice",
		"x-max-length", "Bindings[0]", "ByKey or Unordered", "ExactlyOnce")
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Error("ExactlyOnce is not ErrUnsupported")
	}
}

func TestFailuresToConnectSayWhatToCheck(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		for advice, spoil := range map[string]func(*url.URL){
			"password":     func(u *url.URL) { u.User = url.UserPassword("guest", hushedPassword) },
			"virtual host": func(u *url.URL) { u.Path = "/" + amqptest.Name("missing") },
			"TLS":          func(u *url.URL) { u.Scheme = "amqps" },
		} {
			t.Run(advice, func(t *testing.T) {
				t.Parallel()
				address, err := url.Parse(server.URL)
				if err != nil {
					t.Fatal(err)
				}
				spoil(address)
				_, err = hearken.NewPublisher(t.Context(), &rabbitmq.Broker{URL: address.String()})
				wantErrorNaming(t, err, address.Host, advice)
			})
		}
	})
}

func TestSilentNodeGivesWayToTheNext(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		s.proxy.Stall()
		s.broker.URLs = []string{s.server.URL}
		ctx, cancel := context.WithTimeout(s.Context(), 3*time.Second)
		defer cancel()
		publisher, err := hearken.NewPublisher(ctx, s.broker)
		if err != nil {
			s.Fatal(err)
		}
		publisher.Close()
	})
}

func TestDeclarationsAreAppliedAndRestored(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		s := newScenario(t, server, nil)
		exchange := server.Exchange(t, "topic")
		server.Do(t, "delete the exchange", func(ch *amqp.Channel) error { return ch.ExchangeDelete(exchange, false, false) })
		server.Delete(t, s.queue)
		s.broker.Exchanges = []rabbitmq.Exchange{{Name: exchange, Kind: "topic"}}
		s.broker.Queues = []rabbitmq.Queue{{Name: s.queue, Type: rabbitmq.Classic}}
		s.broker.Bindings = []rabbitmq.Binding{{Exchange: exchange, Queue: s.queue, Key: "order.*"}}
		s.start()
		server.Send(t, exchange, "order.new", amqp.Publishing{Body: []byte("1")})
		s.awaitAcks(1)

		server.Delete(t, s.queue)
		s.awaitEvents(hearken.EventBrokerUp, 1)
		server.Send(t, exchange, "order.new", amqp.Publishing{Body: []byte("2")})
		s.awaitAcks(2)
	})
}

func TestMismatchNamesTheArgument(t *testing.T) {
	onScenario(t, amqp.Table{"x-max-length": 5}, func(s *scenario) {
		s.broker.Queues = []rabbitmq.Queue{{Name: s.queue, Args: amqp.Table{"x-max-length": 6}}}
		wantErrorNaming(s.T, s.refusal(), s.queue, "x-max-length")
	})
}

func TestQuorumQueueThatOthersMadeIsNoMismatch(t *testing.T) {
	onScenario(t, amqptest.Quorum(), func(s *scenario) {
		s.broker.Queues = []rabbitmq.Queue{{Name: s.queue, Type: rabbitmq.Quorum}}
		s.start()
		s.publish("1")
		s.awaitAcks(1)
	})
}

func TestAllThatIsMissingIsNamedAtOnce(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		s := newScenario(t, server, nil)
		server.Delete(t, s.queue)
		exchange := amqptest.Name("exchange")
		s.broker.NoCreate, s.broker.Exchanges = true, []rabbitmq.Exchange{{Name: exchange}}
		wantErrorNaming(t, s.refusal(), `"`+s.queue+`"`, s.deadLetterQueue(), exchange, "NoCreate")
		if server.Exists(t, s.deadLetterQueue()) {
			t.Error("a queue was created")
		}
	})
}

func TestExtensionsAreUnsupportedOnQpid(t *testing.T) {
	amqptest.OnQpid(t, func(t *testing.T, server *amqptest.Server) {
		s := newScenario(t, server, nil)
		name := server.QueueName(t)
		for _, q := range []rabbitmq.Queue{{Name: name, Type: rabbitmq.Quorum}, {Name: name, Args: amqp.Table{"x-max-length": 5}}} {
			s.broker.Queues = []rabbitmq.Queue{q}
			if err := s.refusal(); !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("%+v: got %v, want ErrUnsupported", q, err)
			}
		}
	})
}

func TestExclusiveConsumerWaitsForItsTurn(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		s := newScenario(t, server, nil)
		s.broker.Consumer = rabbitmq.Consumer{Exclusive: true, Priority: 3}
		other := server.Channel(t)
		if _, err := other.Consume(s.queue, "other", false, true, false, false, nil); err != nil {
			t.Fatal(err)
		}
		s.start()
		s.awaitEvents(hearken.EventBrokerDown, 1)
		other.Close()
		s.publish("1")
		s.awaitAcks(1)
	})
}

func TestRejectToDLXRejectsOnlyTheFailure(t *testing.T) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		parking := server.Queue(t, nil)
		args := amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": parking}
		s := newScenario(t, server, args)
		s.broker.RejectToDLX, s.broker.Queues = true, []rabbitmq.Queue{{Name: s.queue, Args: args}}
		s.handle(func(_ context.Context, m hearken.Message[string]) error {
			if m.Value == "poison" {
				return errScenario
			}
			return nil
		})
		s.publish("1", "poison", "2")
		s.start()
		s.awaitAcks(3)
		server.AwaitReady(t, parking, 1)
		s.wantBodies(parking, "poison")
	})
}
