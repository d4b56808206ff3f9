// Package wire builds the Kafka headers and topic names that Spring for Apache
// Kafka uses, so that Go and Spring services can share dead-letter topics.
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

// The values of the [OriginalTimestampType] header.
const (
	CreateTime      = "CreateTime"
	LogAppendTime   = "LogAppendTime"
	NoTimestampType = "NoTimestampType"
)

// DeadLetterTopic is the default destination of a topic's dead letters.
func DeadLetterTopic(topic string) string { return topic + "-dlt" }

// A role is what a header is to a dead letter.
type role uint8

const (
	foreign role = iota
	origin
	class
	cause
	message
	trace
)

func roleOf(header string) role {
	switch header {
	case OriginalTopic, OriginalPartition, OriginalOffset, OriginalTimestamp, OriginalTimestampType, OriginalGroup:
		return origin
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
