package kafka_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

func TestStraysOfTheOtherNamingSchemeAreRead(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ before, after *kafka.SpringRetry }{
		"added":             {after: &kafka.SpringRetry{}},
		"dropped":           {before: &kafka.SpringRetry{}},
		"one group dropped": {before: &kafka.SpringRetry{OneGroup: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kafkatest.Each(t, func(t *testing.T, c *cluster) {
				const delay = 3 * time.Second
				group, topic := newGroup(), c.Topic(t, 1)
				c.DeleteLater(t, topic+"-retry")
				start := func(spring *kafka.SpringRetry, h handle) *member {
					broker := brokerOf(c)
					broker.SpringRetry = spring
					return delaying(t, c, group, topic, h, delay).start(broker)
				}
				first := start(test.before, failAlways)
				first.awaitOwning(2)
				c.Fill(t, topic, 0, 1)
				c.AwaitCommitted(t, group, topic, 0, 1)
				first.finish()

				second := start(test.after, failAlways)
				awaitRecords(t, c, topic+"-dlt", 1)
				second.wantOffsets(0, []int64{0})
			})
		})
	}
}

func TestStrayThatAppearsLaterIsRead(t *testing.T) {
	t.Parallel()
	eachWayToRead(t, func(t *testing.T, c *cluster, read wayToRead) {
		group, topic := newGroup(), c.Topic(t, 1)
		m := read(delaying(t, c, group, topic, succeed, time.Second)).start(brokerOf(c, searchOften()...))
		m.awaitEvent(hearken.EventStarted)

		stray := retryName(group, topic, time.Millisecond)
		c.Create(t, stray, 1)
		c.Produce(t, waitingRecord(stray, time.Millisecond, 0))
		c.AwaitCommitted(t, group, stray, 0, 1)
		m.awaitCalls(0, 1)
		m.finish() // before the stray is deleted
	})
}

func TestLateStrayInAnotherGroupIsReported(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		group, topic := newGroup(), c.Topic(t, 1)
		m := newMember(t, group, topic, succeed).start(brokerOf(c, searchOften()...))
		m.awaitEvent(hearken.EventStarted)

		stray := topic + "-retry"
		c.Create(t, stray, 1)
		c.Fill(t, stray, 0, 1)
		storeOffset(t, c, group+"-retry", kadm.Offset{Topic: stray, LeaderEpoch: -1})
		if event := m.awaitEvent(hearken.EventRiskySetting); event.Topic != stray {
			t.Errorf("the event names %q, want %q", event.Topic, stray)
		}
	})
}
