package rabbitmq

import (
	"errors"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/amqptest"
)

func TestNoLaterFlightOvertakesAReturn(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		p, queue, exchange := openPublisher(t, Broker{URL: server.URL}), server.Queue(t, nil), server.Exchange(t, amqp.ExchangeHeaders)
		server.Do(t, "bind", func(ch *amqp.Channel) error {
			return ch.QueueBind(queue, "", exchange, false, amqp.Table{"x-match": "all", "wanted": "yes"})
		})
		errs := p.Publish(t.Context(), []driver.Outgoing{
			{Exchange: exchange, Body: []byte("returned")}, // the first to an exchange flies alone
			{Exchange: exchange, Body: []byte("later"), Headers: Typed("wanted", "yes")},
			toQueue(queue, "another route"),
		})
		if len(errs) != 3 || errs[0] == nil || errs[1] == nil || errors.Is(errs[1], driver.ErrRefused) || errs[2] != nil {
			t.Errorf("got %v, want the first two to fail for now", errs)
		}
		wantSame(t, "the queue", server.Bodies(t, queue), []string{"another route"})
	})
}

func TestReturnIsCreditedByBCC(t *testing.T) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		p, queue, exchange := openPublisher(t, Broker{URL: server.URL}), server.Queue(t, nil), server.Exchange(t, amqp.ExchangeDirect)
		server.Bind(t, queue, exchange, "bound")
		blindCopy := func(key string) driver.Outgoing {
			headers, err := HeadersOf(amqp.Table{"BCC": []any{key}})
			if err != nil {
				t.Fatal(err)
			}
			return driver.Outgoing{Exchange: exchange, Body: []byte("same"), Headers: headers}
		}
		mustPublish(t, p, blindCopy("bound"))
		errs := p.Publish(t.Context(), []driver.Outgoing{blindCopy("bound"), blindCopy("unbound")})
		if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], errUnroutable) {
			t.Errorf("got %v, want only the second returned", errs)
		}
	})
}
