// Package kafka runs Hearken's listeners and publishers on Apache Kafka, through
// the franz-go client.
//
//	err := listener.Run(ctx, &kafka.Broker{Seeds: []string{"localhost:9092"}})
package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
)

// A Broker says how to reach a Kafka cluster. It holds settings only, so any
// number of listeners and publishers may share one.
type Broker struct {
	// Seeds are the host:port addresses of some of the cluster's brokers. An entry
	// may be a list with commas, and may start with a scheme such as PLAINTEXT://.
	Seeds []string

	// Options go to every client that Hearken opens, and win over its tuning: TLS,
	// SASL, balancers, time-outs, fetch sizes, hooks. One that would break a
	// guarantee, such as auto-commit or a rebalance callback, is an error.
	Options []kgo.Opt

	// NoCreate forbids creating topics and adding partitions. Whatever is missing
	// is then named in one error, before anything is consumed.
	NoCreate bool

	// Topics are made to exist before a listener or publisher starts.
	Topics []Topic

	// SpringRetry, if set, gives retry topics, their groups, their headers and the
	// dead-letter topics the names that Spring's @RetryableTopic does.
	SpringRetry *SpringRetry

	// ReplyTopic is where Publisher.Request asks for its replies. Empty means the
	// request's topic with "-replies" added. Publishers may share one.
	ReplyTopic string

	// StopWhenFenced makes Run return an error when an ExactlyOnce listener is fenced,
	// instead of rejoining its group.
	StopWhenFenced bool
}

// A Topic declares a topic. A missing one is created. An existing one gets any
// partitions that it lacks, and is otherwise left as it is.
type Topic struct {
	Name        string
	Partitions  int               // zero: the cluster's default
	Replication int               // zero: the cluster's default
	Configs     map[string]string // such as "retention.ms"
}

var _ driver.Broker = (*Broker)(nil)

// Subscribe implements [driver.Broker]. Programs call Listener.Run instead.
func (b *Broker) Subscribe(ctx context.Context, sub driver.Subscription) (driver.Consumer, error) {
	set, err := b.settings()
	if err = errors.Join(err, checkSubscription(sub, set)); err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	c, err := subscribe(ctx, set, sub)
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	return c, nil
}

// NewProducer implements [driver.Broker]. Programs call hearken.NewPublisher instead.
func (b *Broker) NewProducer(ctx context.Context) (driver.Producer, error) {
	set, err := b.settings()
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	p, err := openProducer(ctx, set)
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	return p, nil
}
