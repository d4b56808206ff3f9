package hearkentest

import (
	"context"
	"errors"

	"github.com/hearken-go/hearken/driver"
)

var errClosed = errors.New("hearkentest: the connection is closed")

// NewProducer implements [driver.Broker]. Tests use [hearken.NewPublisher].
func (b *Broker) NewProducer(ctx context.Context) (driver.Producer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &producer{connection{broker: b}}, nil
}

// A connection is what a producer and a consumer have in common.
type connection struct {
	broker *Broker
	closed bool
}

// check says why a request cannot be made, if it cannot.
func (c *connection) check(ctx context.Context) error {
	if c.closed {
		return errClosed
	}
	return ctx.Err()
}

// Write implements [driver.Consumer].
func (c *connection) Write(ctx context.Context, writes []driver.Write) []error {
	c.broker.lock()
	defer c.broker.mu.Unlock()
	var errs []error
	for i, w := range writes {
		if err := c.write(ctx, w); err != nil {
			if errs == nil {
				errs = make([]error, len(writes))
			}
			errs[i] = err
		}
	}
	return errs
}

func (c *connection) write(ctx context.Context, w driver.Write) error {
	if err := c.check(ctx); err != nil {
		return err
	}
	if err := c.broker.publishErrs[w.Topic]; err != nil {
		return err
	}
	_, err := c.broker.store(w)
	return err
}

type producer struct{ connection }

// Publish implements [driver.Producer].
func (p *producer) Publish(ctx context.Context, records []driver.Outgoing) []error {
	writes := make([]driver.Write, len(records))
	for i, out := range records {
		writes[i].Outgoing = out
	}
	return p.Write(ctx, writes)
}

// Close implements [driver.Producer].
func (p *producer) Close() error {
	p.broker.update(func() { p.closed = true })
	return nil
}
