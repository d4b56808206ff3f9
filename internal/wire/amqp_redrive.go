package wire

import (
	"github.com/hearken-go/hearken/driver"
)

// AMQPFailureNames lists the headers that a republished dead letter has and its original had not.
func AMQPFailureNames() []string {
	return append(AMQPTexts(), amqpExchange, amqpRoutingKey, failureHeader, amqpQueue, amqpListener, RedriveHeader)
}

// AMQPAddress returns how a message that Hearken or Spring republished first arrived. header
// looks up one of its headers.
func AMQPAddress(header func(name string) (string, bool)) (exchange, routingKey string, ok bool) {
	exchange, hasExchange := header(amqpExchange)
	routingKey, hasKey := header(amqpRoutingKey)
	return exchange, routingKey, hasExchange || hasKey
}

// LedgerReceipt returns a builder of the ledger's note of how a redriven record has ended, or nil
// if the value of [RedriveHeader] names no letter.
func LedgerReceipt(value []byte) func(outcome string) driver.Outgoing {
	m, ok := parseMark(value)
	if !ok {
		return nil
	}
	return func(outcome string) driver.Outgoing {
		return note(LedgerTopic(m.dlt), mark{dlt: m.dlt, letter: m.letter, kind: driver.Ended, outcome: outcome})
	}
}
