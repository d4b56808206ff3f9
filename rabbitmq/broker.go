// Package rabbitmq runs Hearken's listeners and publishers on RabbitMQ and Qpid
// Broker-J, through the amqp091-go client. A listener's Topics are queues.
//
//	err := listener.Run(ctx, &rabbitmq.Broker{URL: "amqp://localhost"})
package rabbitmq

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A Broker says how to reach an AMQP 0-9-1 broker. It holds settings only, so any
// number of listeners and publishers may share one.
type Broker struct {
	// URL is the broker's address, such as "amqps://user:password@host/vhost". URLs
	// are further nodes of its cluster, which are tried in turn.
	URL  string
	URLs []string

	// Config goes to every connection that Hearken opens: TLS, SASL, heartbeat, frame
	// size, Dial. Its Recovery must be nil, since Hearken reconnects by itself.
	Config amqp.Config

	// NoCreate forbids declaring anything. The exchanges and queues that are missing
	// are then named in one error, before anything is consumed.
	NoCreate bool

	// Exchanges, Queues and Bindings are declared before a listener or publisher
	// starts, and again after every reconnection. One that exists with other settings
	// is an error.
	Exchanges []Exchange
	Queues    []Queue
	Bindings  []Binding

	// Consumer applies to each queue that a listener reads.
	Consumer Consumer

	// Prefetch is the most unacknowledged messages that a listener holds of each queue,
	// and is raised to the size of a batch. Zero follows what its workers can use, or is 250
	// for an exclusive or single active consumer.
	Prefetch int

	// DeliveryLimit is that of quorum queues whose limit is not in Queues, such as one
	// set by a policy. A message that nears it is moved to the tail of its queue, where
	// it counts from zero again. Zero means the queue's own argument, if that can be
	// learnt, or else RabbitMQ's default, 20. Negative means no limit.
	DeliveryLimit int

	// RejectToDLX gives up on a message by rejecting it to its queue's own dead-letter
	// exchange, instead of publishing a dead letter that says why it failed. Each queue
	// must be in Queues with the argument "x-dead-letter-exchange".
	RejectToDLX bool

	// DeadLetterExchange is where dead letters are published, unless the policy names a
	// queue. Empty means straight to the dead-letter queue.
	DeadLetterExchange string

	// PublishTimeout is the longest wait for the broker to confirm a publish. Zero
	// means 30 s.
	PublishTimeout time.Duration
}

// An Exchange declares a durable exchange.
type Exchange struct {
	Name       string
	Kind       string // such as "topic" or "fanout"; empty means "direct"
	AutoDelete bool   // when its last binding goes
	Args       amqp.Table
}

// A Queue declares a durable queue. On RabbitMQ it is created with a week to acknowledge
// each message, unless Args has "x-consumer-timeout".
type Queue struct {
	Name       string
	Type       QueueType
	AutoDelete bool       // when its last consumer goes
	Args       amqp.Table // such as "x-max-priority"
}

// A QueueType is a kind of queue. The zero value is the broker's default.
type QueueType string

// The types of queue. Qpid has only classic ones.
const (
	Classic QueueType = "classic"

	// Quorum queues are replicated, and count deliveries, which lets a listener find a
	// message that kills its process. Hearken creates them with no delivery limit,
	// unless Args has "x-delivery-limit".
	Quorum QueueType = "quorum"
)

// A Binding routes to a queue the messages of an exchange that match Key, or Args.
type Binding struct {
	Exchange, Queue, Key string
	Args                 amqp.Table
}

// Consumer holds the options of a queue's consumer.
type Consumer struct {
	// Priority makes the broker prefer this consumer to those with a lower one.
	Priority int32

	// Exclusive keeps every other consumer off the queue. A listener that finds the
	// queue taken reports that, and waits for its turn.
	Exclusive bool

	// Args are further arguments of basic.consume.
	Args amqp.Table
}
