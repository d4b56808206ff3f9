package kafka_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/internal/wire"
	"github.com/hearken-go/hearken/kafka"
)

func failAlways(context.Context, message) error { return errBad }

func retryName(group, topic string, delay time.Duration) string {
	return fmt.Sprintf("%s.%s.retry.%d", group, topic, delay.Milliseconds())
}

// delaying is a member that makes one call, and one more after each delay.
func delaying(t *testing.T, c *cluster, group, topic string, h handle, delays ...time.Duration) *member {
	m := newMember(t, group, topic, h)
	m.Policy = hearken.Policy{Attempts: 1, Later: delays}
	for _, delay := range delays {
		c.DeleteLater(t, retryName(group, topic, delay))
	}
	return m
}

func awaitRecords(t *testing.T, c *cluster, topic string, n int) (records []*kgo.Record) {
	t.Helper()
	kafkatest.Eventually(t, fmt.Sprintf("%d records in %s", n, topic), func() bool {
		records = c.ReadAll(t, topic)
		return len(records) >= n
	})
	return records
}

// waitingRecord is what a listener writes to a retry topic, by a clock that is off by skew.
func waitingRecord(topic string, delay, skew time.Duration) *kgo.Record {
	now := time.Now().Add(skew)
	ticket := fmt.Appendf(nil, "v1 attempts=1 stage=1 due=%d", now.Add(delay).UnixMilli())
	return &kgo.Record{Topic: topic, Timestamp: now, Headers: []kgo.RecordHeader{{Key: wire.RetryHeader, Value: ticket}}}
}

func TestRetryTopicsAreCreatedToOutlastTheirDelays(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		const day, limit = 24 * time.Hour, 2_000_000
		group, topic := newGroup(), c.Topic(t, 3, "max.message.bytes="+strconv.Itoa(limit))
		delaying(t, c, group, topic, succeed, time.Second, time.Second, 30*day).start(brokerOf(c)).awaitOwning(9)

		for delay, kept := range map[time.Duration]time.Duration{time.Second: 7*day + time.Second, 30 * day: 60 * day} {
			name := retryName(group, topic, delay)
			awaitPartitions(t, c, name, 3)
			want := map[string]string{"cleanup.policy": "delete", "retention.bytes": "-1", "retention.ms": fmt.Sprint(kept.Milliseconds())}
			for key, value := range want {
				if got := configOf(t, c, name, key); got != value {
					t.Errorf("%s has %s=%s, want %s", name, key, got, value)
				}
			}
			if got, _ := strconv.Atoi(configOf(t, c, name, "max.message.bytes")); got < limit+wire.HeaderBudget {
				t.Errorf("%s admits %d bytes, which leaves no room for the headers", name, got)
			}
		}
	})
}

func TestUnfitRetryTopicsAreAllNamed(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		group, topic, broker := newGroup(), c.Topic(t, 1), brokerOf(c)
		compacted, brief := retryName(group, topic, time.Second), retryName(group, topic, time.Hour)
		c.Create(t, compacted, 1, "cleanup.policy=compact")
		c.Create(t, brief, 1, "retention.ms=60000")
		c.Fill(t, topic, 0, 1)
		broker.NoCreate = true
		err := refusal(t, delaying(t, c, group, topic, succeed, time.Second, time.Minute, 2*time.Minute, time.Hour), broker)
		wantError(t, err, compacted+`" is compacted`, brief+`" has retention.ms=60000`,
			retryName(group, topic, time.Minute)+`" does not exist`, retryName(group, topic, 2*time.Minute)+`" does not exist`)
	})
}

func TestRetryTopicIsNotAlsoASource(t *testing.T) {
	t.Parallel()
	c, group := kafkatest.Fake(t), newGroup()
	m := delaying(t, c, group, "orders", succeed, time.Second)
	m.Topics = append(m.Topics, retryName(group, "orders", time.Second))
	wantError(t, refusal(t, m, brokerOf(c)), "is a retry topic of the listener")
}

func TestRetryTopicsIgnoreTheStartOffset(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]kgo.Offset{"end": kgo.NewOffset().AtEnd(), "committed": kgo.NewOffset().AtCommitted()} {
		t.Run(name, func(t *testing.T) {
			kafkatest.Each(t, func(t *testing.T, c *cluster) {
				group, topic := newGroup(), c.Topic(t, 1)
				retries := retryName(group, topic, time.Millisecond)
				c.Create(t, retries, 1)
				c.Produce(t, waitingRecord(retries, time.Millisecond, 0))
				storeOffset(t, c, group, kadm.Offset{Topic: topic, LeaderEpoch: -1})
				m := delaying(t, c, group, topic, succeed, time.Millisecond).start(brokerOf(c, kgo.ConsumeStartOffset(start)))
				c.AwaitCommitted(t, group, retries, 0, 1)
				if calls := len(m.offsets(0)); calls != 1 {
					t.Errorf("%d calls for the record that waited", calls)
				}
			})
		})
	}
}

func TestRetryFromASkewedClock(t *testing.T) {
	const delay = 500 * time.Millisecond
	for skew, least := range map[time.Duration]time.Duration{5 * time.Minute: delay, -5 * time.Minute: 0} {
		t.Run(skew.String(), func(t *testing.T) {
			kafkatest.Each(t, func(t *testing.T, c *cluster) {
				group, topic, called := newGroup(), c.Topic(t, 1), make(chan time.Time, 1)
				delaying(t, c, group, topic, func(context.Context, message) error {
					called <- time.Now()
					return nil
				}, delay).start(brokerOf(c)).awaitOwning(2)
				written := time.Now()
				c.Produce(t, waitingRecord(retryName(group, topic, delay), delay, skew))
				if waited := receive(t, called).Sub(written); waited < least {
					t.Errorf("the record waited %v, want at least %v", waited, least)
				}
			})
		})
	}
}

func TestRemovedDelayStrandsNothing(t *testing.T) {
	t.Parallel()
	for name, spring := range map[string]*kafka.SpringRetry{"own": nil, "spring": {}} {
		t.Run(name, func(t *testing.T) {
			kafkatest.Each(t, func(t *testing.T, c *cluster) {
				const delay = 2 * time.Second
				group, topic, broker := newGroup(), c.Topic(t, 1), brokerOf(c)
				stray := retryName(group, topic, delay)
				if broker.SpringRetry = spring; spring != nil {
					stray = topic + "-retry"
					c.DeleteLater(t, stray)
				}
				before := delaying(t, c, group, topic, func(ctx context.Context, m message) error {
					if m.Attempt > 1 {
						return hearken.RetryAfter(time.Hour, errBad) // leave it to the next run
					}
					return errBad
				}, delay).start(broker)
				before.awaitOwning(2)
				c.Fill(t, topic, 0, 1)
				c.AwaitCommitted(t, group, topic, 0, 1)
				before.finish()

				after := delaying(t, c, group, topic, failAlways).start(broker)
				awaitRecords(t, c, topic+"-dlt", 1)
				after.wantOffsets(0, []int64{0})

				_, err := c.Admin.DeleteTopic(t.Context(), stray)
				must(t, err)
				after.awaitEvent(hearken.EventLost)
				c.Fill(t, topic, 0, 1)
				c.AwaitCommitted(t, group, topic, 0, 2)
				after.finish()
			})
		})
	}
}

func TestListenerStartsWhenTopicsCannotBeListed(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic := c.Topic(t, 1)
	c.Fake.ControlKey(kmsg.Metadata.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		c.Fake.KeepControl()
		if req.(*kmsg.MetadataRequest).Topics == nil {
			return nil, errBad, true
		}
		return nil, nil, false
	})
	m := newMember(t, newGroup(), topic, succeed).start(brokerOf(c, kgo.RequestRetries(1)))
	m.awaitOwning(1)
	if event := m.awaitEvent(hearken.EventRiskySetting); !strings.Contains(event.Message, "removed delays") {
		t.Errorf("the event says %q", event.Message)
	}
}
