//go:build brokers

package pulsar_test

import (
	"net/http"
	"testing"

	native "github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver/drivertest"
	"github.com/hearken-go/hearken/pulsar"
)

// defaultMessageLimit is the broker's maxMessageSize.
const defaultMessageLimit = 5 << 20

func TestConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Harness{
		Has: drivertest.Partitions | drivertest.Groups | drivertest.Keys | drivertest.Tombstones | drivertest.TextHeaders |
			drivertest.Delays | drivertest.RetryLanes | drivertest.Replies | drivertest.SharedPartitions,
		MaxRecordBytes: defaultMessageLimit,
		Open: func(t *testing.T, setup drivertest.Setup) drivertest.Server {
			return &conformanceServer{sharedCluster(t), setup.Partitions}
		},
	})
}

// A conformanceServer is one case's view of the cluster.
type conformanceServer struct {
	*cluster
	partitions int
}

func (s *conformanceServer) Broker() hearken.Broker { return &pulsar.Broker{URL: s.url} }

// Topic partitions the dead letters like their source. Pulsar itself would give them one partition.
func (s *conformanceServer) Topic() string {
	topic := s.newTopic(s.partitions)
	s.partition(s.DeadLetterTopic(topic), s.partitions)
	return topic
}

func (*conformanceServer) DeadLetterTopic(topic string) string { return topic + "-dlt" }

func (s *conformanceServer) Records(topic string) []hearken.Record { return s.readAll(topic) }

// Unsettled counts messages, where a backlog counts batches. The broker does not tell how much
// of a batch is acknowledged, so all its messages count until the last one is.
func (s *conformanceServer) Unsettled(group, topic string) (messages int) {
	s.t.Helper()
	for _, partition := range s.partitionsOf(topic) {
		var backlog struct{ Messages int }
		for _, subscription := range []string{group, idleSubscription} {
			if s.request(http.MethodPost, partition+"/subscription/"+subscription+"/analyzeBacklog", "", &backlog) {
				break
			}
		}
		messages += backlog.Messages
	}
	return messages
}

func (*conformanceServer) Explain(deadLetter hearken.Record) drivertest.Explanation {
	info, _ := deadLetter.DeadLetter()
	return drivertest.Explanation{Error: info.Message, Topic: info.Topic, Partition: info.Partition, Group: info.Group}
}

// Break takes the topic for an exclusive producer, which keeps every other out.
func (s *conformanceServer) Break(topic string) (heal func()) {
	s.t.Helper()
	producer, err := s.client.CreateProducer(native.ProducerOptions{
		Topic:              topic,
		ProducerAccessMode: native.ProducerAccessModeExclusive,
		SendTimeout:        -1, // or its timer's goroutine would outlive it
	})
	if err != nil {
		s.t.Fatalf("take %s: %v", topic, err)
	}
	return producer.Close
}
