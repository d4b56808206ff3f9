package hearken

import (
	"context"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/engine"
)

// A Middleware runs around decoding and handling, once for each attempt, for every shape of
// handler. It may give next another context, and sees what next returns: the decoder's or
// handler's error, a [*PanicError], or what was passed to [Ack.Done].
//
// What it returns is the attempt's result, so returning nil without calling next acknowledges
// the records. It calls next at most once, and waits for it. In a batch, a record that does not
// decode fails by itself, and next does not return its error.
type Middleware func(ctx context.Context, call Call, next func(context.Context) error) error

// A Call is the records of one attempt. It is valid until its [Middleware] returns.
type Call struct {
	Listener string
	call     *engine.Call
}

// Len is the number of records: 1, unless the handler is a [Batch].
func (c Call) Len() int { return c.call.Len() }

// Record returns one of the records, and its [Message.Attempt].
func (c Call) Record(i int) (record Record, attempt int) {
	rec, delivery := c.call.Peek(i)
	return Record(*rec), delivery.Attempt
}

// AddHeader gives a header to all that this attempt sends, retries later or dead-letters,
// where that has no header with the key. It is how a trace's context is passed on.
func (c Call) AddHeader(key string, value []byte) {
	c.call.AddHeader(driver.Header{Key: key, Value: value})
}

func (m Middleware) forEngine(listener string) engine.Middleware {
	return func(ctx context.Context, call *engine.Call, next func(context.Context) error) error {
		return m(ctx, Call{listener, call}, next)
	}
}
