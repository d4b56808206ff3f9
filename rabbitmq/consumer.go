package rabbitmq

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// A consumer is one listener's two connections: one that it reads and acknowledges on,
// and the publisher's, which the broker may block without holding up the other.
type consumer struct {
	*dialect
	set       *settings
	sub       driver.Subscription
	outages   *outages
	publisher *publisher
	first     *connection // made by Subscribe
	sources   []*source

	// live ends when Close is called, and base when Close waits for the broker no longer.
	live, base context.Context
	stop, end  context.CancelFunc
	done       chan struct{} // nil until Start; closed when its goroutines have gone

	sinkMu sync.Mutex // the sink takes one call at a time
	sink   driver.Sink

	mu      sync.Mutex // guards feeds, and the ledger of each
	feeds   map[*driver.Assignment]*feed
	arrived chan struct{} // wakes Fetch
	fetched []driver.Fetched
}

// A source is a queue that the listener reads. It outlives channels and connections, and
// belongs to the goroutine that is reading it.
type source struct {
	queue string
	next  int64            // the offset of its next message
	down  bool             // reported so
	owed  map[likeness]int // attempts of the messages that were given back
	tally tally
}

func newConsumer(set *settings, sub driver.Subscription) *consumer {
	c := &consumer{set: set, sub: sub, feeds: map[*driver.Assignment]*feed{}, arrived: make(chan struct{}, 1)}
	c.outages = &outages{report: sub.Report}
	c.sub.Report = c.outages.reporter(consuming)
	for _, queue := range sub.Topics {
		c.sources = append(c.sources, &source{queue: queue, owed: map[likeness]int{}})
	}
	return c
}

// Traits tells the engine that the broker waits for acknowledgements, and stores no marker.
func (*consumer) Traits() driver.Traits {
	return driver.Traits{AckEvery: time.Millisecond, NoMarker: true, OwnBytes: true}
}

func (c *consumer) Start(sink driver.Sink) error {
	c.base, c.end = context.WithCancel(context.Background())
	c.live, c.stop = context.WithCancel(c.base)
	c.sink, c.done = sink, make(chan struct{})
	go func() {
		defer close(c.done)
		for conn := c.first; conn != nil; conn = c.reconnect() {
			c.serve(conn)
		}
	}()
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

// fetchesPerBuffer keeps one fetch well below the engine's bounds.
const fetchesPerBuffer = 8

func (c *consumer) gather() []driver.Fetched {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.fetched)
	c.fetched = c.fetched[:0]
	for _, f := range c.feeds {
		if f.paused || f.onHold || !f.announced {
			continue
		}
		parts := fetchesPerBuffer * len(c.sources)
		if messages := f.ledger.handOver(c.sub.BufferRecords/parts, c.sub.BufferBytes/parts); len(messages) > 0 {
			c.fetched = append(c.fetched, messages.fetched(f.assignment))
		}
	}
	return c.fetched
}

func (c *consumer) wake() {
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

// change alters an assignment's feed, if it still has one.
func (c *consumer) change(a *driver.Assignment, apply func(*feed)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.feeds[a]; f != nil {
		apply(f)
		c.wake()
	}
}

// Pause keeps deliveries from the engine. The prefetch bounds how many gather meanwhile.
func (c *consumer) Pause(a *driver.Assignment)  { c.change(a, func(f *feed) { f.paused = true }) }
func (c *consumer) Resume(a *driver.Assignment) { c.change(a, func(f *feed) { f.paused = false }) }

func (c *consumer) Rewind(offsets map[*driver.Assignment]int64) {
	for a, offset := range offsets {
		c.change(a, func(f *feed) {
			f.ledger.cursor = offset
			f.nudge()
		})
	}
}

func (c *consumer) Commit(ctx context.Context, commits []driver.Commit) error {
	var errs []error
	for _, commit := range commits {
		c.mu.Lock()
		f := c.feeds[commit.Assignment]
		c.mu.Unlock()
		if f != nil {
			errs = append(errs, f.commit(ctx, commit.Progress))
		}
	}
	return errors.Join(errs...)
}

// Write publishes all but the dead letters that stand for a rejection, which the commit
// of their message carries out.
func (c *consumer) Write(ctx context.Context, writes []driver.Write) []error {
	if !c.set.RejectToDLX {
		return c.publisher.Write(ctx, writes)
	}
	var published []driver.Write
	var places []int
	for i := range writes {
		if offset, ok := rejectedOffset(&writes[i]); ok {
			c.reject(writes[i].Source, offset)
		} else {
			published, places = append(published, writes[i]), append(places, i)
		}
	}
	failures := c.publisher.Write(ctx, published)
	if failures == nil {
		return nil
	}
	errs := make([]error, len(writes))
	for i, err := range failures {
		errs[places[i]] = err
	}
	return errs
}

func (c *consumer) reject(queue string, offset int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.feeds {
		if f.queue == queue {
			f.ledger.reject(offset)
		}
	}
}

func (c *consumer) Close(ctx context.Context) error {
	if c.done == nil {
		c.first.shut(ctx)
	} else {
		defer c.end()
		defer context.AfterFunc(ctx, c.end)()
		c.stop()
		<-c.done
	}
	return c.publisher.Close()
}
