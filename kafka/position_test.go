package kafka_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/checkpoint"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// transact writes one transaction for each count, of that many records.
func transact(t *testing.T, c *cluster, topic string, end kgo.TransactionEndTry, counts ...int) {
	t.Helper()
	client := c.Client(t, kgo.TransactionalID(kafkatest.Name("txn")))
	for _, count := range counts {
		must(t, client.BeginTransaction())
		for range count {
			must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("v")}).FirstErr())
		}
		must(t, client.EndTransaction(t.Context(), end))
	}
	// The marker is written after the transaction is reported done.
	kafkatest.Eventually(t, "the last marker", func() bool {
		stable, _ := c.Admin.ListCommittedOffsets(t.Context(), topic)
		ends, _ := c.Admin.ListEndOffsets(t.Context(), topic)
		return stable[topic][0].Offset == ends[topic][0].Offset
	})
}

func permutations(of []int64) [][]int64 {
	if len(of) == 0 {
		return [][]int64{nil}
	}
	var all [][]int64
	for i, last := range of {
		for _, rest := range permutations(slices.Concat(of[:i], of[i+1:])) {
			all = append(all, append(rest, last))
		}
	}
	return all
}

func TestAcksInAnyOrderAcrossOffsetGaps(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := c.Topic(t, 1)
		transact(t, c, topic, kgo.TryCommit, 1, 1, 1, 1)
		offsets := []int64{0, 2, 4, 6}
		var group string
		for _, order := range permutations(offsets) {
			group = newGroup()
			m := newMember(t, group, topic, nil)
			deliveries := m.async()
			m.start(brokerOf(c))
			acks := map[int64]hearken.Ack{}
			for range offsets {
				d := receive(t, deliveries)
				acks[d.Offset] = d.ack
			}
			for i, offset := range order {
				acks[offset].Done(nil)
				c.AwaitCommitted(t, group, topic, 0, slices.Min(append(slices.Clone(order[i+1:]), 8)))
			}
			m.finish()
		}

		c.Fill(t, topic, 0, 1)
		m := newMember(t, group, topic, succeed).start(brokerOf(c))
		c.AwaitCommitted(t, group, topic, 0, 9)
		m.wantOffsets(0, []int64{8})
	})
}

func TestMarkersAndAbortedRecordsAreCommittedPastButNeverHandled(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 1), newGroup()
		transact(t, c, topic, kgo.TryCommit, 3)
		release := make(chan struct{})
		m := newMember(t, group, topic, func(_ context.Context, msg message) error {
			if msg.Offset == 2 {
				<-release
			}
			return nil
		}).start(brokerOf(c))

		c.AwaitCommitted(t, group, topic, 0, 2)
		close(release)
		c.AwaitCommitted(t, group, topic, 0, 4)
		transact(t, c, topic, kgo.TryAbort, 2)
		c.AwaitCommitted(t, group, topic, 0, 7)
		m.wantOffsets(0, span(0, 3))
	})
}

// lagging starts a member that is stuck at offset 0 of 100, with only the first
// few fetched, and deletes all below 60. Closing the channel lets it go on.
func lagging(t *testing.T, c *cluster, topic, group string, opts ...kgo.Opt) (*member, chan struct{}) {
	for range 10 {
		batch := make([]*kgo.Record, 10)
		for i := range batch {
			batch[i] = &kgo.Record{Topic: topic, Value: noise(200)}
		}
		c.Produce(t, batch...)
	}
	release := make(chan struct{})
	m := newMember(t, group, topic, func(context.Context, message) error { <-release; return nil })
	m.Buffer.Records = 5
	m.start(brokerOf(c, append(opts, kgo.FetchMaxBytes(1024))...))
	kafkatest.Eventually(t, "the first call", func() bool { return len(m.offsets(0)) > 0 })
	c.Truncate(t, topic, 0, 60)
	return m, release
}

func TestRetentionPassesARunningListener(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 1), newGroup()
		m, release := lagging(t, c, topic, group)
		close(release)
		c.AwaitCommitted(t, group, topic, 0, 100)
		lost := m.awaitEvent(hearken.EventRecordsLost)
		if lost.Offset+lost.Count != 60 {
			t.Errorf("reported %d lost from %d, want all up to 60", lost.Count, lost.Offset)
		}
		m.wantOffsets(0, append(span(0, lost.Offset), span(60, 100)...))
	})
}

func TestRetentionStopsAListenerThatMayNotReset(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		m, release := lagging(t, c, c.Topic(t, 1), newGroup(), kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()))
		close(release)
		wantError(t, m.wait(), "from offset 60", "kgo.ConsumeResetOffset")
	})
}

// storeCheckpoint commits offset 5, with all but the pending done below the horizon.
func storeCheckpoint(t *testing.T, c *cluster, group, topic, idOf string, horizon int64, pending ...int64) {
	t.Helper()
	topics, err := c.Admin.ListTopics(t.Context(), idOf)
	must(t, err)
	progress := driver.Progress{Offset: 5, Horizon: horizon, Pending: []driver.Pending{{Offset: 5}}}
	for _, offset := range pending {
		progress.Pending = append(progress.Pending, driver.Pending{Offset: offset})
	}
	metadata := checkpoint.Encode(progress, topics[idOf].ID, checkpoint.NoEpoch, checkpoint.DefaultLimit)
	storeOffset(t, c, group, kadm.Offset{Topic: topic, At: 5, LeaderEpoch: -1, Metadata: metadata})
}

func TestStoredCheckpointMeetsAChangedLog(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		horizon, start int64
		otherTopic     bool
		want           []int64
		event          hearken.EventKind
	}{
		"unchanged":           {horizon: 21, want: append([]int64{5, 15}, span(21, 60)...), event: hearken.EventStarted},
		"retention passed it": {horizon: 21, start: 50, want: span(50, 60), event: hearken.EventRecordsLost},
		"retention inside it": {horizon: 21, start: 10, want: append([]int64{15}, span(21, 60)...), event: hearken.EventRecordsLost},
		"log ends inside it":  {horizon: 70, want: span(5, 60), event: hearken.EventCheckpointDiscarded},
		"of an earlier topic": {horizon: 21, otherTopic: true, want: span(5, 60), event: hearken.EventCheckpointDiscarded},
	}
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		for name, tt := range tests {
			t.Run(name, func(t *testing.T) {
				topic, group := c.Topic(t, 1), newGroup()
				c.Fill(t, topic, 0, 60)
				c.Truncate(t, topic, 0, tt.start)
				idOf := topic
				if tt.otherTopic {
					idOf = c.Topic(t, 1)
				}
				storeCheckpoint(t, c, group, topic, idOf, tt.horizon, 15)

				m := newMember(t, group, topic, succeed).start(brokerOf(c))
				c.AwaitCommitted(t, group, topic, 0, 60)
				m.wantOffsets(0, tt.want)
				if e := m.awaitEvent(tt.event); tt.start > 0 && (e.Offset != 5 || e.Count != tt.start-5) {
					t.Errorf("reported %d lost from %d, want %d from 5", e.Count, e.Offset, tt.start-5)
				}
			})
		}
	})
}

func TestNoStoredOffset(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, began := c.Topic(t, 1), time.Now().Add(-time.Hour)
		for i := range 10 {
			c.Produce(t, &kgo.Record{Topic: topic, Timestamp: began.Add(time.Duration(i) * time.Minute)})
		}
		c.Truncate(t, topic, 0, 2)
		from := func(offset kgo.Offset) []kgo.Opt { return []kgo.Opt{kgo.ConsumeStartOffset(offset)} }
		for name, tt := range map[string]struct {
			opts []kgo.Opt
			want int64
		}{
			"default":    {nil, 2},
			"end":        {from(kgo.NewOffset().AtEnd()), 10},
			"reset":      {[]kgo.Opt{kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd())}, 2},
			"no reset":   {[]kgo.Opt{kgo.ConsumeResetOffset(kgo.NoResetOffset())}, 2},
			"exact":      {from(kgo.NewOffset().At(4)), 4},
			"time":       {from(kgo.NewOffset().AfterMilli(began.Add(330 * time.Second).UnixMilli())), 6},
			"later time": {from(kgo.NewOffset().AfterMilli(time.Now().UnixMilli())), 10},
		} {
			t.Run(name, func(t *testing.T) {
				group := newGroup()
				m := newMember(t, group, topic, succeed).start(brokerOf(c, tt.opts...))
				if got := m.awaitEvent(hearken.EventNoStoredOffset).Offset; got != tt.want {
					t.Errorf("reported a start at %d, want %d", got, tt.want)
				}
				c.AwaitCommitted(t, group, topic, 0, 10)
				m.wantOffsets(0, span(tt.want, 10))
			})
		}
		t.Run("required", func(t *testing.T) {
			m := newMember(t, newGroup(), topic, succeed)
			wantError(t, refusal(t, m, brokerOf(c, from(kgo.NewOffset().AtCommitted())...)), "has no offset", topic)
		})
	})
}

func TestStoredOffsetPastTheEnd(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 1), newGroup()
		c.Fill(t, topic, 0, 3)
		storeOffset(t, c, group, kadm.Offset{Topic: topic, At: 500, LeaderEpoch: -1, Metadata: "another client's text"})
		m := newMember(t, group, topic, succeed).start(brokerOf(c))
		c.AwaitCommitted(t, group, topic, 0, 3)
		m.awaitEvent(hearken.EventPositionReset)
		m.wantOffsets(0, span(0, 3))
	})
}

func TestStartAtTheEndIsStoredBeforeAnyRecord(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, group := c.Topic(t, 1), newGroup()
	c.Fill(t, topic, 0, 10)
	broker := brokerOf(c, kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd()))
	m := newMember(t, group, topic, succeed)
	m.Policy.Attempts = hearken.Forever // so no crash marker forces a commit
	m.start(broker).awaitOwning(1)
	m.finish()

	c.Fill(t, topic, 0, 5)
	m = newMember(t, group, topic, succeed).start(broker)
	c.AwaitCommitted(t, group, topic, 0, 15)
	m.wantOffsets(0, span(10, 15))
}

// The group stored offset 8 under the first leader, whose log ended at 5 when the
// second took over. So the records from 5 on are not those that it read.
func TestLogWasCutAndGrewBackWhileStopped(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, group := c.Topic(t, 1), newGroup()
	c.Fill(t, topic, 0, 5)
	c.Fake.ShufflePartitionLeaders()
	c.Fill(t, topic, 0, 5)
	storeOffset(t, c, group, kadm.Offset{Topic: topic, At: 8, LeaderEpoch: 0})

	m := newMember(t, group, topic, succeed).start(brokerOf(c))
	c.AwaitCommitted(t, group, topic, 0, 10)
	m.awaitEvent(hearken.EventPositionReset)
	m.wantOffsets(0, span(5, 10))
}

func TestLeaderMovesRepeatNothing(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, group := c.Topic(t, 1), newGroup()
	for round := range int64(3) {
		m := newMember(t, group, topic, succeed).start(brokerOf(c))
		for move := range int64(2) {
			c.Fake.ShufflePartitionLeaders()
			c.Fill(t, topic, 0, 5)
			c.AwaitCommitted(t, group, topic, 0, 10*round+5*(move+1))
		}
		m.finish()
		m.wantOffsets(0, span(10*round, 10*round+10))
		if resets := m.eventsOf(hearken.EventPositionReset); len(resets) > 0 {
			t.Errorf("reported %q", resets[0].Message)
		}
	}
	stored, err := c.Admin.FetchOffsets(t.Context(), group)
	must(t, err)
	if got, want := stored[topic][0].LeaderEpoch, c.Fake.PartitionInfo(topic, 0).Epoch; got != want {
		t.Errorf("committed leader epoch %d, want %d", got, want)
	}
}
