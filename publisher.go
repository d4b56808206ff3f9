package hearken

import (
	"context"
	"errors"
	"fmt"
	"sync"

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
