package kafka_test

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver/drivertest"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

func TestConformance(t *testing.T) {
	// The suite checks for stray goroutines, so a fake must not outlive its case.
	t.Run("kfake", func(t *testing.T) {
		conform(t, func(t *testing.T) *kafkatest.Cluster { return kafkatest.Fake(t) })
	})
	kafkatest.OnReal(t, func(t *testing.T, cluster *kafkatest.Cluster) {
		conform(t, func(*testing.T) *kafkatest.Cluster { return cluster })
	})
}

// A clusterSource gives each case its cluster.
type clusterSource func(*testing.T) *kafkatest.Cluster

// conform runs the suite under the default group protocol, and its rebalances under the others.
func conform(t *testing.T, clusters clusterSource) {
	t.Run("cooperative", func(t *testing.T) {
		drivertest.Run(t, conformanceHarness(clusters))
	})
	t.Run("eager", func(t *testing.T) {
		drivertest.RunRebalances(t, conformanceHarness(clusters, kgo.Balancers(kgo.RangeBalancer())))
	})
	t.Run("KIP-848", func(t *testing.T) {
		drivertest.RunRebalances(t, conformanceHarness(clusters, kgo.ServerSideBalancer()))
	})
}

func conformanceHarness(clusters clusterSource, options ...kgo.Opt) drivertest.Harness {
	// A member hears of a rebalance at its next heartbeat.
	options = append(options, kgo.HeartbeatInterval(100*time.Millisecond))
	return drivertest.Harness{
		Has: drivertest.Partitions | drivertest.Offsets | drivertest.Checkpoints | drivertest.Groups |
			drivertest.Keys | drivertest.Tombstones | drivertest.RepeatedHeaders |
			drivertest.Delays | drivertest.RetryLanes | drivertest.Replies | drivertest.Transactions,
		MaxRecordBytes: 2 << 20,
		Open: func(t *testing.T, setup drivertest.Setup) drivertest.Server {
			cluster := clusters(t)
			return &conformanceServer{
				t: t, cluster: cluster, partitions: int32(setup.Partitions),
				// A topic is broken by deleting it, so the driver must not put it back.
				broker: &kafka.Broker{Seeds: cluster.Seeds, Options: options, NoCreate: setup.Breakable},
			}
		},
	}
}

// A conformanceServer is one case's view of a cluster.
type conformanceServer struct {
	t          *testing.T
	cluster    *kafkatest.Cluster
	broker     *kafka.Broker
	partitions int32
}

func (s *conformanceServer) Broker() hearken.Broker { return s.broker }

func (s *conformanceServer) Topic() string {
	topic := s.cluster.Topic(s.t, s.partitions)
	if s.broker.NoCreate {
		s.cluster.Create(s.t, s.DeadLetterTopic(topic), s.partitions)
	}
	return topic
}

func (*conformanceServer) DeadLetterTopic(topic string) string { return topic + "-dlt" }

func (s *conformanceServer) Records(topic string) []hearken.Record {
	s.awaitMarkers(topic)
	var records []hearken.Record
	for _, r := range s.cluster.ReadAll(s.t, topic) {
		record := hearken.Record{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset, Key: r.Key, Body: r.Value, Time: r.Timestamp}
		for _, header := range r.Headers {
			record.Headers = append(record.Headers, hearken.Header(header))
		}
		records = append(records, record)
	}
	return records
}

// awaitMarkers waits until the topic has no open transaction. Kafka confirms a commit
// before it has written the markers that let readers see it.
func (s *conformanceServer) awaitMarkers(topic string) {
	kafkatest.Eventually(s.t, "the transactions of "+topic, func() bool {
		ends, endsErr := s.cluster.Admin.ListEndOffsets(s.t.Context(), topic)
		stable, stableErr := s.cluster.Admin.ListCommittedOffsets(s.t.Context(), topic)
		return errors.Join(endsErr, stableErr) == nil &&
			maps.EqualFunc(ends[topic], stable[topic], func(end, stable kadm.ListedOffset) bool { return stable.Offset >= end.Offset })
	})
}

func (s *conformanceServer) Unsettled(group, topic string) (n int) {
	ctx := s.t.Context()
	ends, err := s.cluster.Admin.ListEndOffsets(ctx, topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		s.t.Fatalf("list the end of %s: %v", topic, err)
	}
	stored, err := s.cluster.Admin.FetchOffsets(ctx, group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		s.t.Fatalf("fetch the offsets of %s: %v", group, err)
	}
	for partition, end := range ends[topic] {
		n += int(end.Offset - max(stored[topic][partition].At, 0))
	}
	return n
}

func (*conformanceServer) Explain(deadLetter hearken.Record) drivertest.Explanation {
	return drivertest.ExplainKafka(deadLetter)
}

func (s *conformanceServer) Break(topic string) (heal func()) {
	if _, err := s.cluster.Admin.DeleteTopic(s.t.Context(), topic); err != nil {
		s.t.Fatalf("delete topic %s: %v", topic, err)
	}
	kafkatest.Eventually(s.t, "the deletion of "+topic, func() bool {
		topics, err := s.cluster.Admin.ListTopics(s.t.Context())
		return err == nil && !topics.Has(topic)
	})
	return func() { s.cluster.Create(s.t, topic, s.partitions) }
}
