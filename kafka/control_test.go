package kafka_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

// eachAtOnce runs the test on each cluster, beside the others.
func eachAtOnce(t *testing.T, name string, test func(*testing.T, *cluster)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		kafkatest.Each(t, test)
	})
}

// awaitLag waits until the member's first partition has the lag.
func (m *member) awaitLag(want int64) {
	m.t.Helper()
	kafkatest.Eventually(m.t, "the lag to be current", func() bool {
		partitions := m.Status().Partitions
		return len(partitions) > 0 && partitions[0].Lag == want
	})
}

func wantProbe(t *testing.T, name string, probe http.Handler, want int) {
	t.Helper()
	answer := httptest.NewRecorder()
	probe.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
	if answer.Code != want {
		t.Errorf("%s answered %d, want %d: %s", name, answer.Code, want, answer.Body)
	}
}

// fillByMinute writes n records a minute apart, and returns the time of the first.
func fillByMinute(t *testing.T, c *cluster, topic string, n int) time.Time {
	began := time.Now().Add(-time.Hour)
	for i := range n {
		c.Produce(t, &kgo.Record{Topic: topic, Timestamp: began.Add(time.Duration(i) * time.Minute)})
	}
	return began
}

func TestStartAppliesOnceTheOffsetsAreGone(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 1), newGroup()
		began := fillByMinute(t, c, topic, 10)
		c.Truncate(t, topic, 0, 2)
		starting := func(t *testing.T, at hearken.Position) *member {
			m := newMember(t, group, topic, succeed)
			m.Start = at
			return m
		}
		broker := brokerOf(c, kgo.ConsumeStartOffset(kgo.NewOffset().At(8))) // Start wins
		for want, at := range map[int64]hearken.Position{
			2:  hearken.Earliest(),
			4:  hearken.AtOffset(4),
			6:  hearken.AtTime(began.Add(330 * time.Second)),
			8:  {},
			10: hearken.Latest(),
		} {
			m := starting(t, at).start(broker)
			if got := m.awaitEvent(hearken.EventNoStoredOffset).Offset; got != want {
				t.Errorf("reported a start at %d, want %d", got, want)
			}
			c.AwaitCommitted(t, group, topic, 0, 10)
			m.finish()
			m.wantOffsets(0, span(want, 10))

			guarded := starting(t, hearken.RequireStored()).start(broker)
			guarded.awaitEvent(hearken.EventStarted)
			guarded.finish()
			_, err := c.Admin.DeleteGroup(t.Context(), group)
			must(t, err)
		}
		wantError(t, refusal(t, starting(t, hearken.RequireStored()), broker), "has no offset", topic, "Listener.Start")
	})
}

func TestStartDoesNotApplyToRetryTopics(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 1), newGroup()
		retry := retryName(group, topic, time.Millisecond)
		c.Create(t, retry, 1)
		c.Produce(t, waitingRecord(retry, time.Millisecond, 0))
		m := delaying(t, c, group, topic, succeed, time.Millisecond)
		m.Start = hearken.Latest()
		m.start(brokerOf(c))
		c.AwaitCommitted(t, group, retry, 0, 1)
		m.awaitCalls(0, 1)
	})
}

func TestUsersPauseOutlastsItsAssignment(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		topic, group := c.Topic(t, 2), newGroup()
		a := newMember(t, group, topic, succeed).start(broker)
		a.awaitOwning(2)
		a.Pause()
		b := newMember(t, group, topic, succeed).start(broker)
		b.awaitOwning(1)
		moved := b.owned()[0]
		b.finish()
		a.awaitOwning(2)

		c.Fill(t, topic, moved, 10)
		c.Fill(t, topic, 1-moved, 10)
		a.Resume(hearken.Partition{Topic: topic, ID: 1 - moved})
		c.AwaitCommitted(t, group, topic, 1-moved, 10)
		a.wantOffsets(moved, nil)
		a.Resume()
		c.AwaitCommitted(t, group, topic, moved, 10)
		a.wantOffsets(moved, span(0, 10))
	})
}

func TestLagGrowsAndRetentionPassesWhilePaused(t *testing.T) {
	t.Parallel()
	eachWayToRead(t, func(t *testing.T, c *cluster, read wayToRead) {
		topic, group := c.Topic(t, 1), newGroup()
		c.Fill(t, topic, 0, 10)
		m := read(newMember(t, group, topic, succeed)).start(brokerOf(c))
		c.AwaitCommitted(t, group, topic, 0, 10)
		m.Pause()
		c.Fill(t, topic, 0, 90)
		m.awaitLag(90)
		wantProbe(t, "Ready", hearken.Ready(m.Listener), http.StatusOK)

		c.Truncate(t, topic, 0, 60)
		m.Resume()
		c.AwaitCommitted(t, group, topic, 0, 100)
		m.wantOffsets(0, append(span(0, 10), span(60, 100)...))
		if lost := m.awaitEvent(hearken.EventRecordsLost); lost.Offset != 10 || lost.Count != 50 {
			t.Errorf("reported %d lost from %d, want 50 from 10", lost.Count, lost.Offset)
		}
		m.awaitLag(0)
	})
}

func TestProbesPassThroughAnOutage(t *testing.T) {
	t.Parallel()
	eachWayToRead(t, func(t *testing.T, c *cluster, read wayToRead) {
		topic, group, network := c.Topic(t, 1), newGroup(), &link{}
		m := read(newMember(t, group, topic, succeed))
		wantProbe(t, "Ready", hearken.Ready(m.Listener), http.StatusServiceUnavailable)
		m.start(brokerOf(c, kgo.Dialer(network.dial))).awaitEvent(hearken.EventStarted)

		network.setDown(true)
		m.awaitEvent(hearken.EventBrokerDown)
		wantProbe(t, "Ready", hearken.Ready(m.Listener), http.StatusOK)
		wantProbe(t, "Live", hearken.Live(m.Listener), http.StatusOK)
		c.Fill(t, topic, 0, 3)
		network.setDown(false)
		c.AwaitCommitted(t, group, topic, 0, 3)
	})
}
