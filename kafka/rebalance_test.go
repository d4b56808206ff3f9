package kafka_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

// eachProtocol runs the test on each cluster under each way of rebalancing.
func eachProtocol(t *testing.T, test func(*testing.T, *cluster, *kafka.Broker)) {
	for name, opt := range map[string]kgo.Opt{
		"eager":       kgo.Balancers(kgo.StickyBalancer()),
		"cooperative": kgo.Balancers(kgo.CooperativeStickyBalancer()),
		"server-side": kgo.ServerSideBalancer(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kafkatest.Each(t, func(t *testing.T, c *cluster) { test(t, c, brokerOf(c, opt, kgo.RebalanceTimeout(3*time.Second))) })
		})
	}
}

func TestMemberWithNoPartitionsStarts(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		topic, group := c.Topic(t, 1), newGroup()
		newMember(t, group, topic, succeed).start(broker).awaitEvent(hearken.EventStarted)
		newMember(t, group, topic, succeed).start(broker).awaitEvent(hearken.EventStarted)
	})
}

func TestLateAcksSettleNothingAfterARebalance(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		topic, group := c.Topic(t, 4), newGroup()
		for p := range int32(4) {
			c.Fill(t, topic, p, 5)
		}
		a, b := newMember(t, group, topic, nil), newMember(t, group, topic, nil)
		toA, toB := a.async(), b.async()
		a.Grace = 50 * time.Millisecond
		a.start(broker)
		var old []delivery
		for range 20 {
			old = append(old, receive(t, toA))
		}
		b.start(broker).awaitOwning(2)
		a.awaitOwning(2)

		for _, d := range slices.Backward(old) {
			d.ack.Done(nil)
		}
		go ackAll(t.Context(), toA)
		for _, p := range a.owned() {
			c.AwaitCommitted(t, group, topic, p, 5)
		}
		for _, p := range b.owned() {
			if offset, _ := c.Committed(t, group, topic, p); offset > 0 {
				t.Errorf("partition %d is committed at %d, though its owner has finished nothing", p, offset)
			}
		}

		go ackAll(t.Context(), toB)
		for p := range int32(4) {
			c.Fill(t, topic, p, 1)
			c.AwaitCommitted(t, group, topic, p, 6)
		}
	})
}

func ackAll(ctx context.Context, deliveries <-chan delivery) {
	for {
		select {
		case d := <-deliveries:
			d.ack.Done(nil)
		case <-ctx.Done():
			return
		}
	}
}

func TestOverrunningHandlerCannotMoveTheNextOwnersCommit(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		topic, group := c.Topic(t, 2), newGroup()
		c.Fill(t, topic, 0, 100)
		c.Fill(t, topic, 1, 100)
		release := make(chan struct{})
		a := newMember(t, group, topic, func(_ context.Context, msg message) error {
			if msg.Offset == 10 {
				<-release
			}
			return nil
		})
		a.Grace = 50 * time.Millisecond
		a.start(broker)
		c.AwaitCommitted(t, group, topic, 0, 10)
		c.AwaitCommitted(t, group, topic, 1, 10)

		b := newMember(t, group, topic, succeed).start(broker)
		b.awaitOwning(1)
		moved := b.owned()[0]
		c.AwaitCommitted(t, group, topic, moved, 100)
		close(release)
		c.AwaitCommitted(t, group, topic, 1-moved, 100)
		a.finish()

		if offset, _ := c.Committed(t, group, topic, moved); offset != 100 {
			t.Errorf("the commit moved to %d", offset)
		}
		b.wantOffsets(moved, span(10, 100))
	})
}

func TestBackOffLongerThanTheRebalanceTimeoutEvictsNobody(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		topic, group := c.Topic(t, 1), newGroup()
		c.Fill(t, topic, 0, 1)
		broker.Options = append(broker.Options, kgo.RebalanceTimeout(time.Second))
		var members [2]*member
		for i := range members {
			m := newMember(t, group, topic, func(context.Context, message) error { return errBad })
			m.Grace, m.Policy = 500*time.Millisecond, hearken.Policy{Attempts: 3, Backoff: hearken.Fixed(1200 * time.Millisecond)}
			members[i] = m.start(broker)
			kafkatest.Eventually(t, "the first attempt", func() bool { return len(members[0].offsets(0)) > 0 })
		}

		c.AwaitCommitted(t, group, topic, 0, 1)
		attempts, copies := len(members[0].offsets(0))+len(members[1].offsets(0)), len(c.ReadAll(t, topic+"-dlt"))
		if attempts != 3 || copies != 1 {
			t.Errorf("%d attempts and %d dead letters, want 3 and 1", attempts, copies)
		}
		if len(members[0].eventsOf(hearken.EventLost)) > 0 {
			t.Error("the waiting member was evicted")
		}
	})
}

func TestWaitingRecordDoesNotHoldUpARebalance(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		topic, group := c.Topic(t, 2), newGroup()
		c.Fill(t, topic, 0, 1)
		c.Fill(t, topic, 1, 1)
		a := newMember(t, group, topic, func(context.Context, message) error { return hearken.RetryAfter(time.Hour, nil) }).start(broker)
		kafkatest.Eventually(t, "both records to wait", func() bool { return len(a.offsets(0)) > 0 && len(a.offsets(1)) > 0 })

		b := newMember(t, group, topic, succeed).start(broker)
		b.awaitOwning(1)
		c.AwaitCommitted(t, group, topic, b.owned()[0], 1)
		b.wantOffsets(b.owned()[0], []int64{0})
	})
}

func TestPauseEndsWithItsAssignment(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		topic, group := c.Topic(t, 2), newGroup()
		c.Fill(t, topic, 0, 20)
		c.Fill(t, topic, 1, 20)
		release := make(chan struct{})
		wait := func(context.Context, message) error {
			select {
			case <-release:
				return nil
			default:
				return hearken.RetryAfter(10*time.Millisecond, nil)
			}
		}
		a := newMember(t, group, topic, wait)
		a.Buffer.Records = 40 // each partition fills its share, and only just
		a.start(broker)
		kafkatest.Eventually(t, "both partitions to fill", func() bool { return len(a.offsets(0)) > 5 && len(a.offsets(1)) > 5 })
		b := newMember(t, group, topic, wait).start(broker)
		b.awaitOwning(1)
		b.finish()
		a.awaitOwning(2)

		close(release)
		for p := range int32(2) {
			c.Fill(t, topic, p, 10)
			c.AwaitCommitted(t, group, topic, p, 30)
		}
	})
}

func TestComingAndGoingUnderLoadHandlesEachRecordOnce(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		topic, group := c.Topic(t, 4), newGroup()
		ctx, stopWriting := context.WithCancel(t.Context())
		written := make(chan int64)
		go func() {
			writer, rounds := c.Client(t), int64(0)
			for ; ctx.Err() == nil; rounds++ {
				for p := range int32(4) {
					if err := writer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: p}).FirstErr(); err != nil && t.Context().Err() == nil {
						t.Error(err)
					}
				}
			}
			written <- rounds
		}()

		members := []*member{newMember(t, group, topic, succeed).start(broker)}
		for i := range 3 {
			next := newMember(t, group, topic, succeed).start(broker)
			next.awaitOwning(2)
			members[i].finish()
			next.awaitOwning(4)
			members = append(members, next)
		}
		stopWriting()
		end := receive(t, written)
		for p := range int32(4) {
			c.AwaitCommitted(t, group, topic, p, end)
			var handled []int64
			for _, m := range members {
				handled = append(handled, m.offsets(p)...)
			}
			if slices.Sort(handled); !slices.Equal(handled, span(0, end)) {
				t.Errorf("partition %d: %d calls, of %d distinct records, for %d", p, len(handled), len(slices.Compact(handled)), end)
			}
		}
	})
}

func TestEvictedMemberRejoins(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t, kfake.GroupMinSessionTimeout(time.Millisecond))
	topic, group := c.Topic(t, 1), newGroup()
	c.Fill(t, topic, 0, 3)
	m := newMember(t, group, topic, succeed).start(brokerOf(c, kgo.SessionTimeout(time.Second)))
	c.AwaitCommitted(t, group, topic, 0, 3)

	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.UnknownMemberID})
	m.awaitEvent(hearken.EventLost)
	c.Fill(t, topic, 0, 3)
	c.AwaitCommitted(t, group, topic, 0, 6)
	m.wantOffsets(0, span(0, 6))
}
