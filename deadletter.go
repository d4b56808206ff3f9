package hearken

import (
	"time"

	"github.com/hearken-go/hearken/internal/wire"
)

// DeadLetterInfo is what a dead letter says about its failure. What its headers lack, or
// give in a damaged form, is -1 for Partition and Offset, and otherwise zero.
type DeadLetterInfo struct {
	// Where the record was when it failed, its time there, and the group that it failed in.
	// On AMQP, Topic is the queue and Group the listener's name. Spring records neither,
	// so Topic is empty for its dead letter of a message that came through an exchange.
	// On Pulsar, Group is the subscription.
	Topic     string
	Partition int32
	Offset    int64
	Time      time.Time
	Group     string

	Class   string // the error's Go type, or the exception's Java class
	Cause   string // the same, of its cause
	Message string
	Trace   string // a stack, or the chain of errors

	// KeyAtFault says that the key did not decode: see [BadKey]. If the value did not
	// either, the texts above are the value's.
	KeyAtFault bool
}

// DeadLetter reads the record's failure from its headers, and reports false if they
// describe none. It understands Hearken's dead letters and Spring's: those of a
// DeadLetterPublishingRecoverer, of retry topics and of a RepublishMessageRecoverer. Of several
// failures it gives the latest. For a message that only RabbitMQ itself has dead-lettered,
// Message is the broker's reason, such as "rejected" or "expired". One that a Pulsar client's
// own policy has dead-lettered gives its origin alone.
func (r Record) DeadLetter() (DeadLetterInfo, bool) {
	explanation, ok := wire.Explain(r.Headers)
	if !ok {
		explanation, ok = wire.ExplainPulsar(r.Headers)
	}
	if !ok {
		explanation, ok = wire.ExplainAMQP(r.Headers, r.Time)
	}
	if !ok {
		return DeadLetterInfo{}, false
	}
	return DeadLetterInfo(explanation), true
}
