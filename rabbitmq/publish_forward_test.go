package rabbitmq

import (
	"errors"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/amqptest"
)

// nextDelivery waits for a message, and takes it from its queue.
func nextDelivery(t *testing.T, server *amqptest.Server, queue string) *amqp.Delivery {
	t.Helper()
	ch := server.Channel(t)
	var delivery amqp.Delivery
	amqptest.Eventually(t, "a message in "+queue, func() (found bool) {
		var err error
		if delivery, found, err = ch.Get(queue, true); err != nil {
			t.Fatal(err)
		}
		return found
	})
	return &delivery
}

func forward(t *testing.T, p *publisher, source string, out driver.Outgoing) error {
	return errors.Join(p.Write(t.Context(), []driver.Write{{Outgoing: out, Source: source}})...)
}

// richRecord sends every property and type of header through the broker.
func richRecord(t *testing.T, server *amqptest.Server, p *publisher) driver.Record {
	t.Helper()
	queue := server.Queue(t, nil)
	mustPublish(t, p, driver.Outgoing{Topic: queue, Key: []byte("k"), Headers: append(mustHeaders(t, everyType()), everyProperty().Headers()...)})
	rec, _ := recordOf(nextDelivery(t, server, queue), queue, 0)
	wantSame(t, "the headers", TableOf(hearken.Record(rec)), everyType())
	if ttl := PropertiesOf(hearken.Record(rec)).TTL; ttl > everyProperty().TTL || ttl < everyProperty().TTL-amqptest.Patience {
		t.Errorf("the TTL is %v, want about %v", ttl, everyProperty().TTL)
	}
	return rec
}

func TestDeadLetterKeepsTypesAndCreatesItsQueue(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		p := openPublisher(t, Broker{URL: server.URL})
		rec := richRecord(t, server, p)
		out := mustDialect(t, Broker{}, driver.Subscription{}).DeadLetter(&rec, boomFault())
		if err := forward(t, openPublisher(t, Broker{URL: server.URL, NoCreate: true}), rec.Topic, out); !errors.Is(err, errUnroutable) {
			t.Errorf("under NoCreate: got %v, want a return", err)
		}
		if err := forward(t, p, rec.Topic, out); err != nil {
			t.Fatal(err)
		}

		letter, _ := recordOf(nextDelivery(t, server, out.Topic), out.Topic, 0)
		for name, want := range everyType() {
			wantSame(t, name, tableIn(letter.Headers)[name], want)
		}
		want := everyProperty()
		want.TTL, want.Received.RoutingKey = 0, out.Topic
		wantSame(t, "the properties", PropertiesOf(hearken.Record(letter)), want)
		wantSame(t, "the key and body", [][]byte{letter.Key, letter.Body}, [][]byte{[]byte("k"), nil})
	})
}

func TestRetryComesBackAsFirstReceived(t *testing.T) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		const delay = 100 * time.Millisecond
		p := openPublisher(t, Broker{URL: server.URL})
		first := richRecord(t, server, p)
		t.Cleanup(func() { server.Delete(t, first.Topic+".retry.100") })
		d := mustDialect(t, Broker{}, driver.Subscription{Later: []time.Duration{delay, delay}})

		rec, fault := first, boomFault()
		for stage := 1; stage <= 2; stage++ {
			sent := time.Now()
			if err := forward(t, p, rec.Topic, d.Retry(&rec, fault)); err != nil {
				t.Fatal(err)
			}
			rec, fault.History = recordOf(nextDelivery(t, server, rec.Topic), rec.Topic, 0)
			wantSame(t, "early", time.Since(sent) < delay, false)
			wantSame(t, "the record", rec, first)
			wantSame(t, "the history", fault.History, driver.History{Attempts: 3, Stage: stage, Since: newYear})
		}
	})
}

func TestHugeErrorFitsASmallFrame(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		p, queue := openPublisher(t, Broker{URL: server.URL, Config: amqp.Config{FrameSize: 8192}}), server.QueueName(t)
		conn, user := p.pool.conn, strings.Repeat("u", 3<<10)
		rec, _ := recordOf(&amqp.Delivery{Headers: amqp.Table{"user": user}, Body: []byte("v")}, queue, 0)
		fault := boomFault()
		fault.Message = strings.Repeat("e", 1<<20)
		fault.Trace = fault.Message
		if err := forward(t, p, queue, mustDialect(t, Broker{}, driver.Subscription{}).DeadLetter(&rec, fault)); err != nil {
			t.Fatal(err)
		}

		letter := nextDelivery(t, server, queue+"-dlt")
		wantSame(t, "the user's header and body", []string{textIn(letter.Headers, "user"), string(letter.Body)}, []string{user, "v"})
		wantSame(t, "the message is cut", strings.HasSuffix(textIn(letter.Headers, "x-exception-message"), "eee...[cut]"), true)
		wantSame(t, "the connection is closed", conn.IsClosed(), false)
	})
}

func TestUnboundOrFullDestinationFailsTheDeadLetter(t *testing.T) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		p, exchange := openPublisher(t, Broker{URL: server.URL}), server.Exchange(t, amqp.ExchangeDirect)
		rec, _ := recordOf(failingDelivery(), "work", 0)
		out := mustDialect(t, Broker{DeadLetterExchange: exchange}, driver.Subscription{}).DeadLetter(&rec, boomFault())
		if err := forward(t, p, "work", out); !errors.Is(err, errUnroutable) || !strings.Contains(err.Error(), "NO_ROUTE") {
			t.Errorf("unbound: got %v, want NO_ROUTE", err)
		}

		server.Bind(t, server.Queue(t, amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"}), exchange, "error.some.key")
		if err := forward(t, p, "work", out); err != nil {
			t.Errorf("bound: %v", err)
		}
		if err := forward(t, p, "work", out); !errors.Is(err, errNacked) {
			t.Errorf("full: got %v, want a nack", err)
		}
	})
}
