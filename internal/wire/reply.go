package wire

import (
	"bytes"
	"crypto/rand"

	"github.com/hearken-go/hearken/driver"
)

// The headers of a request, as Spring's ReplyingKafkaTemplate writes them.
const (
	// CorrelationHeader holds opaque bytes that a reply echoes.
	CorrelationHeader = "kafka_correlationId"

	replyTopicHeader     = "kafka_replyTopic"
	replyPartitionHeader = "kafka_replyPartition" // int32
)

// Request asks for a reply on replyTopic, under a new correlation id. It replaces the
// reply headers that out has, but does not write to its header slice.
func Request(out driver.Outgoing, replyTopic string) (request driver.Outgoing, correlationID []byte) {
	id := make([]byte, 16)
	rand.Read(id)
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // a random UUID, as Spring's is

	out.Headers = append(
		without(out.Headers, func(key string) bool {
			return key == CorrelationHeader || key == replyTopicHeader || key == replyPartitionHeader
		}),
		driver.Header{Key: replyTopicHeader, Value: []byte(replyTopic)},
		driver.Header{Key: CorrelationHeader, Value: id},
	)
	return out, id
}

// Reply addresses and correlates a reply as the request asks. As under Spring's @SendTo,
// a reply with no key gets the request's. What it takes from the request is copied, so
// that a reply which must wait does not hold a whole fetch in memory.
func Reply(request *driver.Record, reply *driver.Outgoing) {
	if topic := driver.LastHeader(request.Headers, replyTopicHeader); len(topic) > 0 {
		reply.Topic, reply.Exchange, reply.Partition = string(topic), "", nil
		if partition := readFixed(driver.LastHeader(request.Headers, replyPartitionHeader), 4); partition >= 0 {
			reply.Partition = new(int32(partition))
		}
	}
	if reply.Key == nil {
		reply.Key = bytes.Clone(request.Key)
	}
	if id := driver.LastHeader(request.Headers, CorrelationHeader); id != nil {
		reply.Headers = append(
			without(reply.Headers, func(key string) bool { return key == CorrelationHeader }),
			driver.Header{Key: CorrelationHeader, Value: bytes.Clone(id)},
		)
	}
}
