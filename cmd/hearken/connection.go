package main

import (
	"context"
	"crypto/tls"
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter/cli"
	"github.com/hearken-go/hearken/kafka"
	"github.com/hearken-go/hearken/rabbitmq"
)

// A connection is the flags that say how to reach a broker.
type connection struct {
	brokers, amqp   string
	noDeliveryLimit bool
	tls             tlsFlags
	login           loginFlags

	// security holds the flags that a HEARKEN_ variable may stand in for, one by one.
	security *pflag.FlagSet
}

func (c *connection) declare(flags *pflag.FlagSet) {
	flags.StringVarP(&c.brokers, "brokers", "b", "", "Kafka's `host:port` list (or HEARKEN_BROKERS, KAFKA_BROKERS)")
	flags.StringVar(&c.amqp, "amqp", "", "RabbitMQ's `url` (or HEARKEN_AMQP, AMQP_URL)")
	flags.BoolVar(&c.noDeliveryLimit, "no-delivery-limit", false, "RabbitMQ: say that the queue has no delivery limit, where that cannot be found out")
	c.security = pflag.NewFlagSet("security", pflag.ContinueOnError)
	c.tls.declare(c.security)
	c.login.declare(c.security)
	flags.AddFlagSet(c.security)
}

func (c *connection) broker(ctx context.Context) (hearken.Broker, error) {
	if err := setFromEnvironment(c.security); err != nil {
		return nil, err
	}
	tlsConfig, err := c.tls.config()
	if err != nil {
		return nil, err
	}
	for _, source := range []struct{ names, brokers, amqp string }{
		{"--brokers and --amqp", c.brokers, c.amqp},
		{"HEARKEN_BROKERS and HEARKEN_AMQP", os.Getenv("HEARKEN_BROKERS"), os.Getenv("HEARKEN_AMQP")},
		{"KAFKA_BROKERS and AMQP_URL", os.Getenv("KAFKA_BROKERS"), os.Getenv("AMQP_URL")},
	} {
		switch brokers, amqp := strings.TrimSpace(source.brokers), strings.TrimSpace(source.amqp); {
		case brokers != "" && amqp != "":
			return nil, cli.Usagef("both %s are set: choose with one of --brokers and --amqp", source.names)
		case brokers != "":
			return c.kafka(ctx, brokers, tlsConfig)
		case amqp != "":
			return c.rabbitMQ(amqp, tlsConfig)
		}
	}
	return nil, cli.Usagef("no broker: give --brokers or --amqp, or set KAFKA_BROKERS or AMQP_URL")
}

func (c *connection) kafka(ctx context.Context, seeds string, tlsConfig *tls.Config) (hearken.Broker, error) {
	broker := &kafka.Broker{Seeds: []string{seeds}}
	mechanism, err := c.login.mechanism(ctx)
	if err != nil {
		return nil, err
	}
	if mechanism != nil {
		broker.Options = append(broker.Options, kgo.SASL(mechanism))
	}
	// The driver ignores a scheme, but whoever typed SASL_SSL:// expects no password in the clear.
	needsTLS := strings.Contains(strings.ToUpper(seeds), "SSL://") || mechanism != nil && mechanism.Name() == "AWS_MSK_IAM"
	if tlsConfig == nil && needsTLS {
		tlsConfig = new(tls.Config)
	}
	if tlsConfig != nil {
		broker.Options = append(broker.Options, kgo.DialTLSConfig(tlsConfig))
	}
	return broker, nil
}

func (c *connection) rabbitMQ(address string, tlsConfig *tls.Config) (hearken.Broker, error) {
	if !strings.Contains(address, "://") {
		address = "amqp://" + address
	}
	u, err := url.Parse(address)
	if err != nil { // which quotes the password
		return nil, cli.Usagef("the AMQP address is not a URL such as amqp://user:password@host:5672/vhost")
	}
	if tlsConfig != nil && u.Scheme == "amqp" {
		u.Scheme = "amqps"
	}
	broker := new(rabbitmq.Broker)
	if c.noDeliveryLimit {
		broker.DeliveryLimit = -1
	}
	broker.Config.TLSClientConfig = tlsConfig
	if err := c.login.applyToAMQP(u, &broker.Config); err != nil {
		return nil, err
	}
	broker.URL = u.String()
	return broker, nil
}

// setFromEnvironment gives each flag that was left out the value of its variable, such
// as HEARKEN_TLS_CA for --tls-ca.
func setFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "HEARKEN_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := strings.TrimSpace(os.Getenv(name)); value != "" && !flag.Changed && flag.Value.Set(value) != nil {
			err = errors.Join(err, cli.Usagef("%s is not a valid %s", name, flag.Value.Type()))
		}
	})
	return err
}
