package drivertest

import (
	"encoding/binary"

	"github.com/hearken-go/hearken"
)

// ExplainKafka is [Server.Explain] for a broker whose dead letters have the headers
// of Spring for Apache Kafka. A number that is missing reads as -1.
func ExplainKafka(deadLetter hearken.Record) Explanation {
	e := Explanation{
		Error:     string(deadLetter.Header("kafka_dlt-exception-message")),
		Topic:     string(deadLetter.Header("kafka_dlt-original-topic")),
		Group:     string(deadLetter.Header("kafka_dlt-original-consumer-group")),
		Partition: -1,
		Offset:    -1,
	}
	if b := deadLetter.Header("kafka_dlt-original-partition"); len(b) == 4 {
		e.Partition = int32(binary.BigEndian.Uint32(b))
	}
	if b := deadLetter.Header("kafka_dlt-original-offset"); len(b) == 8 {
		e.Offset = int64(binary.BigEndian.Uint64(b))
	}
	return e
}
