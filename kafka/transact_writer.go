package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
)

const (
	// transactionTimeout is short because no handler runs inside a transaction, and
	// one that a dead process left open holds up every read_committed reader.
	transactionTimeout = 10 * time.Second

	// abortPatience bounds an abort. One that fails is made good by the next
	// client with the same id, or by the time-out.
	abortPatience = time.Second

	// transactionBuffer lets most transactions go in one flight.
	transactionBuffer = 1 << 17
)

// A txnWriter runs the transactions of one transactional id, one at a time.
//
// A client never outlives a failure. Its successor's first request makes the
// broker finish or abort what it left, and fences whatever it still has in flight.
type txnWriter struct {
	set    *settings
	id     string
	report func(driver.Event)

	client  *producer  // nil when closed
	roomy   bool       // the client takes records of any size
	open    bool       // a transaction has begun, and is not known to have committed
	parcels []parcel   // reused
	gone    goneTopics // outlives the clients, since each refusal costs one

	largestBatch int32 // known from the first client, which is never roomy
}

// ready leaves the writer with a client, and with the outcome of every earlier transaction certain.
func (w *txnWriter) ready(ctx context.Context, roomy bool) error {
	if w.client != nil && !w.open && w.roomy == roomy {
		return nil
	}
	w.close(ctx)
	client, err := w.newClient(roomy)
	if err != nil {
		return err
	}
	if _, _, err := client.conn.ProducerID(ctx); err != nil {
		client.conn.drop()
		return startError(w.id, err)
	}
	w.client, w.roomy = client, roomy
	return nil
}

func (w *txnWriter) newClient(roomy bool) (*producer, error) {
	defaults := []kgo.Opt{kgo.TransactionTimeout(transactionTimeout), kgo.MaxBufferedRecords(transactionBuffer)}
	fixed := []kgo.Opt{kgo.ConsumerGroup(placeholderGroup), kgo.TransactionalID(w.id)}
	if roomy {
		fixed = append(fixed, kgo.MaxBufferedBytes(0), kgo.ProducerBatchMaxBytes(w.largestBatch))
		if !w.set.choseCodec {
			defaults = append(defaults, kgo.WithCompressor(&squeezer{}))
		}
	}
	client, err := newProducer(w.set, w.report, defaults, fixed)
	if err != nil {
		return nil, err
	}
	client.gone = &w.gone
	client.solo = client.conn // any other would write outside the transaction
	w.largestBatch = option[int32](client.conn.Client, kgo.BrokerMaxWriteBytes)
	return client, nil
}

func timeoutOf(client *kgo.Client) time.Duration {
	return option[time.Duration](client, kgo.TransactionTimeout)
}

func startError(id string, err error) error {
	switch {
	case errors.Is(err, kerr.TransactionalIDAuthorizationFailed):
		return idDenied(id, err)
	case errors.Is(err, kerr.InvalidTransactionTimeout):
		return refused(fmt.Errorf("lower kgo.TransactionTimeout to the broker's transaction.max.timeout.ms: %w", err))
	case errors.Is(err, kerr.CoordinatorNotAvailable):
		return fmt.Errorf("no transaction coordinator: a small cluster needs a lower transaction.state.log.replication.factor: %w", err)
	}
	return fmt.Errorf("start transactional id %q: %w", id, explain(err))
}

func idDenied(id string, err error) error {
	return refused(fmt.Errorf("transactional id %q is denied: grant WRITE on its prefix: %w", id, err))
}

// write begins a transaction and sends n writes in it. errs is nil if all were
// confirmed, and otherwise has an entry for each.
func (w *txnWriter) write(ctx context.Context, n int, at func(int) driver.Write) (errs []error, err error) {
	errs, err = w.writeWith(ctx, false, n, at)
	if slices.ContainsFunc(errs, func(err error) bool { return errors.Is(err, kerr.MessageTooLarge) }) {
		// The usual client judges a record before compression, and only the broker's word counts.
		return w.writeWith(ctx, true, n, at)
	}
	return errs, err
}

func (w *txnWriter) writeWith(ctx context.Context, roomy bool, n int, at func(int) driver.Write) ([]error, error) {
	if err := w.ready(ctx, roomy); err != nil {
		return nil, err
	}
	w.open = true
	if err := w.client.conn.BeginTransaction(); err != nil {
		return nil, fmt.Errorf("begin: %w", err)
	}
	w.parcels = slices.Grow(w.parcels[:0], n)[:n]
	defer clear(w.parcels)
	for i := range w.parcels {
		w.parcels[i].Write, w.parcels[i].index = at(i), i
	}
	return w.client.deliver(ctx, w.parcels), nil
}

// commit ends a transaction whose writes have all been confirmed.
func (w *txnWriter) commit(ctx context.Context) error {
	err := w.client.conn.EndTransaction(ctx, kgo.TryCommit)
	if errors.Is(err, kerr.OperationNotAttempted) {
		_, _, cause := w.client.conn.ProducerID(ctx)
		return fmt.Errorf("the transaction was aborted: %w", errors.Join(err, cause))
	}
	if err != nil {
		return fmt.Errorf("the outcome of the transaction is unknown: %w", explain(err))
	}
	w.open = false
	return nil
}

// close tries to abort an open transaction, and drops the client.
func (w *txnWriter) close(ctx context.Context) {
	if w.client == nil {
		return
	}
	conn := w.client.conn
	if w.open {
		ctx, cancel := context.WithTimeout(ctx, abortPatience)
		defer cancel()
		if conn.AbortBufferedRecords(ctx) == nil {
			_ = conn.EndTransaction(ctx, kgo.TryAbort) // see abortPatience
		}
	}
	conn.drop()
	w.client, w.open = nil, false
}

// firstFailure prefers the error of a record that is itself at fault. It leaves off
// the driver's name, which the transaction's own error begins with.
func firstFailure(errs []error) (index int, err error) {
	index = slices.IndexFunc(errs, isRefused)
	if index < 0 {
		index = slices.IndexFunc(errs, func(err error) bool { return err != nil })
	}
	return index, errors.Unwrap(errs[index])
}

func isRefused(err error) bool { return errors.Is(err, driver.ErrRefused) }
