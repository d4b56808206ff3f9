package kafka_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

func TestAPartitionWhoseOffsetCouldNotBeFetchedIsStillRead(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string][]kgo.Opt{"classic": nil, "KIP-848": {kgo.ServerSideBalancer()}} {
		t.Run(name, func(t *testing.T) {
			c := kafkatest.Fake(t)
			topic, group := c.Topic(t, 2), newGroup()
			c.Fill(t, topic, 1, 1)
			c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Topic: topic, Partitions: []int32{1}, Err: kerr.UnknownTopicOrPartition})
			m := newMember(t, group, topic, succeed).start(brokerOf(c, opts...))
			m.awaitOwning(2) // first, so that the fault is the listener's
			c.AwaitCommitted(t, group, topic, 1, 1)
		})
	}
}

func TestProvisioningWaitsOutABusyController(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	for _, key := range []kmsg.Key{kmsg.CreateTopics, kmsg.CreatePartitions} {
		short := c.Topic(t, 1)
		busy := c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: kerr.ThrottlingQuotaExceeded, Count: 2})
		broker := brokerOf(c)
		broker.Topics = []kafka.Topic{{Name: kafkatest.Name("new")}, {Name: short, Partitions: 2}}
		newPublisher(t, broker)
		if hits := busy.Hits(); hits != 2 {
			t.Errorf("%s was throttled %d times, want 2", key.Name(), hits)
		}
	}
}

func TestConfigsThatABrokerHasYetToLearnAreNotTakenForDenied(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic := c.Topic(t, 1)
	c.Create(t, topic+"-dlt", 1, "cleanup.policy=compact")
	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Resource: topic + "-dlt", Err: kerr.UnknownTopicOrPartition, Count: 2})
	m := newMember(t, newGroup(), topic, succeed)
	wantError(t, m.start(brokerOf(c)).wait(), "is compacted")
}

func TestTransactOutlivesTheExpiryOfAnIdleID(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, p := c.Topic(t, 1), newPublisher(t, brokerOf(c))
	send := func(key string) {
		must(t, p.Transact(t.Context(), func(tx *hearken.Tx) error {
			tx.Send(hearken.Outgoing{Topic: topic, Key: []byte(key)})
			return nil
		}))
	}
	send("0")
	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidProducerIDMapping})
	send("1")
	wantKeys(t, c, topic, span(0, 2))
}
