package engine

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// A Middleware runs around decoding and handling. It calls next at most once.
type Middleware func(ctx context.Context, call *Call, next func(context.Context) error) error

var errNextTwice = errors.New("a middleware called next twice in one attempt; retries are the Policy's job")

// wrap returns the worker's handler within the middleware, the first outermost. A panic
// becomes an error at each layer, so that those outside it see the outcome.
func (c *Call) wrap(handle func(context.Context) error, chain []Middleware) func(context.Context) error {
	if len(chain) == 0 {
		return handle
	}
	var handled atomic.Bool
	next := func(ctx context.Context) error {
		if handled.Swap(true) {
			return errNextTwice
		}
		if err := fault.Guard(func() error { return handle(ctx) }); err != nil {
			return c.tagTimeout(err)
		}
		return nil
	}
	for _, middleware := range slices.Backward(chain) {
		inner := next
		next = func(ctx context.Context) error {
			return fault.Guard(func() error { return middleware(ctx, c, inner) })
		}
	}
	return func(ctx context.Context) error {
		handled.Store(false)
		c.stamps = c.stamps[:0]
		return next(ctx)
	}
}

// AddHeader gives a header to what the attempt sends and forwards, where that has none with the key.
func (c *Call) AddHeader(header driver.Header) { c.stamps = append(c.stamps, header) }

// stamp adds the attempt's headers to writes.
func (c *Call) stamp(writes []write) {
	for i := range writes {
		w := &writes[i]
		for _, h := range c.stamps {
			if !slices.ContainsFunc(w.Headers, func(have driver.Header) bool { return have.Key == h.Key }) {
				w.Headers = append(slices.Clip(w.Headers), h)
			}
		}
	}
}
