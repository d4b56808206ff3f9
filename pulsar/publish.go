package pulsar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

var errPublisherClosed = errors.New("the publisher is closed")

// A publisher sends records over a client that it does not own.
type publisher struct {
	producers *producerCache
	inboxes   *inboxes

	// The client panics if a producer is closed under a send, so each call holds calls for
	// reading, and Close ends them through alive before it takes the lock.
	calls sync.RWMutex
	alive context.Context
	end   context.CancelFunc
}

var _ driver.Producer = (*publisher)(nil)

func newPublisher(s *settings, client pulsar.Client) *publisher {
	alive, end := context.WithCancel(context.Background())
	return &publisher{
		producers: newProducerCache(alive, client, s.Producer),
		inboxes:   newInboxes(alive, client),
		alive:     alive, end: end,
	}
}

// Publish implements [driver.Producer].
func (p *publisher) Publish(ctx context.Context, records []driver.Outgoing) []error {
	writes := make([]driver.Write, len(records))
	for i := range records {
		writes[i].Outgoing = records[i]
	}
	return p.Write(ctx, writes)
}

// Write is [driver.Consumer.Write].
func (p *publisher) Write(ctx context.Context, writes []driver.Write) []error {
	p.calls.RLock()
	defer p.calls.RUnlock()
	if p.alive.Err() != nil {
		return slices.Repeat([]error{fmt.Errorf("pulsar: %w", errPublisherClosed)}, len(writes))
	}
	ctx, cancel := p.untilClosed(ctx)
	defer cancel()

	errs := make([]error, len(writes))
	var wg sync.WaitGroup
	for _, f := range flightsOf(writes, errs) {
		wg.Go(func() { f.send(ctx, p.producers) })
	}
	wg.Wait()

	failed := false
	for i, err := range errs {
		if err != nil {
			errs[i], failed = fmt.Errorf("pulsar: publishing to %q: %w", writes[i].Topic, err), true
		}
	}
	if !failed {
		return nil
	}
	return errs
}

// untilClosed returns a context that Close ends too.
func (p *publisher) untilClosed(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(p.alive, func() { cancel(errPublisherClosed) })
	return ctx, func() { stop(); cancel(nil) }
}

// whyEnded is ctx's error, unless the publisher itself ended it.
func whyEnded(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, errPublisherClosed) || errors.Is(cause, errNoReceipt) {
		return cause
	}
	return ctx.Err()
}

// Transact implements [driver.Producer].
func (*publisher) Transact(context.Context, []driver.Outgoing) error {
	return fmt.Errorf("pulsar: consumers receive the messages of a transaction that the Go client has aborted, so use Publish: %w", errors.ErrUnsupported)
}

// Close implements [driver.Producer]. It leaves the client open.
func (p *publisher) Close() error {
	p.end()
	p.calls.Lock()
	defer p.calls.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	closeWithin(ctx, p.producers.close)
	closeWithin(ctx, p.inboxes.wait)
	return nil
}
