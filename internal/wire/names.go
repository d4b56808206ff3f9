// Package wire writes and reads the headers and names of dead letters, retries and
// replies. They are those of Spring for Apache Kafka and Spring AMQP wherever these have
// any, so that Go and Spring services can share topics and queues.
package wire

// The headers that describe a failure. All are UTF-8 text.
const (
	ExceptionClass   = "kafka_dlt-exception-fqcn"
	ExceptionCause   = "kafka_dlt-exception-cause-fqcn"
	ExceptionMessage = "kafka_dlt-exception-message"
	ExceptionTrace   = "kafka_dlt-exception-stacktrace"

	// A key's fault has no cause header of its own.
	KeyExceptionClass   = "kafka_dlt-key-exception-fqcn"
	KeyExceptionMessage = "kafka_dlt-key-exception-message"
	KeyExceptionTrace   = "kafka_dlt-key-exception-stacktrace"
)

// The same headers as Spring's retry topics name them.
const (
	retryExceptionClass      = "kafka_exception-fqcn"
	retryExceptionCause      = "kafka_exception-cause-fqcn"
	retryExceptionMessage    = "kafka_exception-message"
	retryExceptionTrace      = "kafka_exception-stacktrace"
	retryKeyExceptionClass   = "kafka_key-exception-fqcn"
	retryKeyExceptionMessage = "kafka_key-exception-message"
	retryKeyExceptionTrace   = "kafka_key-exception-stacktrace"
)

// The headers that say where a record failed. Each hop appends a set, in this
// order. Numbers are big-endian.
const (
	OriginalTopic         = "kafka_dlt-original-topic"
	OriginalPartition     = "kafka_dlt-original-partition" // int32
	OriginalOffset        = "kafka_dlt-original-offset"    // int64
	OriginalTimestamp     = "kafka_dlt-original-timestamp" // int64, in Unix milliseconds
	OriginalTimestampType = "kafka_dlt-original-timestamp-type"
	OriginalGroup         = "kafka_dlt-original-consumer-group"
)

// The same headers as Spring's retry topics name them. The group's has one name.
const (
	retryOriginalTopic         = "kafka_original-topic"
	retryOriginalPartition     = "kafka_original-partition"
	retryOriginalOffset        = "kafka_original-offset"
	retryOriginalTimestamp     = "kafka_original-timestamp"
	retryOriginalTimestampType = "kafka_original-timestamp-type"
)

// The headers that each hop along Spring's retry topics appends, in this order.
// Times are Unix milliseconds, as Java's BigInteger writes them.
const (
	hopTimestamp = "retry_topic-original-timestamp"
	hopAttempts  = "retry_topic-attempts" // int32: the number of the next delivery
	hopDue       = "retry_topic-backoff-timestamp"
)

// The Kafka headers of our own.
const (
	RetryHeader   = "hearken_retry"   // a [ticket]
	RedriveHeader = "hearken_redrive" // a [mark], on a redriven record and on its retries and dead letter
	NoteHeader    = "hearken_note"    // a [mark], on a receipt or a ledger's record
)

// The values of the [OriginalTimestampType] header.
const (
	CreateTime      = "CreateTime"
	LogAppendTime   = "LogAppendTime"
	NoTimestampType = "NoTimestampType"
)

// DeadLetterTopic is the default destination of a topic's dead letters.
func DeadLetterTopic(topic string) string { return topic + "-dlt" }

// A family is one of Spring's two sets of names for the same facts.
type family struct {
	value, key                                         exceptionNames
	topic, partition, offset, timestamp, timestampType string
}

type exceptionNames struct{ class, cause, message, trace string }

var (
	deadLetterFamily = &family{
		value: exceptionNames{ExceptionClass, ExceptionCause, ExceptionMessage, ExceptionTrace},
		key:   exceptionNames{KeyExceptionClass, ExceptionCause, KeyExceptionMessage, KeyExceptionTrace},
		topic: OriginalTopic, partition: OriginalPartition, offset: OriginalOffset,
		timestamp: OriginalTimestamp, timestampType: OriginalTimestampType,
	}
	retryFamily = &family{
		value: exceptionNames{retryExceptionClass, retryExceptionCause, retryExceptionMessage, retryExceptionTrace},
		key:   exceptionNames{retryKeyExceptionClass, retryExceptionCause, retryKeyExceptionMessage, retryKeyExceptionTrace},
		topic: retryOriginalTopic, partition: retryOriginalPartition, offset: retryOriginalOffset,
		timestamp: retryOriginalTimestamp, timestampType: retryOriginalTimestampType,
	}
)

func (n *exceptionNames) has(header string) bool {
	return header == n.class || header == n.cause || header == n.message || header == n.trace
}

// describes reports whether the header is one of the family's texts about a failure.
func (f *family) describes(header string) bool { return f.value.has(header) || f.key.has(header) }

// A role is what a header is to a forwarded record.
type role uint8

const (
	foreign role = iota
	origin
	retryOrigin
	retryHop
	ours
	redriven
	class
	cause
	message
	trace
)

func (r role) isText() bool { return r >= class }

func roleOf(header string) role {
	switch header {
	case OriginalTopic, OriginalPartition, OriginalOffset, OriginalTimestamp, OriginalTimestampType, OriginalGroup:
		return origin
	case retryOriginalTopic, retryOriginalPartition, retryOriginalOffset, retryOriginalTimestamp, retryOriginalTimestampType:
		return retryOrigin
	case hopTimestamp, hopAttempts, hopDue:
		return retryHop
	case RetryHeader:
		return ours
	case RedriveHeader:
		return redriven
	case ExceptionClass, KeyExceptionClass, retryExceptionClass, retryKeyExceptionClass:
		return class
	case ExceptionCause, retryExceptionCause:
		return cause
	case ExceptionMessage, KeyExceptionMessage, retryExceptionMessage, retryKeyExceptionMessage:
		return message
	case ExceptionTrace, KeyExceptionTrace, retryExceptionTrace, retryKeyExceptionTrace:
		return trace
	}
	return foreign
}
