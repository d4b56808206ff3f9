package kafka_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// aboveABatch is the size of a record that is sent alone.
const aboveABatch = 1_100_000

func TestLargeRecordsFollowAGrownTopic(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, p, large := c.Topic(t, 1, "max.message.bytes=5000000"), newPublisher(t, brokerOf(c)), noise(aboveABatch)
	must(t, p.Publish(t.Context(), hearken.Outgoing{Topic: topic, Body: large}, hearken.Outgoing{Topic: topic}))
	_, err := c.Admin.UpdatePartitions(t.Context(), 4, topic)
	must(t, err)
	last := int32(3)
	kafkatest.Eventually(t, "the new partitions", func() bool {
		return p.Publish(t.Context(), hearken.Outgoing{Topic: topic, Partition: &last}) == nil
	})

	for _, key := range []string{"a", "b", "c", "d"} {
		must(t, p.Publish(t.Context(), hearken.Outgoing{Topic: topic, Key: []byte(key), Body: large}, hearken.Outgoing{Topic: topic, Key: []byte(key)}))
	}
	partitions := map[string]int32{}
	for _, r := range c.ReadAll(t, topic) {
		if other, seen := partitions[string(r.Key)]; seen && r.Key != nil && other != r.Partition {
			t.Errorf("key %s is in partitions %d and %d", r.Key, other, r.Partition)
		}
		partitions[string(r.Key)] = r.Partition
	}
	must(t, p.Publish(t.Context(), hearken.Outgoing{Topic: topic, Partition: &last, Body: large}))
}

func TestOrderHoldsAfterATopicsLimitIsRaised(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, p := c.Topic(t, 1, "max.message.bytes=4000"), newPublisher(t, brokerOf(c))
	sized := func(key string, size int) hearken.Outgoing {
		return hearken.Outgoing{Topic: topic, Key: []byte(key), Body: noise(size)}
	}
	must(t, p.Publish(t.Context(), sized("a", 1)))
	raised := "5000000"
	_, err := c.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: &raised}}, topic)
	must(t, err)
	large := sized("b", aboveABatch)
	kafkatest.Eventually(t, "the new limit", func() bool { return p.Publish(t.Context(), large) == nil })

	must(t, p.Publish(t.Context(), sized("c", 10_000), sized("d", 1)))
	var keys []byte
	for _, r := range c.ReadAll(t, topic) {
		keys = append(keys, r.Key...)
	}
	if string(keys) != "abcd" {
		t.Errorf("the topic holds %s, want abcd", keys)
	}
}

func TestRecordWithNoTopicIsRefused(t *testing.T) {
	t.Parallel()
	err := newPublisher(t, brokerOf(kafkatest.Fake(t))).Publish(t.Context(), hearken.Outgoing{})
	wantError(t, err, "set Outgoing.Topic")
	if !errors.Is(err, hearken.ErrRefused) {
		t.Errorf("%v is not ErrRefused", err)
	}
}
