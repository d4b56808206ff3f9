package pulsar

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// closePatience is how long a Close with no deadline waits for a broker that does not answer.
const closePatience = 2 * time.Second

var errClientClosed = errors.New("the client is closed")

// A guardedClient keeps the calls that connect apart from Close. The client's own pool goes on
// dialling for a call that overlaps or follows its Close, and nothing ever closes that connection.
type guardedClient struct {
	pulsar.Client

	calls  sync.RWMutex // each call holds it for reading
	closed bool
}

func guarded[In, Out any](c *guardedClient, call func(In) (Out, error), in In) (Out, error) {
	c.calls.RLock()
	defer c.calls.RUnlock()
	if c.closed {
		var none Out
		return none, errClientClosed
	}
	return call(in)
}

func (c *guardedClient) Subscribe(o pulsar.ConsumerOptions) (pulsar.Consumer, error) {
	return guarded(c, c.Client.Subscribe, o)
}

func (c *guardedClient) CreateProducer(o pulsar.ProducerOptions) (pulsar.Producer, error) {
	return guarded(c, c.Client.CreateProducer, o)
}

func (c *guardedClient) CreateReader(o pulsar.ReaderOptions) (pulsar.Reader, error) {
	return guarded(c, c.Client.CreateReader, o)
}

func (c *guardedClient) TopicPartitions(topic string) ([]string, error) {
	return guarded(c, c.Client.TopicPartitions, topic)
}

// Close waits for the calls under way, which cannot be interrupted, and closes what they yield.
func (c *guardedClient) Close() {
	c.calls.Lock()
	defer c.calls.Unlock()
	c.closed = true
	c.Client.Close()
}

// acquire waits for one of the client's calls, which take no context, until ctx ends. What
// the call yields after that goes to release, unless that is nil.
func acquire[T any](ctx context.Context, call func() (T, error), release func(T)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result)
	go func() {
		value, err := call()
		select {
		case done <- result{value, err}:
		case <-ctx.Done():
			if err == nil && release != nil {
				release(value)
			}
		}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// closeWithin lets ctx end the wait for a closing, which goes on regardless.
func closeWithin(ctx context.Context, closing func()) {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		closing()
	}()
	select {
	case <-closed:
	case <-ctx.Done():
	}
}

// closeSoon is closeWithin for a caller that has no deadline.
func closeSoon(closing func()) {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	closeWithin(ctx, closing)
}
