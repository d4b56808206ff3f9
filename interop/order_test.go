//go:build brokers

package interop

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/internal/kafkatest"
)

// errCannotShip is how Hearken's handlers fail. Its type and its cause's differ.
var errCannotShip = fmt.Errorf("ship to Zürich: %w", stockError{})

type stockError struct{}

func (stockError) Error() string { return "out of stock" }

// produceOrder writes a record for a listener to fail. Its partition and time are
// not the defaults, so a header that has lost them cannot pass.
func (f *fixture) produceOrder(t *testing.T, topic string, headers ...kgo.RecordHeader) *kgo.Record {
	t.Helper()
	order := &kgo.Record{
		Topic:     f.name(topic),
		Partition: 1,
		Timestamp: time.Now().Add(-time.Minute),
		Key:       []byte(kafkatest.Name("order")),
		Value:     []byte(`{"item": "tea"}`),
		Headers:   append(headers, kgo.RecordHeader{Key: "tenant", Value: []byte("acme")}),
	}
	f.cluster.Produce(t, order)
	return order
}

// An origin is where a dead letter says that its record was first read.
type origin struct {
	Topic             string
	Partition         int32
	Offset, Timestamp int64
	TimestampType     string
}

func originOf(order *kgo.Record) origin {
	return origin{order.Topic, order.Partition, order.Offset, order.Timestamp.UnixMilli(), "CreateTime"}
}
