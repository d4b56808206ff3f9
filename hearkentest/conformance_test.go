package hearkentest_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver/drivertest"
	"github.com/hearken-go/hearken/hearkentest"
)

func TestConformance(t *testing.T) {
	const maxRecordBytes = 128 << 10
	drivertest.Run(t, drivertest.Harness{
		Has: drivertest.Partitions | drivertest.Offsets | drivertest.Checkpoints | drivertest.Groups |
			drivertest.Keys | drivertest.Tombstones | drivertest.RepeatedHeaders |
			drivertest.Delays | drivertest.RetryLanes | drivertest.Replies | drivertest.Transactions,
		MaxRecordBytes: maxRecordBytes,
		Open: func(_ *testing.T, setup drivertest.Setup) drivertest.Server {
			return &memoryServer{broker: &hearkentest.Broker{Partitions: setup.Partitions, MaxRecordBytes: maxRecordBytes}}
		},
	})
}

// A memoryServer is a [drivertest.Server] with a broker of its own.
type memoryServer struct {
	broker *hearkentest.Broker
	topics int
}

func (s *memoryServer) Broker() hearken.Broker { return s.broker }

func (s *memoryServer) Topic() string {
	s.topics++
	return fmt.Sprint("topic-", s.topics)
}

func (*memoryServer) DeadLetterTopic(topic string) string { return topic + "-dlt" }

func (s *memoryServer) Records(topic string) []hearken.Record { return s.broker.Records(topic) }

func (s *memoryServer) Unsettled(group, topic string) (n int) {
	for _, r := range s.broker.Records(topic) {
		if r.Offset >= s.broker.Committed(group, topic, r.Partition) {
			n++
		}
	}
	return n
}

func (*memoryServer) Explain(deadLetter hearken.Record) drivertest.Explanation {
	return drivertest.ExplainKafka(deadLetter)
}

func (s *memoryServer) Break(topic string) (heal func()) {
	s.broker.FailPublish(topic, errors.New("the topic is broken"))
	return func() { s.broker.FailPublish(topic, nil) }
}
