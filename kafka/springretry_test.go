package kafka_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

func TestSpringsNamesAndGroups(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	for name, test := range map[string]struct {
		spring     kafka.SpringRetry
		delays     []time.Duration
		visits     map[string]int64 // by suffix
		deadLetter string
	}{
		"one delay":     {kafka.SpringRetry{}, []time.Duration{ms, ms, ms, ms}, map[string]int64{"-retry": 4}, "-dlt"},
		"rising delays": {kafka.SpringRetry{}, []time.Duration{30 * ms, 60 * ms, 100 * ms, 100 * ms}, map[string]int64{"-retry-30": 1, "-retry-60": 1, "-retry-100": 2}, "-dlt"},
		"one group":     {kafka.SpringRetry{OneGroup: true}, []time.Duration{30 * ms, 60 * ms}, map[string]int64{"-retry-30": 1, "-retry-60": 1}, "-dlt"},
		"own suffixes": {
			kafka.SpringRetry{ByIndex: true, MultipleTopics: true, RetrySuffix: "-one", DeadLetterSuffix: "-one-dlt"},
			[]time.Duration{ms, ms, ms}, map[string]int64{"-one-0": 1, "-one-1": 1, "-one-2": 1}, "-one-dlt",
		},
	} {
		t.Run(name, func(t *testing.T) {
			kafkatest.Each(t, func(t *testing.T, c *cluster) {
				group, topic, broker := newGroup(), c.Topic(t, 1), brokerOf(c)
				broker.SpringRetry = &test.spring
				c.DeleteLater(t, topic+test.deadLetter)
				for suffix := range test.visits {
					c.DeleteLater(t, topic+suffix)
				}
				c.Fill(t, topic, 0, 1)
				m := delaying(t, c, group, topic, failAlways, test.delays...).start(broker)
				m.awaitEvent(hearken.EventStarted)
				awaitRecords(t, c, topic+test.deadLetter, 1)

				for suffix, visits := range test.visits {
					reader := group + suffix
					if test.spring.OneGroup {
						reader = group
					}
					c.AwaitCommitted(t, reader, topic+suffix, 0, visits)
				}
				m.finish()
				m.wantOffsets(0, slices.Repeat([]int64{0}, 1+len(test.delays)))
				if first := m.eventsOf(hearken.EventAssigned)[0]; !test.spring.OneGroup && first.Topic != topic {
					t.Errorf("the listener started with %s, before its own topic had a position", first.Topic)
				}
			})
		})
	}
}

func TestSpringsWaitingRecordsAreNeitherRepeatedNorSkipped(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		group, topic, broker := newGroup(), c.Topic(t, 1), brokerOf(c)
		broker.SpringRetry = &kafka.SpringRetry{}
		ours, others := topic+"-retry", topic+"-retry-5000"
		for _, name := range []string{ours, others} {
			c.Create(t, name, 1)
			c.Fill(t, name, 0, 3)
		}
		storeOffset(t, c, group+"-retry", kadm.Offset{Topic: ours, At: 2, LeaderEpoch: -1})

		m := delaying(t, c, group, topic, succeed, time.Millisecond).start(broker)
		c.AwaitCommitted(t, group+"-retry", ours, 0, 3)
		m.finish()
		if len(m.calls) != 1 || string(m.calls[0].Key) != "2" {
			t.Errorf("the calls were %v, want one for the record that Spring had not finished", m.calls)
		}
		if event := m.awaitEvent(hearken.EventRiskySetting); event.Topic != others {
			t.Errorf("the event names %q, want the other listener's topic", event.Topic)
		}
	})
}

func TestBusyTopicStarvesNoRetryGroup(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, broker, returned := c.Topic(t, 1), brokerOf(c), make(chan struct{})
		broker.SpringRetry = &kafka.SpringRetry{}
		c.DeleteLater(t, topic+"-retry")
		c.Fill(t, topic, 0, 50)
		m := delaying(t, c, newGroup(), topic, func(_ context.Context, m message) error {
			switch {
			case m.Attempt > 1:
				close(returned)
			case m.Offset == 0:
				return errBad
			default:
				m.Send(hearken.Outgoing{Topic: topic}) // so that it never runs dry
			}
			return nil
		}, 100*time.Millisecond)
		m.start(broker)
		receive(t, returned)
		m.finish()
	})
}
