package kafka_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// A wayToRead sets how a member comes by those partitions of its topic; by default, the first.
type wayToRead = func(m *member, partitions ...int32) *member

func inGroup(m *member, _ ...int32) *member { return m }

func fixed(m *member, partitions ...int32) *member {
	if len(partitions) == 0 {
		partitions = []int32{0}
	}
	for _, id := range partitions {
		m.Partitions = append(m.Partitions, hearken.Partition{Topic: m.Topics[0], ID: id})
	}
	m.Topics = nil
	return m
}

func eachWayToRead(t *testing.T, test func(*testing.T, *cluster, wayToRead)) {
	for name, read := range map[string]wayToRead{"group": inGroup, "fixed": fixed} {
		eachAtOnce(t, name, func(t *testing.T, c *cluster) { test(t, c, read) })
	}
}

func TestFixedPartitionsResumeFromTheirCheckpoint(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group, broker := c.Topic(t, 3), newGroup(), brokerOf(c, kgo.DisableAutoCommit())
		for p := range int32(3) {
			c.Fill(t, topic, p, 10)
		}
		neighbour := fixed(newMember(t, group, topic, succeed), 2).start(broker)
		first := fixed(newMember(t, group, topic, func(_ context.Context, msg message) error {
			if msg.Offset == 3 {
				return hearken.RetryAfter(time.Hour, nil)
			}
			return nil
		}), 1)
		first.Order = hearken.Unordered
		first.start(broker).awaitCalls(1, 10)
		first.finish()
		c.AwaitCommitted(t, group, topic, 1, 3)

		second := fixed(newMember(t, group, topic, succeed), 1).start(broker)
		c.AwaitCommitted(t, group, topic, 1, 10)
		c.AwaitCommitted(t, group, topic, 2, 10)
		second.wantOffsets(1, []int64{3})
		neighbour.wantOffsets(2, span(0, 10))
		if offset, _ := c.Committed(t, group, topic, 0); offset != -1 {
			t.Errorf("partition 0, which nobody reads, is committed at %d", offset)
		}
	})
}

func TestFixedPartitionsReadTheirOwnRetries(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 3), newGroup()
		c.Fill(t, topic, 1, 1)
		m := fixed(delaying(t, c, group, topic, failAlways, time.Millisecond), 1).start(brokerOf(c))
		c.AwaitCommitted(t, group, retryName(group, topic, time.Millisecond), 1, 1)
		awaitRecords(t, c, topic+"-dlt", 1)
		m.wantOffsets(1, []int64{0, 0})
		m.awaitOwning(2)
	})
}

func TestFixedPartitionsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 2), newGroup()
		absent := fixed(newMember(t, group, topic, succeed), 1, 2, 7)
		wantError(t, refusal(t, absent, brokerOf(c)), topic, "no partition 2", "no partition 7")

		retry := retryName(group, topic, time.Second)
		c.Create(t, retry, 1)
		narrow := fixed(delaying(t, c, group, topic, succeed, time.Second), 1)
		wantError(t, refusal(t, narrow, brokerOf(c)), retry, "no partition 1")

		once := fixed(newMember(t, group, topic, succeed))
		once.ExactlyOnce = true
		if err := refusal(t, once, brokerOf(c)); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("with ExactlyOnce, Run returned %v, want ErrUnsupported", err)
		}

		newMember(t, group, topic, succeed).start(brokerOf(c)).awaitEvent(hearken.EventStarted)
		wantError(t, refusal(t, fixed(newMember(t, group, topic, succeed)), brokerOf(c)), group, "has members")
	})
}
