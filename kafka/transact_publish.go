package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
)

// maxTransactions is how many transactions a producer runs at once. Each needs a client.
const maxTransactions = 8

// errUnpublished marks a transaction that failed before its commit began.
var errUnpublished = errors.New("nothing was published")

// transactions is a producer's pool of writers. The zero value is empty and ready.
type transactions struct {
	once  sync.Once
	slots chan struct{} // holds a token for each writer in use
	life  context.Context
	end   context.CancelFunc

	closing sync.Once

	mu   sync.Mutex
	idle []*txnWriter
}

func (ts *transactions) init() {
	ts.once.Do(func() {
		ts.slots = make(chan struct{}, maxTransactions)
		ts.life, ts.end = context.WithCancel(context.Background())
	})
}

// take returns the writer that was used last, so that no more are opened than are needed.
func (ts *transactions) take(ctx context.Context, set *settings) (*txnWriter, error) {
	ts.init()
	select {
	case ts.slots <- struct{}{}:
	case <-ts.life.Done():
		return nil, kgo.ErrClientClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if last := len(ts.idle) - 1; last >= 0 {
		w := ts.idle[last]
		ts.idle = ts.idle[:last]
		return w, nil
	}
	return &txnWriter{set: set, id: transactionalID("hearken", rand.Text()), report: func(driver.Event) {}}, nil
}

func (ts *transactions) put(w *txnWriter) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.idle = append(ts.idle, w)
	<-ts.slots
}

// Transact implements [driver.Producer].
func (p *producer) Transact(ctx context.Context, records []driver.Outgoing) error {
	if len(records) == 0 {
		return nil
	}
	w, err := p.txns.take(ctx, p.set)
	if err != nil {
		return fmt.Errorf("kafka: %w: %w", errUnpublished, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.txns.life, cancel)()

	if err := w.publish(ctx, records); err != nil {
		go func() { // readers wait for the abort, even if the caller will not
			w.close(context.WithoutCancel(ctx))
			p.txns.put(w)
		}()
		return fmt.Errorf("kafka: %w", err)
	}
	p.txns.put(w)
	return nil
}

func (w *txnWriter) publish(ctx context.Context, records []driver.Outgoing) error {
	at := func(i int) driver.Write { return driver.Write{Outgoing: records[i]} }
	errs, err := w.write(ctx, len(records), at)
	if isAny(errors.Join(errs...), kerr.InvalidProducerIDMapping) { // the broker forgets an id that has been idle for a week
		errs, err = w.write(ctx, len(records), at)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errUnpublished, err)
	}
	if errs != nil {
		i, err := firstFailure(errs)
		return fmt.Errorf("%w, because record %d failed: %w", errUnpublished, i, err)
	}
	return w.commit(ctx)
}

// closeTransactions fails the transactions under way, and closes every writer.
func (p *producer) closeTransactions() {
	ts := &p.txns
	ts.init()
	ts.closing.Do(func() {
		ts.end()
		for range maxTransactions {
			ts.slots <- struct{}{}
		}
		for _, w := range ts.idle {
			w.close(ts.life)
		}
	})
}
