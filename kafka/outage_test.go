package kafka_test

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

// A link is a client's network, which a test can break.
type link struct {
	mu          sync.Mutex
	conns       []net.Conn
	down, muted bool
	open        atomic.Int32 // connections that the client has yet to close
}

func (l *link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		return nil, &net.OpError{Op: "dial", Err: errors.New("link down")}
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	l.conns = append(l.conns, conn)
	l.open.Add(1)
	return linkConn{conn, l, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
}

// setDown closes every connection, and says whether new ones fail.
func (l *link) setDown(down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = down
	for _, conn := range l.conns {
		conn.Close()
	}
}

// mute makes all that is sent vanish, with no error.
func (l *link) mute() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.muted = true
}

type linkConn struct {
	net.Conn
	link       *link
	noteClosed func()
}

func (c linkConn) Close() error {
	c.noteClosed()
	return c.Conn.Close()
}

func (c linkConn) Write(b []byte) (int, error) {
	c.link.mu.Lock()
	muted := c.link.muted
	c.link.mu.Unlock()
	if muted {
		return len(b), nil
	}
	return c.Conn.Write(b)
}

func TestOutageIsReportedAndOutlasted(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		topic, group, network := c.Topic(t, 1), newGroup(), &link{}
		broker.Options = append(broker.Options, kgo.Dialer(network.dial))
		c.Fill(t, topic, 0, 3)
		m := newMember(t, group, topic, succeed).start(broker)
		c.AwaitCommitted(t, group, topic, 0, 3)

		network.setDown(true)
		wantError(t, m.awaitEvent(hearken.EventBrokerDown).Err, "link down")
		c.Fill(t, topic, 0, 3)
		network.setDown(false)
		m.awaitEvent(hearken.EventBrokerUp)
		c.AwaitCommitted(t, group, topic, 0, 6)
		m.wantOffsets(0, span(0, 6))
	})
}

func TestStopWithASilentBrokerIsOnTimeAndLeavesNoGoroutine(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group, network := c.Topic(t, 1), newGroup(), &link{}
		c.Fill(t, topic, 0, 1)
		before := goleak.IgnoreCurrent()
		m := newMember(t, group, topic, poison)
		m.Grace = 100 * time.Millisecond
		m.start(brokerOf(c, kgo.Dialer(network.dial)))
		c.AwaitCommitted(t, group, topic, 0, 1)

		network.mute()
		began := time.Now()
		m.finish()
		if took := time.Since(began); took > 3*time.Second {
			t.Errorf("stopping took %v", took)
		}
		// The test's own client connects when it likes, so the fake's side of a connection tells nothing.
		const served = "github.com/twmb/franz-go/pkg/kfake.(*clientConn)."
		goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction(served+"read"),
			goleak.IgnoreAnyFunction(served+"read.func1"), goleak.IgnoreAnyFunction(served+"write"))
		if open := network.open.Load(); open != 0 {
			t.Errorf("%d connections are still open", open)
		}
	})
}

func TestDeletedSourceEndsRun(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		topic := c.Topic(t, 1)
		m := newMember(t, newGroup(), topic, succeed).start(broker)
		m.awaitOwning(1)
		_, err := c.Admin.DeleteTopic(t.Context(), topic)
		must(t, err)
		wantError(t, m.wait(), topic, "was deleted")
	})
}

func TestDeletedSourceEndsRunWhileTheBufferIsFull(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic := c.Topic(t, 1)
	c.Fill(t, topic, 0, 1000)
	m := newMember(t, newGroup(), topic, func(context.Context, message) error { return hearken.RetryAfter(time.Hour, errBad) })
	m.Buffer.Records = 50
	m.start(brokerOf(c))
	kafkatest.Eventually(t, "the first call", func() bool { return len(m.offsets(0)) > 0 })
	_, err := c.Admin.DeleteTopic(t.Context(), topic)
	must(t, err)
	wantError(t, m.wait(), topic, "was deleted")
}

func TestWithdrawnAccessEndsRun(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]kfake.Fault{
		"fetch":     {Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed},
		"commit":    {Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.GroupAuthorizationFailed},
		"heartbeat": {Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.GroupAuthorizationFailed},
	} {
		t.Run(name, func(t *testing.T) {
			c := kafkatest.Fake(t)
			topic := c.Topic(t, 1)
			m := newMember(t, newGroup(), topic, succeed)
			m.Grace = 100 * time.Millisecond
			m.start(brokerOf(c)).awaitOwning(1)
			fault.Count = -1
			c.Fake.Fault(fault)
			c.Fill(t, topic, 0, 1)
			wantError(t, m.wait(), "grant READ")
		})
	}
}

func TestCheckpointShrinksToTheBrokersLimit(t *testing.T) {
	t.Parallel()
	t.Run("for each", func(t *testing.T) { shrinksOn(t, kerr.OffsetMetadataTooLarge) })
	t.Run("for a whole commit", func(t *testing.T) { shrinksOn(t, kerr.InvalidCommitOffsetSize) })
}

func shrinksOn(t *testing.T, code *kerr.Error) {
	t.Parallel()
	const limit = 250
	c := kafkatest.Fake(t)
	topic, group := c.Topic(t, 1), newGroup()
	c.Fill(t, topic, 0, 900)
	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: code, Count: -1, When: func(req kmsg.Request) bool {
		return len(*req.(*kmsg.OffsetCommitRequest).Topics[0].Partitions[0].Metadata) > limit
	}})
	m := newMember(t, group, topic, func(_ context.Context, msg message) error {
		if msg.Offset >= 10 && msg.Offset*msg.Offset%7 == 2 {
			return hearken.RetryAfter(time.Hour, nil)
		}
		return nil
	})
	m.Order = hearken.Unordered
	m.start(brokerOf(c)).awaitEvent(hearken.EventRiskySetting)
	m.finish()

	if offset, metadata := c.Committed(t, group, topic, 0); offset != 10 || metadata == "" {
		t.Errorf("committed %d with %q, want 10 with a checkpoint", offset, metadata)
	}
	if failures := m.eventsOf(hearken.EventCommitFailed); len(failures) > 0 {
		t.Errorf("a commit failed: %v", failures[0].Err)
	}
}

func TestStartWaitsForANewClustersCoordinator(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, group := c.Topic(t, 1), newGroup()
	c.Fill(t, topic, 0, 1)
	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.FindCoordinator}, Err: kerr.CoordinatorNotAvailable, Count: 5})
	newMember(t, group, topic, succeed).start(brokerOf(c, kgo.RequestRetries(1))).awaitEvent(hearken.EventStarted)
	c.AwaitCommitted(t, group, topic, 0, 1)
}
