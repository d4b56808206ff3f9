package kafka_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

func TestFetchErrorIsReportedOnlyIfItLasts(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, group := c.Topic(t, 1), newGroup()
	c.Fill(t, topic, 0, 3)
	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: topic, Err: kerr.NotLeaderForPartition, Count: 8})
	m := newMember(t, group, topic, succeed).start(brokerOf(c))
	c.AwaitCommitted(t, group, topic, 0, 3)

	corrupt := c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: topic, Err: kerr.CorruptMessage, Count: -1})
	wantError(t, m.awaitEvent(hearken.EventBrokerDown).Err, topic, "CORRUPT_MESSAGE")
	corrupt.Remove()
	c.Fill(t, topic, 0, 3)
	m.awaitEvent(hearken.EventBrokerUp)
	c.AwaitCommitted(t, group, topic, 0, 6)
	if downs := m.eventsOf(hearken.EventBrokerDown); len(downs) != 1 {
		t.Errorf("reported %d outages, want 1", len(downs))
	}
}
