package kafka_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

func (m *member) awaitCalls(partition int32, n int) {
	m.t.Helper()
	kafkatest.Eventually(m.t, "enough calls", func() bool { return len(m.offsets(partition)) >= n })
}

func TestSeekToEachKindOfPosition(t *testing.T) {
	t.Parallel()
	eachWayToRead(t, func(t *testing.T, c *cluster, read wayToRead) {
		topic, group := c.Topic(t, 1), newGroup()
		began := fillByMinute(t, c, topic, 10)
		c.Truncate(t, topic, 0, 2)
		m := read(newMember(t, group, topic, succeed))
		m.Pause()
		m.start(brokerOf(c)).awaitEvent(hearken.EventStarted)
		wantError(t, m.Seek(t.Context(), hearken.AtOffset(1)), "outside", topic)
		wantError(t, m.Seek(t.Context(), hearken.AtOffset(11)), "outside", topic)
		for _, step := range []struct {
			to   hearken.Position
			want int64
		}{
			{hearken.Latest(), 10},
			{hearken.Earliest(), 2},
			{hearken.AtTime(time.Now()), 10},
			{hearken.AtOffset(4), 4},
			{hearken.AtTime(began.Add(330 * time.Second)), 6},
		} {
			must(t, m.Seek(t.Context(), step.to))
			c.AwaitCommitted(t, group, topic, 0, step.want)
		}
		m.Resume()
		c.AwaitCommitted(t, group, topic, 0, 10)
		m.wantOffsets(0, span(6, 10))
	})
}

func TestSeekUnderLoad(t *testing.T) {
	t.Parallel()
	eachWayToRead(t, func(t *testing.T, c *cluster, read wayToRead) {
		const n = 3000
		topic, group := c.Topic(t, 2), newGroup()
		c.Fill(t, topic, 0, n)
		c.Fill(t, topic, 1, n)
		jumps := map[int64]int64{500: 2000, 2500: 1000, 1500: 2501}
		var m *member
		m = newMember(t, group, topic, func(ctx context.Context, msg message) error {
			if to, ok := jumps[msg.Offset]; ok && msg.Partition == 0 {
				return m.Seek(ctx, hearken.AtOffset(to), hearken.Partition{Topic: topic})
			}
			return nil
		})
		m.Buffer.Records = 400
		read(m, 0, 1).start(brokerOf(c))
		c.AwaitCommitted(t, group, topic, 0, n)
		c.AwaitCommitted(t, group, topic, 1, n)
		m.wantOffsets(0, slices.Concat(span(0, 501), span(2000, 2501), span(1000, 1501), span(2501, n)))
		m.wantOffsets(1, span(0, n))
	})
}

func TestSeekFromOnAssign(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, c *cluster, broker *kafka.Broker, read wayToRead) {
		topic, group := c.Topic(t, 1), newGroup()
		c.Fill(t, topic, 0, 20)
		for _, to := range []int64{15, 5} { // ahead of the start, and then behind the stored offset
			m := read(newMember(t, group, topic, succeed))
			m.OnAssign = func(ctx context.Context, partitions []hearken.Partition) error {
				return m.Seek(ctx, hearken.AtOffset(to), partitions...)
			}
			m.start(broker).awaitCalls(0, int(20-to))
			m.finish()
			m.wantOffsets(0, span(to, 20))
		}
	}
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) { test(t, c, broker, inGroup) })
	eachAtOnce(t, "fixed", func(t *testing.T, c *cluster) { test(t, c, brokerOf(c), fixed) })
}

func TestSeekBackUnderExactlyOnce(t *testing.T) {
	t.Parallel()
	for name, spring := range map[string]*kafka.SpringRetry{"one group": nil, "a group for each delay": {}} {
		eachAtOnce(t, name, func(t *testing.T, c *cluster) {
			r, broker := newRelay(t, c, 10), brokerOf(c)
			c.DeleteLater(t, r.in+"-retry", retryName(r.group, r.in, time.Minute))
			broker.SpringRetry = spring
			m := r.member(nil)
			m.Policy.Later = []time.Duration{time.Minute}
			m.start(broker).awaitOwning(2)
			r.want(10)

			m.Pause()
			must(t, m.Seek(t.Context(), hearken.AtOffset(4))) // which the empty retry topic would refuse
			c.AwaitCommitted(t, r.group, r.in, 0, 4)
			m.Resume()
			c.AwaitCommitted(t, r.group, r.in, 0, 10)
			wantKeys(t, c, r.out, append(span(0, 10), span(4, 10)...))
		})
	}
}

func TestSeekPastALeaderChangeIsNoCutToTheNextOwner(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, group := c.Topic(t, 1), newGroup()
	c.Fill(t, topic, 0, 5)
	first := newMember(t, group, topic, succeed).start(brokerOf(c))
	c.AwaitCommitted(t, group, topic, 0, 5)
	first.Pause()
	must(t, c.Fake.MoveTopicPartition(topic, 0, (c.Fake.LeaderFor(topic, 0)+1)%3))
	c.Fill(t, topic, 0, 10)
	must(t, first.Seek(t.Context(), hearken.AtOffset(12)))
	c.AwaitCommitted(t, group, topic, 0, 12)
	first.finish()

	second := newMember(t, group, topic, succeed).start(brokerOf(c))
	c.AwaitCommitted(t, group, topic, 0, 15)
	second.wantOffsets(0, span(12, 15))
	if resets := second.eventsOf(hearken.EventPositionReset); len(resets) > 0 {
		t.Errorf("the position was reset: %s", resets[0].Message)
	}
}
