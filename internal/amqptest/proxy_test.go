package amqptest

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Other tests take the proxy's word for what is unacknowledged, so here the broker checks it.
func TestTrafficAgreesWithTheBroker(t *testing.T) {
	Each(t, func(t *testing.T, server *Server) {
		queue, proxy := server.Queue(t, nil), server.Proxy(t)
		proxied := &Server{URL: proxy.URL}
		proxied.Publish(t, queue, "1", "2", "3", "4", "5")
		proxied.Do(t, "consume", func(ch *amqp.Channel) error {
			deliveries, err := ch.Consume(queue, "", false, false, false, false, nil)
			if err != nil {
				return err
			}
			for range 5 {
				<-deliveries
			}
			_, _, _ = ch.Ack(2, true), ch.Ack(4, false), ch.Reject(5, true)
			<-deliveries
			if got, want := proxy.Traffic(queue), (Traffic{Published: 5, Delivered: 6, Held: 2, Settled: 3}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
			proxy.Cut()
			return nil
		})

		server.AwaitReady(t, queue, 2)
		if held := proxy.Traffic(queue).Held; held != 0 {
			t.Errorf("%d messages are held after the cut, want none", held)
		}
	})
}
