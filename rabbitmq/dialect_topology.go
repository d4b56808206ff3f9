package rabbitmq

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/internal/wire"
)

// topology is where the listener's dead letters and retries go.
func (d *dialect) topology() topology {
	var t topology
	publishes := !d.sub.NoDeadLetter && !d.settings.RejectToDLX
	if publishes && d.usesExchange() {
		t.exchangesIfMissing = []Exchange{{Name: d.settings.DeadLetterExchange, Kind: amqp.ExchangeTopic}}
	}
	for _, source := range d.sub.Topics {
		if publishes && !d.usesExchange() {
			t.queuesIfMissing = append(t.queuesIfMissing, d.settings.destination(source, d.deadLetterQueue(source)))
		}
		for _, delay := range d.sub.Later {
			t.queuesIfMissing = append(t.queuesIfMissing, d.settings.destination(source, wire.DelayQueue(source, delay)))
		}
	}
	return t
}

// destination says how to create a queue to which the source's messages are forwarded.
func (s *settings) destination(source, name string) Queue {
	q, declared := s.queue(name)
	if delay, waits := wire.DelayOf(source, name); waits && !declared {
		return delayQueue(source, delay)
	}
	if from, _ := s.queue(source); !declared && from.Type == Quorum {
		q.Type = Quorum // a dead letter is as safe as the message was
	}
	return q
}

// delayQueue sends each message back to the source after the delay. Only a quorum queue
// keeps a message until the source has confirmed it.
func delayQueue(source string, delay time.Duration) Queue {
	return Queue{Name: wire.DelayQueue(source, delay), Type: Quorum, Args: amqp.Table{
		amqp.QueueMessageTTLArg:     delay.Milliseconds(),
		amqp.QueueOverflowArg:       amqp.QueueOverflowRejectPublish, // which at-least-once requires
		"x-dead-letter-exchange":    "",
		"x-dead-letter-routing-key": source,
		"x-dead-letter-strategy":    "at-least-once",
	}}
}
