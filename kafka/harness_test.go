package kafka_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

type (
	cluster = kafkatest.Cluster
	message = hearken.Message[[]byte]
	handle  = func(context.Context, message) error
)

var errBad = errors.New("bad record")

func succeed(context.Context, message) error { return nil }
func poison(context.Context, message) error  { return hearken.Permanent(errBad) }

// A member is a listener with a log of its calls and events.
type member struct {
	*hearken.Listener
	t    *testing.T
	stop context.CancelFunc
	done chan struct{}
	err  error

	mu     sync.Mutex
	calls  []hearken.Record
	events []hearken.Event
}

func newMember(t *testing.T, group, topic string, h handle) *member {
	m := &member{t: t, done: make(chan struct{})}
	m.Listener = &hearken.Listener{
		Name:   group,
		Topics: []string{topic},
		Handler: hearken.Each(hearken.Bytes, func(ctx context.Context, msg message) error {
			m.called(msg.Record)
			return h(ctx, msg)
		}),
		Grace:  2 * time.Second,
		Commit: hearken.Commit{Every: 20 * time.Millisecond},
		Logger: slog.New(slog.DiscardHandler),
		Observer: hearken.Observer{Event: func(e hearken.Event) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.events = append(m.events, e)
		}},
	}
	return m
}

func (m *member) called(r hearken.Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, r)
}

// A delivery is a call of an async handler, for the test to finish.
type delivery struct {
	hearken.Record
	ack hearken.Ack
}

// async makes the member hand every record to the test, in any order.
func (m *member) async() <-chan delivery {
	deliveries := make(chan delivery, 1000)
	m.Order, m.Workers = hearken.Unordered, 100
	m.Handler = hearken.Async(hearken.Bytes, func(_ context.Context, msg message, ack hearken.Ack) {
		m.called(msg.Record)
		deliveries <- delivery{msg.Record, ack}
	})
	return deliveries
}

func brokerOf(c *cluster, opts ...kgo.Opt) *kafka.Broker {
	return &kafka.Broker{Seeds: c.Seeds, Options: append([]kgo.Opt{kgo.HeartbeatInterval(100 * time.Millisecond)}, opts...)}
}

func (m *member) start(broker *kafka.Broker) *member {
	var ctx context.Context
	ctx, m.stop = context.WithCancel(context.Background())
	go func() {
		defer close(m.done)
		m.err = m.Run(ctx, broker)
	}()
	m.t.Cleanup(func() {
		m.stop()
		<-m.done
		if m.t.Failed() {
			m.t.Logf("Run returned %v after %d calls", m.err, len(m.calls))
			for _, e := range m.events {
				m.t.Logf("%s p%d@%d: %s: %v", e.Kind, e.Partition, e.Offset, e.Message, e.Err)
			}
		}
	})
	return m
}

// wait returns the error of a Run that ends by itself.
func (m *member) wait() error {
	m.t.Helper()
	receive(m.t, m.done)
	return m.err
}

func (m *member) finish() {
	m.t.Helper()
	m.stop()
	if err := m.wait(); err != nil {
		m.t.Fatalf("Run: %v", err)
	}
}

func (m *member) eventsOf(kind hearken.EventKind) []hearken.Event {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.events), func(e hearken.Event) bool { return e.Kind != kind })
}

func (m *member) awaitEvent(kind hearken.EventKind) hearken.Event {
	m.t.Helper()
	kafkatest.Eventually(m.t, "the event "+string(kind), func() bool { return len(m.eventsOf(kind)) > 0 })
	return m.eventsOf(kind)[0]
}

// owned lists the partitions that the member holds now.
func (m *member) owned() []int32 {
	m.mu.Lock()
	defer m.mu.Unlock()
	var owned []int32
	for _, e := range m.events {
		switch e.Kind {
		case hearken.EventAssigned:
			owned = append(owned, e.Partition)
		case hearken.EventRevoked, hearken.EventLost:
			owned = slices.DeleteFunc(owned, func(p int32) bool { return p == e.Partition })
		}
	}
	return owned
}

func (m *member) awaitOwning(n int) {
	m.t.Helper()
	kafkatest.Eventually(m.t, fmt.Sprintf("a member to own %d partitions", n), func() bool { return len(m.owned()) == n })
}

// offsets lists the member's calls for a partition.
func (m *member) offsets(partition int32) []int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	var offsets []int64
	for _, r := range m.calls {
		if r.Partition == partition {
			offsets = append(offsets, r.Offset)
		}
	}
	return offsets
}

func (m *member) wantOffsets(partition int32, want []int64) {
	m.t.Helper()
	if got := m.offsets(partition); !slices.Equal(got, want) {
		m.t.Errorf("handled offsets %v of partition %d, want %v", got, partition, want)
	}
}

func span(from, to int64) []int64 {
	var offsets []int64
	for offset := from; offset < to; offset++ {
		offsets = append(offsets, offset)
	}
	return offsets
}

func receive[T any](t *testing.T, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(kafkatest.Patience):
		t.Fatal("gave up waiting on a channel")
		panic("unreachable")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}

// refusal runs a listener that must fail within seconds, having consumed nothing.
func refusal(t *testing.T, m *member, broker *kafka.Broker) error {
	t.Helper()
	began := time.Now()
	err := m.start(broker).wait()
	if took := time.Since(began); took > 8*time.Second {
		t.Errorf("failing took %v", took)
	}
	if len(m.calls) > 0 {
		t.Errorf("%d records were consumed", len(m.calls))
	}
	return err
}

const megabyte = 1 << 20

func newGroup() string { return kafkatest.Name("group") }

func storeOffset(t *testing.T, c *cluster, group string, offset kadm.Offset) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.Add(offset)
	must(t, c.Admin.CommitAllOffsets(t.Context(), group, offsets))
}

// noise does not compress.
func noise(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

func newPublisher(t *testing.T, broker *kafka.Broker) *hearken.Publisher {
	t.Helper()
	p, err := hearken.NewPublisher(t.Context(), broker)
	must(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}
