package hearken

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/engine"
	"github.com/hearken-go/hearken/internal/fault"
)

// A Message is a record with its decoded value, for one attempt.
type Message[T any] struct {
	Record

	// Value is decoded anew for each attempt. For a tombstone it is nil.
	Value T

	// Attempt counts from 1. It is exact across retry topics, clean stops and rebalances,
	// and after a crash is a lower bound.
	Attempt int

	// Redriven says that the record was sent back from the dead letters.
	Redriven bool

	ticket engine.Ticket
}

// Send publishes a record if, and only if, this attempt succeeds. The message is
// acknowledged once the broker has confirmed it; if the broker refuses it for good,
// the message is dead-lettered. What one partition or key sends stays in order.
//
// Send owns the slices that it is given. It is safe for concurrent use. After the
// attempt has ended it is reported and ignored, and on a literal Message it does nothing.
func (m Message[T]) Send(out Outgoing) {
	m.ticket.Send((*driver.Record)(&m.Record), driver.Outgoing(out))
}

// Reply is [Message.Send], addressed and correlated as the request asks. The reply's own
// Topic counts only if the request names none; with neither, the request is dead-lettered.
func (m Message[T]) Reply(out Outgoing) {
	m.ticket.Reply((*driver.Record)(&m.Record), driver.Outgoing(out))
}

// A Handler is a function with its decoder. Make one with [Each], [Batch] or [Async].
//
// The function's context has the values of the one given to [Listener.Run], but
// does not end with it. It ends at [Listener.Timeout], when [Listener.Grace] runs
// out, or when the partition is lost. An error after the last two costs the record
// nothing, and nil is a success however late it comes.
type Handler struct {
	shape   engine.Shape
	problem error
}

// Each returns a handler that is called for one message at a time. Returning nil
// acknowledges the message; an error or a panic goes to the [Policy].
func Each[T any](decode Decoder[T], handle func(context.Context, Message[T]) error) Handler {
	return Handler{problem: missing(decode == nil, handle == nil), shape: engine.Shape{
		Bind: func(call *engine.Call) func(context.Context) error {
			m := new(Message[T])
			return func(ctx context.Context) error {
				if err := m.load(ctx, call, 0, decode); err != nil {
					return err
				}
				return handle(ctx, *m)
			}
		},
	}}
}

// An Ack ends the attempt of an [Async] handler. The zero Ack does nothing.
type Ack struct{ ticket engine.Ticket }

// Done gives the attempt's result: nil acknowledges this message and no other, and
// an error goes to the [Policy]. It may be called from any goroutine, in any order. A
// second call, or one after the attempt has failed at [Listener.Timeout], does nothing.
func (a Ack) Done(err error) { a.ticket.Done(err) }

// Async returns a handler that may finish its work after it returns, by calling
// [Ack.Done]. Until then, or until [Listener.Timeout], the message keeps its turn in
// the [Order] and counts as one of the [Listener.Workers]. So to have many of one
// partition in flight, choose [ByKey] or [Unordered].
func Async[T any](decode Decoder[T], handle func(context.Context, Message[T], Ack)) Handler {
	return Handler{problem: missing(decode == nil, handle == nil), shape: engine.Shape{
		Bind: func(call *engine.Call) func(context.Context) error {
			m := new(Message[T])
			return func(ctx context.Context) error {
				if err := m.load(ctx, call, 0, decode); err != nil {
					return err
				}
				handle(ctx, *m, Ack{m.ticket})
				return call.AwaitAck()
			}
		},
	}}
}

// BatchLimits bound the batches of a [Batch] handler.
type BatchLimits struct {
	// Size is the most messages in a batch. Zero means 500, or Buffer.Records if that is less.
	Size int

	// Bytes is the most bytes of keys, bodies and headers in a batch of more than one
	// message. Zero means no limit but the [Buffer].
	Bytes int

	// Wait is how long a batch may wait to fill. Zero means that it takes what is at hand.
	Wait time.Duration

	// PerPartition keeps each batch to one partition.
	PerPartition bool
}

// Batch returns a handler that is called with many messages at a time, in order within
// each partition or key. The slice is the handler's to keep, and is never empty. A
// record that does not decode fails by itself, and is left out.
//
// Returning nil acknowledges all. [FailedAt] and [FailedEach] say which messages failed.
// After any other error the same batch is retried whole; when its attempts are used
// up it is halved, again and again, so that only the guilty messages are dead-lettered.
func Batch[T any](decode Decoder[T], limits BatchLimits, handle func(context.Context, []Message[T]) error) Handler {
	return Handler{problem: missing(decode == nil, handle == nil), shape: engine.Shape{
		Batch: (*engine.BatchLimits)(&limits),
		Bind: func(call *engine.Call) func(context.Context) error {
			return func(ctx context.Context) error {
				batch, n := make([]Message[T], call.Len()), 0
				for i := range batch {
					if !call.Admit(i) {
						continue
					}
					if err := fault.Guard(func() error { return batch[n].load(ctx, call, i, decode) }); err != nil {
						call.Exclude(i, err)
						continue
					}
					n++
				}
				if n == 0 {
					return nil
				}
				err := handle(ctx, batch[:n:n])
				if each, ok := errors.AsType[*fault.EachError](err); ok && len(each.Errs) == n && len(each.Unwrap()) == 0 {
					return nil // so that middleware, too, sees a success
				}
				return err
			}
		},
	}}
}

// load makes m the call's ith message.
func (m *Message[T]) load(ctx context.Context, call *engine.Call, i int, decode Decoder[T]) error {
	var zero T
	delivery := call.Load(i, (*driver.Record)(&m.Record))
	m.Value, m.Attempt, m.Redriven, m.ticket = zero, delivery.Attempt, delivery.Redriven, delivery.Ticket
	if m.Body == nil {
		return tombstone[T]()
	}
	if err := decode(ctx, &m.Record, &m.Value); err != nil {
		return fault.Tag(ErrDecode, err)
	}
	return nil
}

// tombstone returns an error unless the zero T can stand for a null body.
func tombstone[T any]() error {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
		return nil
	}
	return Permanent(fmt.Errorf("the record is a tombstone, which %v cannot hold: use a pointer, Message[*%[1]v]", t))
}

func missing(decoder, function bool) error {
	switch {
	case decoder:
		return errors.New("Handler has a nil decoder: pass hearken.JSON, hearken.Bytes, hearken.String or your own")
	case function:
		return errors.New("Handler has a nil function")
	}
	return nil
}

// shapeWithin returns the handler's shape, with a batch size that the buffer can hold.
func (h Handler) shapeWithin(buffer Buffer) engine.Shape {
	shape := h.shape
	if shape.Batch != nil {
		limits := *shape.Batch
		limits.Size = cmp.Or(limits.Size, min(defaultBatchSize, buffer.Records))
		shape.Batch = &limits
	}
	return shape
}
