package pulsar

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// A consumer is one listener's client, with a feed for each partition that it reads.
type consumer struct {
	*dialect
	set       *settings
	sub       driver.Subscription
	client    pulsar.Client
	publisher *publisher
	sources   []*source
	window    window

	// name is the same on every partition: the broker deals them out by the order of names.
	name string

	live    context.Context // ends when Close is called
	stop    context.CancelFunc
	running sync.WaitGroup // goroutines that may wait for the broker
	telling sync.WaitGroup // those that call the engine

	mu      sync.Mutex // also guards what changes in feeds, seats, links and terms
	terms   map[*driver.Assignment]*term
	down    int            // feeds that cannot be read
	events  []driver.Event // not yet reported
	changed signal         // wakes announce
	arrived signal         // wakes Fetch
	fetched []driver.Fetched
}

// A signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func newConsumer(set *settings, sub driver.Subscription, client pulsar.Client) *consumer {
	c := &consumer{
		dialect:   newDialect(sub),
		set:       set,
		sub:       sub,
		client:    client,
		publisher: newPublisher(set, client),
		name:      "hearken-" + rand.Text()[:10],
		terms:     map[*driver.Assignment]*term{},
		changed:   newSignal(),
		arrived:   newSignal(),
	}
	c.live, c.stop = context.WithCancel(context.Background())
	return c
}

// Traits tells the engine that there is no marker, and that acks must be prompt: a connection
// breaks with no warning, and what is unacknowledged then runs again.
func (*consumer) Traits() driver.Traits {
	return driver.Traits{AckEvery: 5 * time.Millisecond, NoMarker: true, OwnBytes: true}
}

func (c *consumer) Start(sink driver.Sink) error {
	c.telling.Go(func() { c.announce(sink) })
	c.running.Go(c.watchPartitions)
	return nil
}

func (c *consumer) Fetch(ctx context.Context) ([]driver.Fetched, error) {
	for ctx.Err() == nil {
		if fetched := c.gather(); len(fetched) > 0 {
			return fetched, nil
		}
		select {
		case <-c.arrived:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (c *consumer) gather() []driver.Fetched {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.fetched)
	c.fetched = c.fetched[:0]
	for a, t := range c.terms {
		if t.paused || !t.announced || t.ending != lasting {
			continue
		}
		if messages := t.ledger.handOver(c.window); len(messages) > 0 {
			c.fetched = append(c.fetched, messages.fetched(a, t.link.feed.next))
			t.link.room.raise()
		}
	}
	return c.fetched
}

// change alters an assignment's term, if it still has one.
func (c *consumer) change(a *driver.Assignment, apply func(*term)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.terms[a]; t != nil {
		apply(t)
		c.arrived.raise()
	}
}

// Pause keeps messages from the engine. The broker stops sending once the window is full.
func (c *consumer) Pause(a *driver.Assignment)  { c.change(a, func(t *term) { t.paused = true }) }
func (c *consumer) Resume(a *driver.Assignment) { c.change(a, func(t *term) { t.paused = false }) }

func (c *consumer) Rewind(offsets map[*driver.Assignment]int64) {
	for a, offset := range offsets {
		c.change(a, func(t *term) { t.ledger.rewind(offset) })
	}
}

func (c *consumer) Write(ctx context.Context, writes []driver.Write) []error {
	return c.publisher.Write(ctx, writes)
}

// Close cannot interrupt the client's calls. If ctx ends first, they run on until they time out.
func (c *consumer) Close(ctx context.Context) error {
	c.stop()
	c.telling.Wait()
	closed := make(chan error, 1)
	go func() {
		err := c.publisher.Close()
		c.running.Wait()
		c.client.Close()
		closed <- err
	}()
	select {
	case err := <-closed:
		return err
	case <-ctx.Done():
		return nil
	}
}
