package hearken

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// A Publisher publishes records outside a handler. It is safe for concurrent use, and
// concurrent calls share requests to the broker.
type Publisher struct {
	producer driver.Producer
	close    func() error
}

// NewPublisher connects to the broker. ctx bounds the call alone.
func NewPublisher(ctx context.Context, broker Broker) (*Publisher, error) {
	if broker == nil {
		return nil, errors.New("hearken: NewPublisher: the Broker is nil")
	}
	producer, err := broker.NewProducer(ctx)
	if err != nil {
		return nil, fmt.Errorf("hearken: NewPublisher: %w", err)
	}
	return &Publisher{producer: producer, close: sync.OnceValue(producer.Close)}, nil
}

// Publish sends the records, pipelined and in order within each partition, and returns
// once the broker has confirmed them all or ctx has ended. It is not atomic: the error is
// a [*PublishError] that says which failed. One that ctx cut short may still arrive.
func (p *Publisher) Publish(ctx context.Context, records ...Outgoing) error {
	outs := make([]driver.Outgoing, len(records))
	for i, record := range records {
		outs[i] = driver.Outgoing(record)
	}
	if len(outs) == 0 {
		return nil
	}
	failed := &PublishError{Errs: p.producer.Publish(ctx, outs)}
	if len(failed.Unwrap()) == 0 {
		return nil
	}
	return failed
}

// Transact publishes all that fn sends, or none of it: nil commits, and an error or a panic
// aborts. Nothing reaches the broker before fn returns, so fn may take its time. If the
// commit itself fails, the error says whether its outcome is unknown.
//
// On a broker with no transactions the error is [errors.ErrUnsupported], and fn is not called.
func (p *Publisher) Transact(ctx context.Context, fn func(*Tx) error) error {
	if err := p.producer.Transact(ctx, nil); err != nil {
		return fmt.Errorf("hearken: Transact: %w", err)
	}
	tx := &Tx{}
	defer tx.end()
	if err := fn(tx); err != nil {
		return err
	}
	if err := p.producer.Transact(ctx, tx.end()); err != nil {
		return fmt.Errorf("hearken: Transact: %w", err)
	}
	return nil
}

// A Tx collects the records of one [Publisher.Transact].
type Tx struct {
	mu      sync.Mutex
	records []driver.Outgoing
	ended   bool
}

// Send adds a record to the transaction, and owns the slices that it is given. It is safe
// for concurrent use. After the transaction has ended it is logged and ignored.
func (tx *Tx) Send(out Outgoing) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.ended {
		slog.Warn("hearken: Tx.Send was called after its transaction had ended, and was ignored", "topic", out.Topic)
		return
	}
	tx.records = append(tx.records, driver.Outgoing(out))
}

func (tx *Tx) end() []driver.Outgoing {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.ended = true
	return tx.records
}

// requestTimeout is the way out of a request whose context has no deadline.
const requestTimeout = 30 * time.Second

// Request publishes a record and returns the first reply to it, from [Message.Reply] or a
// Spring listener. It waits until ctx ends, or for 30 seconds if ctx has no deadline.
func (p *Publisher) Request(ctx context.Context, request Outgoing) (Record, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, requestTimeout)
		defer cancel()
	}
	reply, err := p.producer.Request(ctx, driver.Outgoing(request))
	if err != nil {
		return Record{}, fmt.Errorf("hearken: Request to %q: %w", cmp.Or(request.Topic, request.Exchange), err)
	}
	return Record(reply), nil
}

// Close fails what is unconfirmed and disconnects. It may be called more than once.
func (p *Publisher) Close() error { return p.close() }

// A PublishError says which records of a [Publisher.Publish] failed.
type PublishError struct {
	// Errs has an entry for each record, nil for those that were confirmed.
	Errs []error
}

func (e *PublishError) Error() string {
	for i, err := range e.Errs {
		if err != nil {
			return fmt.Sprintf("hearken: %d of %d records were not published, first record %d: %v", len(e.Unwrap()), len(e.Errs), i, err)
		}
	}
	return "hearken: no record failed"
}

// Unwrap returns the entries that are not nil.
func (e *PublishError) Unwrap() []error { return (&fault.EachError{Errs: e.Errs}).Unwrap() }
