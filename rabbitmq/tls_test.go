package rabbitmq_test

import (
	"crypto/tls"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

func TestListenerReadsWritesAndReconnectsOverTLS(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		proxy, config := s.server.TLSProxy(s)
		s.proxy, s.broker = proxy, &rabbitmq.Broker{URL: proxy.URL, Config: amqp.Config{TLSClientConfig: config}}
		s.alwaysFail()
		s.publish("before")
		s.start()
		s.server.AwaitReady(s, s.deadLetterQueue(), 1)
		s.proxy.Cut()
		s.awaitEvents(hearken.EventBrokerUp, 1)
		s.publish("after")
		s.await("the second dead letter", func() bool {
			return strings.Contains(strings.Join(s.server.Bodies(s, s.deadLetterQueue()), " "), "after")
		})
		if config.ServerName != "" {
			s.Errorf("the user's TLS settings were given the name %q, which other nodes do not have", config.ServerName)
		}
	})
}

func TestTLSFailureNamesItsFix(t *testing.T) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		proxy, config := server.TLSProxy(t)
		for fix, broker := range map[string]*rabbitmq.Broker{
			"certificate authority": {URL: proxy.URL},
			"a client certificate":  {URL: proxy.URL, Config: amqp.Config{TLSClientConfig: &tls.Config{RootCAs: config.RootCAs}}},
			`"amqps://"`:            {URL: strings.Replace(proxy.URL, "amqps", "amqp", 1)},
		} {
			if _, err := broker.NewProducer(t.Context()); err == nil || !strings.Contains(err.Error(), fix) {
				t.Errorf("got %v, want an error that mentions %s", err, fix)
			}
		}
	})
}

// The client would ignore the settings, and send the password in the clear.
func TestTLSSettingsRefuseAPlainURL(t *testing.T) {
	broker := &rabbitmq.Broker{URL: "amqps://one", URLs: []string{"amqp://two"}, Config: amqp.Config{TLSClientConfig: &tls.Config{}}}
	_, err := broker.Needs(driver.Subscription{Topics: []string{"queue"}})
	if err == nil || !strings.Contains(err.Error(), "URLs[0]") || !strings.Contains(err.Error(), "amqps://") {
		t.Errorf("got %v, want a refusal of URLs[0]", err)
	}
}
