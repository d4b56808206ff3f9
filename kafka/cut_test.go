package kafka_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// cutFirstEpoch makes the fake say that what its first leader wrote ends at the offset.
func cutFirstEpoch(c *cluster, topic string, offset int64) {
	c.Fake.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		req := r.(*kmsg.OffsetForLeaderEpochRequest)
		if req.Topics[0].Partitions[0].LeaderEpoch != 0 {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		resp.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{
			Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: offset}},
		}}
		return resp, nil, true
	})
}

// leaveCheckpoint runs a member that finishes all below the horizon but offset 5.
func leaveCheckpoint(t *testing.T, c *cluster, group, topic string, horizon int) {
	t.Helper()
	m := newMember(t, group, topic, func(_ context.Context, msg message) error {
		if msg.Offset == 5 {
			return hearken.RetryAfter(time.Hour, nil)
		}
		return nil
	})
	m.Order = hearken.Unordered
	m.start(brokerOf(c))
	kafkatest.Eventually(t, "every record", func() bool { return len(m.offsets(0)) == horizon })
	m.finish()
}

// startLeaderless starts a member that cannot list the log's bounds until it owns the partition.
func startLeaderless(t *testing.T, c *cluster, group, topic string) *member {
	t.Helper()
	fault := c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.OffsetNotAvailable, Count: -1})
	defer fault.Remove()
	m := newMember(t, group, topic, succeed).start(brokerOf(c))
	m.awaitOwning(1)
	return m
}

func TestCheckpointAfterALeaderChange(t *testing.T) {
	t.Parallel()
	kept := append([]int64{5}, span(15, 20)...)
	for name, tt := range map[string]struct {
		cut, leaderless bool
		want            []int64
	}{
		"whole":             {want: kept},
		"whole, leaderless": {leaderless: true, want: kept},
		"cut":               {cut: true, want: span(5, 20)},
		"cut, leaderless":   {cut: true, leaderless: true, want: span(5, 20)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := kafkatest.Fake(t)
			topic, group := c.Topic(t, 1), newGroup()
			c.Fill(t, topic, 0, 10)
			if !tt.cut {
				c.Fake.ShufflePartitionLeaders() // so the checkpoint spans two epochs
			}
			c.Fill(t, topic, 0, 5)
			leaveCheckpoint(t, c, group, topic, 15)
			c.Fake.ShufflePartitionLeaders()
			c.Fill(t, topic, 0, 5)
			if tt.cut {
				cutFirstEpoch(c, topic, 10)
			}

			var m *member
			if tt.leaderless {
				m = startLeaderless(t, c, group, topic)
			} else {
				m = newMember(t, group, topic, succeed).start(brokerOf(c))
			}
			c.AwaitCommitted(t, group, topic, 0, 20)
			m.wantOffsets(0, tt.want)
			if discarded := len(m.eventsOf(hearken.EventCheckpointDiscarded)) > 0; discarded != tt.cut {
				t.Errorf("reported a discarded checkpoint: %v, want %v", discarded, tt.cut)
			}
		})
	}
}

func TestOutOfRangeWithinTheLogRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, epoch := range []int32{-1, 0} {
		c := kafkatest.Fake(t)
		topic, group := c.Topic(t, 1), newGroup()
		c.Fill(t, topic, 0, 10)
		storeOffset(t, c, group, kadm.Offset{Topic: topic, At: 8, LeaderEpoch: epoch})
		c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: topic, Err: kerr.OffsetOutOfRange})
		m := newMember(t, group, topic, succeed).start(brokerOf(c))
		c.AwaitCommitted(t, group, topic, 0, 10)
		m.wantOffsets(0, span(8, 10))
	}
}

func TestOutOfRangeGoesOnFromTheCut(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, group := c.Topic(t, 1), newGroup()
	c.Fill(t, topic, 0, 5)
	m := newMember(t, group, topic, succeed).start(brokerOf(c))
	c.AwaitCommitted(t, group, topic, 0, 5)

	cutFirstEpoch(c, topic, 3)
	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: topic, Err: kerr.OffsetOutOfRange})
	m.awaitEvent(hearken.EventLost)
	m.awaitEvent(hearken.EventPositionReset)
	c.Fill(t, topic, 0, 1)
	c.AwaitCommitted(t, group, topic, 0, 6)
	m.wantOffsets(0, slices.Concat(span(0, 5), span(3, 6)))
}

type idleSink struct{}

func (idleSink) Assign([]*driver.Assignment) {}
func (idleSink) Revoke([]*driver.Assignment) {}
func (idleSink) Lose([]*driver.Assignment)   {}

func TestCutIsNoticedAfterARewind(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t, kfake.NumBrokers(2))
	topic := c.Topic(t, 1)
	c.Fill(t, topic, 0, 10)
	ctx, cancel := context.WithTimeout(t.Context(), kafkatest.Patience)
	defer cancel()
	consumer, err := brokerOf(c).Subscribe(ctx, driver.Subscription{
		Group: newGroup(), Topics: []string{topic}, NoDeadLetter: true, BufferRecords: 1000, BufferBytes: 1 << 20,
	})
	must(t, err)
	defer consumer.Close(ctx)
	must(t, consumer.Start(idleSink{}))
	var first *driver.Assignment
	for next := int64(0); next < 10; {
		fetched, err := consumer.Fetch(ctx)
		must(t, err)
		first, next = fetched[0].Assignment, fetched[0].Next
	}

	consumer.Pause(first)
	consumer.Rewind(map[*driver.Assignment]int64{first: 8})
	cutFirstEpoch(c, topic, 4)
	c.Fake.ShufflePartitionLeaders()
	consumer.Resume(first)
	fetched, err := consumer.Fetch(ctx)
	must(t, err)
	if fetched[0].Assignment == first {
		t.Errorf("reading went on at %d, in a log that was cut to 4", fetched[0].Records.Offset(0))
	}
}
