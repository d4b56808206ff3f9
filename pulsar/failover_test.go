//go:build brokers

package pulsar_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	native "github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/pulsar"
)

const memberGroup = "members"

// joinGroup runs a listener, and returns once it has subscribed.
func joinGroup(t *testing.T, broker *pulsar.Broker, l *hearken.Listener) (stop func()) {
	started, stopped := make(chan struct{}), make(chan struct{})
	l.Name, l.Logger = memberGroup, slog.New(slog.DiscardHandler)
	l.Observer.Event = func(e hearken.Event) {
		if e.Kind == hearken.EventStarted {
			close(started)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer close(stopped)
		if err := l.Run(ctx, broker); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-stopped }
	t.Cleanup(stop)
	select {
	case <-started:
	case <-stopped:
		t.FailNow()
	}
	return stop
}

// A deposal notes that a member has been voted out of one partition.
type deposal struct {
	partition string
	happened  atomic.Bool
}

func (*deposal) BecameActive(native.Consumer, string, int32) {}

func (d *deposal) BecameInactive(_ native.Consumer, topic string, _ int32) {
	if topic == "persistent://public/default/"+d.partition {
		d.happened.Store(true)
	}
}

func TestAHandoverWaitsForItsCallAndHoldsUpNoOtherPartition(t *testing.T) {
	t.Parallel()
	const stays, moves = 0, 1 // the broker deals them out by the order of the members' names
	c := sharedCluster(t)
	topic := c.newTopic(2)
	partitions := c.partitionsOf(topic)
	for _, partition := range partitions {
		producer, err := c.client.CreateProducer(native.ProducerOptions{Topic: partition, SendTimeout: -1})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(producer.Close)
		for _, body := range []string{"slow", "next"} {
			if _, err := producer.Send(t.Context(), &native.ProducerMessage{Payload: []byte(body)}); err != nil {
				t.Fatal(err)
			}
		}
	}

	var calls, interruptions [2]atomic.Int32
	finish, releaseCalls := context.WithCancel(t.Context())
	defer releaseCalls()
	join := func(name string, events native.ConsumerEventListener) {
		broker := &pulsar.Broker{URL: c.url, Consumer: func(o *native.ConsumerOptions) { o.Name, o.EventListener = name, events }}
		joinGroup(t, broker, &hearken.Listener{
			Topics: []string{topic}, Grace: 2 * killPatience,
			Handler: hearken.Each(hearken.Bytes, func(ctx context.Context, m hearken.Message[[]byte]) error {
				calls[m.Partition].Add(1)
				select {
				case <-finish.Done():
					return nil
				case <-ctx.Done():
					interruptions[m.Partition].Add(1)
					return ctx.Err()
				}
			}),
		})
	}

	deposed := &deposal{partition: partitions[moves]}
	join("a", deposed)
	eventually(t, "a call on each partition", func() bool { return calls[stays].Load() > 0 && calls[moves].Load() > 0 })
	join("b", nil)
	eventually(t, "the election", deposed.happened.Load)

	c.request(http.MethodPut, partitions[stays]+"/unload", "", nil)
	eventually(t, "the lost partition's call to be interrupted", func() bool { return interruptions[stays].Load() > 0 })
	eventually(t, "the lost partition to be read again", func() bool { return calls[stays].Load() > 1 })

	releaseCalls()
	eventually(t, "every message to be acknowledged", func() bool { return c.backlog(memberGroup, topic) == 0 })
	if got := calls[moves].Load(); got != 2 {
		t.Errorf("the two messages of the partition that moved had %d calls", got)
	}
}

func TestAnOrderedListenerRefusesASubscriptionOfAnotherType(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	listener := func(topic string, order hearken.Order) *hearken.Listener {
		return &hearken.Listener{
			Name: memberGroup, Topics: []string{topic}, Order: order, Logger: slog.New(slog.DiscardHandler),
			Handler: hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error { return nil }),
		}
	}
	topic, broker := c.newTopic(1), &pulsar.Broker{URL: c.url}
	joinGroup(t, broker, listener(topic, hearken.Unordered))

	ctx, cancel := context.WithTimeout(t.Context(), clusterTimeout)
	defer cancel()
	if err := listener(topic, hearken.ByKey).Run(ctx, broker); err == nil || !strings.Contains(err.Error(), "another subscription type") {
		t.Errorf("got %v, want an error that names the type", err)
	}
}
