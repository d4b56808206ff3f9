package pulsar

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// The headers of a request. A reply echoes the second.
const (
	replyTopicHeader  = "hearken_reply_topic"
	correlationHeader = "hearken_correlation_id"
)

// Request implements [driver.Producer].
func (p *publisher) Request(ctx context.Context, request driver.Outgoing) (driver.Record, error) {
	ctx, cancel := p.untilClosed(ctx)
	defer cancel()
	id := rand.Text()
	replies := p.inboxes.expect(id)
	defer p.inboxes.forget(id)

	inbox, err := p.inboxes.beside(ctx, request.Topic)
	if err != nil {
		return driver.Record{}, fmt.Errorf("pulsar: opening a topic for replies: %w", err)
	}
	request.Headers = withHeader(withHeader(request.Headers, replyTopicHeader, []byte(inbox)), correlationHeader, []byte(id))
	if errs := p.Publish(ctx, []driver.Outgoing{request}); errs != nil {
		return driver.Record{}, errs[0]
	}
	select {
	case reply := <-replies:
		return reply, nil
	case <-ctx.Done():
		return driver.Record{}, fmt.Errorf("pulsar: waiting for a reply from %q: %w", request.Topic, whyEnded(ctx))
	}
}

// withHeader returns a copy of the headers in which the key has this one value.
func withHeader(headers []driver.Header, key string, value []byte) []driver.Header {
	others := slices.DeleteFunc(slices.Clone(headers), func(h driver.Header) bool { return h.Key == key })
	return append(others, driver.Header{Key: key, Value: value})
}

// inboxes are a publisher's topics for replies: one in each namespace that it asks in, since
// Pulsar grants rights by namespace. They have no lasting subscription, so the broker deletes
// them once they are idle.
type inboxes struct {
	alive   context.Context
	client  pulsar.Client
	readers sync.WaitGroup

	mu      sync.Mutex
	open    map[string]*inbox             // by namespace
	waiting map[string]chan driver.Record // by correlation id
}

type inbox struct {
	topic string
	ready chan struct{} // closed once it is being read, or err is set
	err   error
}

func newInboxes(alive context.Context, client pulsar.Client) *inboxes {
	return &inboxes{alive: alive, client: client, open: make(map[string]*inbox), waiting: make(map[string]chan driver.Record)}
}

// beside names the inbox in a topic's namespace, once that is being read.
func (b *inboxes) beside(ctx context.Context, topic string) (string, error) {
	namespace, _ := wire.PulsarNamespace(topic)
	b.mu.Lock()
	if b.alive.Err() != nil {
		b.mu.Unlock()
		return "", errPublisherClosed
	}
	in := b.open[namespace]
	if in == nil {
		in = &inbox{topic: namespace + "hearken-replies-" + rand.Text(), ready: make(chan struct{})}
		b.open[namespace] = in
		b.readers.Go(func() { b.read(namespace, in) })
	}
	b.mu.Unlock()

	select {
	case <-in.ready:
		return in.topic, in.err
	case <-ctx.Done():
		return "", whyEnded(ctx)
	}
}

// read hands out replies until the publisher closes or the reader fails. The next request
// then opens another inbox.
func (b *inboxes) read(namespace string, in *inbox) {
	reader, err := openReader(b.alive, b.client, in.topic, pulsar.EarliestMessageID())
	if err != nil {
		b.drop(namespace)
		in.err = err
		close(in.ready)
		return
	}
	close(in.ready)
	defer reader.Close()
	defer b.drop(namespace)
	for offset := int64(0); ; offset++ {
		m, err := reader.Next(b.alive)
		if err != nil {
			return
		}
		if replies := b.forget(m.Properties()[correlationHeader]); replies != nil {
			reply, _, _ := recordOf(m, in.topic, 0, offset, nil)
			replies <- reply
		}
	}
}

func (b *inboxes) drop(namespace string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.open, namespace)
}

func (b *inboxes) expect(id string) <-chan driver.Record {
	replies := make(chan driver.Record, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting[id] = replies
	return replies
}

// forget returns the channel on which the reply was expected, or nil.
func (b *inboxes) forget(id string) chan<- driver.Record {
	b.mu.Lock()
	defer b.mu.Unlock()
	replies := b.waiting[id]
	delete(b.waiting, id)
	return replies
}

// wait returns when the readers have closed, which they do once alive has ended.
func (b *inboxes) wait() {
	b.mu.Lock()
	clear(b.open) // under the lock, so that no reader is being started
	b.mu.Unlock()
	b.readers.Wait()
}

// openReader reads from a message on, that one included, with no lasting subscription.
func openReader(ctx context.Context, client pulsar.Client, topic string, from pulsar.MessageID) (pulsar.Reader, error) {
	return acquire(ctx, func() (pulsar.Reader, error) {
		return client.CreateReader(pulsar.ReaderOptions{Topic: topic, StartMessageID: from, StartMessageIDInclusive: true, SubscriptionRolePrefix: "hearken"})
	}, pulsar.Reader.Close)
}
