package kafka_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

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

func TestStrayThatAppearsLaterIsReported(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		group, topic := newGroup(), c.Topic(t, 1)
		often := []kgo.Opt{kgo.MetadataMinAge(100 * time.Millisecond), kgo.MetadataMaxAge(500 * time.Millisecond)}
		m := delaying(t, c, group, topic, succeed, time.Second).start(brokerOf(c, often...))
		m.awaitEvent(hearken.EventStarted)

		stray := retryName(group, topic, time.Minute)
		c.Create(t, stray, 1)
		c.Produce(t, waitingRecord(stray, time.Minute, 0))
		if event := m.awaitEvent(hearken.EventRiskySetting); event.Topic != stray {
			t.Errorf("the event names %q, want %q", event.Topic, stray)
		}
	})
}
