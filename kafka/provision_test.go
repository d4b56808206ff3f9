package kafka_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/internal/wire"
	"github.com/hearken-go/hearken/kafka"
)

func configOf(t *testing.T, c *cluster, topic, key string) string {
	t.Helper()
	described, err := c.Admin.DescribeTopicConfigs(t.Context(), topic)
	must(t, err)
	for _, config := range described[0].Configs {
		if config.Key == key {
			return config.MaybeValue()
		}
	}
	return ""
}

func awaitPartitions(t *testing.T, c *cluster, topic string, want int) {
	t.Helper()
	kafkatest.Eventually(t, strconv.Itoa(want)+" partitions of "+topic, func() bool {
		topics, err := c.Admin.ListTopics(t.Context(), topic)
		return err == nil && len(topics[topic].Partitions) == want
	})
}

func TestDeclaredTopicsAreCreatedAndGrownButNeverCut(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		fresh, short, long := kafkatest.Name("fresh"), c.Topic(t, 1), c.Topic(t, 3, "retention.ms=7000000")
		c.DeleteLater(t, fresh, fresh+"-dlt")
		configs := map[string]string{"retention.ms": "9000000"}
		broker := brokerOf(c, kgo.ProducerBatchCompression(kgo.GzipCompression())) // an option that the client writes to
		broker.Topics = []kafka.Topic{
			{Name: fresh, Partitions: 4, Replication: 1, Configs: configs},
			{Name: short, Partitions: 2},
			{Name: long, Partitions: 2, Configs: configs},
		}
		// Two at once, as in a roll-out: neither may trip over what the other creates.
		group := newGroup()
		a, b := newMember(t, group, fresh, succeed).start(broker), newMember(t, group, fresh, succeed).start(broker)
		a.awaitOwning(2)
		b.awaitOwning(2)

		for topic, want := range map[string]int{fresh: 4, fresh + "-dlt": 4, short: 2, long: 3} {
			awaitPartitions(t, c, topic, want)
		}
		for topic, want := range map[string]string{fresh: "9000000", long: "7000000"} {
			if got := configOf(t, c, topic, "retention.ms"); got != want {
				t.Errorf("%s has retention.ms=%s, want %s", topic, got, want)
			}
		}
	})
}

func TestPublisherDeclaresTopics(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := kafkatest.Name("fresh")
		c.DeleteLater(t, topic)
		p := newPublisher(t, &kafka.Broker{Seeds: c.Seeds, Topics: []kafka.Topic{{Name: topic}}})
		must(t, p.Publish(t.Context(), hearken.Outgoing{Topic: topic}))
	})
}

func TestImpossibleDeclaration(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := kafkatest.Name("fresh")
		_, err := hearken.NewPublisher(t.Context(), &kafka.Broker{Seeds: c.Seeds, Topics: []kafka.Topic{{Name: topic, Replication: 99}}})
		wantError(t, err, topic, "INVALID_REPLICATION_FACTOR")
	})
}

func TestNoCreateNamesAllThatIsMissing(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		present, absent, declared := c.Topic(t, 1), kafkatest.Name("absent"), kafkatest.Name("declared")
		c.Fill(t, present, 0, 1)
		m := newMember(t, newGroup(), present, succeed)
		m.Topics = append(m.Topics, absent)
		broker := brokerOf(c)
		broker.NoCreate, broker.Topics = true, []kafka.Topic{{Name: declared}}
		wantError(t, refusal(t, m, broker), "NoCreate", `"`+absent+`"`, absent+"-dlt", present+"-dlt", declared)
	})
}

func TestCreatedDeadLetterTopicKeepsAnyRecordForEver(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := c.Topic(t, 3, "max.message.bytes=3000000", "cleanup.policy=compact")
		m := newMember(t, newGroup(), topic, succeed).start(brokerOf(c))
		m.awaitEvent(hearken.EventStarted)

		dlt := m.awaitEvent(hearken.EventTopicCreated).Topic
		awaitPartitions(t, c, dlt, 3)
		if policy, retention := configOf(t, c, dlt, "cleanup.policy"), configOf(t, c, dlt, "retention.ms"); policy != "delete" || retention != "-1" {
			t.Errorf("cleanup.policy=%s and retention.ms=%s, want delete and -1", policy, retention)
		}
		if limit, _ := strconv.Atoi(configOf(t, c, dlt, "max.message.bytes")); limit < 3000000+wire.HeaderBudget {
			t.Errorf("max.message.bytes=%d leaves no room for headers", limit)
		}
		if risks := m.eventsOf(hearken.EventRiskySetting); len(risks) > 0 {
			t.Errorf("reported %q", risks[0].Message)
		}
	})
}

func TestCompactedDeadLetterTopicFailsRun(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := c.Topic(t, 1)
		c.Fill(t, topic, 0, 1)
		c.Create(t, topic+"-dlt", 1, "cleanup.policy=compact,delete")
		wantError(t, refusal(t, newMember(t, newGroup(), topic, succeed), brokerOf(c)), topic+"-dlt", "compacted", "cleanup.policy")
	})
}

func TestExpiringDeadLetterTopicIsReportedAndLeftAlone(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := c.Topic(t, 1)
		c.Create(t, topic+"-dlt", 1, "retention.ms=7000000")
		m := newMember(t, newGroup(), topic, succeed).start(brokerOf(c))
		m.awaitEvent(hearken.EventStarted)
		if risk := m.awaitEvent(hearken.EventRiskySetting); risk.Topic != topic+"-dlt" || !strings.Contains(risk.Message, "retention.ms=7000000") {
			t.Errorf("reported %+v", risk)
		}
		if got := configOf(t, c, topic+"-dlt", "retention.ms"); got != "7000000" {
			t.Errorf("retention.ms became %s", got)
		}
	})
}
