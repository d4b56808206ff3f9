package hearkenotel

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/fault"
)

const scope = "github.com/hearken-go/hearken/hearkenotel"

// The conventions want every metric and span to name its messaging system. A listener does not
// know its broker until it runs, so pass one of these as an attribute.
var (
	Kafka    = semconv.MessagingSystemNameKafka
	RabbitMQ = semconv.MessagingSystemNameRabbitMQ
	Pulsar   = semconv.MessagingSystemNamePulsar
)

// The attributes for which there is no convention.
const (
	attemptKey = attribute.Key("hearken.attempt")
	eventKey   = attribute.Key("hearken.event")
	outcomeKey = attribute.Key("hearken.outcome")
	reasonKey  = attribute.Key("hearken.reason")
	stateKey   = attribute.Key("hearken.state")
)

type attributes []attribute.KeyValue

func listenerAttributes(l *hearken.Listener, own attributes) attributes {
	return own.with(semconv.MessagingConsumerGroupName(l.Name))
}

// with returns a new slice, so that a may be shared.
func (a attributes) with(more ...attribute.KeyValue) attributes { return slices.Concat(a, more) }

func (a attributes) withPartition(topic string, id int32) attributes {
	return a.with(semconv.MessagingDestinationName(topic), semconv.MessagingDestinationPartitionID(strconv.Itoa(int(id))))
}

// maxCauses ends the walk of a chain of errors that is very long, or a loop.
const maxCauses = 32

// classified is how, by OpenTelemetry's convention, an error chooses its own error.type.
type classified interface {
	error
	ErrorType() string
}

// errorType names a kind of failure. It never uses the error's text, which has no bound.
func errorType(err error) string {
	if own, ok := errors.AsType[classified](err); ok && own.ErrorType() != "" {
		return own.ErrorType()
	}
	_, panicked := errors.AsType[*hearken.PanicError](err)
	switch {
	case panicked:
		return "panic"
	case errors.Is(err, hearken.ErrTimeout):
		return "timeout"
	case errors.Is(err, hearken.ErrDecode):
		return "decode"
	case errors.Is(err, hearken.ErrCrashed):
		return "crashed"
	case fault.Has(fault.NotNow, err):
		return "retry-after"
	default:
		return fmt.Sprintf("%T", rootCause(err))
	}
}

// rootCause follows the first of joined errors.
func rootCause(err error) error {
	for range maxCauses {
		cause := errors.Unwrap(err)
		if joined, ok := err.(interface{ Unwrap() []error }); ok && len(joined.Unwrap()) > 0 {
			cause = joined.Unwrap()[0]
		}
		if cause == nil {
			break
		}
		err = cause
	}
	return err
}
