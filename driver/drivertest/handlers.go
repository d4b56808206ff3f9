package drivertest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hearken-go/hearken"
)

var errBoom = errors.New("boom")

// A message's Value is its record's name.
type message = hearken.Message[string]

// A call is one attempt at one message, noted as it begins.
type call struct {
	message
	began time.Time
}

// A work is what a case does with a message, whatever the handler's shape.
type work func(context.Context, message) error

func succeed(context.Context, message) error { return nil }

// failing returns err for the named records, and nil for the rest.
func failing(err error, names ...string) work {
	return func(_ context.Context, m message) error {
		if slices.Contains(names, m.Value) {
			return err
		}
		return nil
	}
}

// until says "not now" to every record, until the gate is opened.
func until(g gate) work {
	return func(context.Context, message) error {
		if !g.isOpen() {
			return hearken.RetryAfter(5*brief, nil)
		}
		return nil
	}
}

// noting adds each call to the fixture's journal.
func (f *fixture) noting(do work) work {
	return func(ctx context.Context, m message) error {
		f.calls.add(call{m, time.Now()})
		return do(ctx, m)
	}
}

func (f *fixture) each(do work) hearken.Handler { return f.handler(each, do) }

func (f *fixture) handler(s shape, do work) hearken.Handler {
	return shaped(s, hearken.String, f.noting(do))
}

// callsOf returns the calls so far for the named record.
func (f *fixture) callsOf(name string) []call { return f.calls.where(named(name)) }

// awaitCalls waits until the named record has had n calls.
func (f *fixture) awaitCalls(name string, n int) []call {
	f.Helper()
	return f.calls.awaitWhere(f, "calls of "+name, n, named(name))
}

func named(name string) func(call) bool { return func(c call) bool { return c.Value == name } }

// A shape is a way to call a handler.
type shape string

const (
	each  shape = "Each"
	batch shape = "Batch"
	async shape = "Async"
)

var shapes = []shape{each, batch, async}

func (s shape) String() string { return string(s) }

// shaped makes a handler of any shape out of a function for one message.
func shaped[T any](s shape, decode hearken.Decoder[T], do func(context.Context, hearken.Message[T]) error) hearken.Handler {
	switch s {
	case batch:
		return hearken.Batch(decode, hearken.BatchLimits{Size: 8}, func(ctx context.Context, ms []hearken.Message[T]) error {
			return inTurn(ctx, ms, do)
		})
	case async:
		return hearken.Async(decode, func(ctx context.Context, m hearken.Message[T], ack hearken.Ack) {
			go func() { ack.Done(do(ctx, m)) }()
		})
	default:
		return hearken.Each(decode, do)
	}
}

// inTurn works through a batch, up to its first failure.
func inTurn[T any](ctx context.Context, ms []hearken.Message[T], do func(context.Context, hearken.Message[T]) error) error {
	for i, m := range ms {
		if err := do(ctx, m); err != nil {
			return hearken.FailedAt(i, err)
		}
	}
	return nil
}

// An order is a [hearken.Order] that can name a case.
type order hearken.Order

var orders = []order{order(hearken.ByPartition), order(hearken.ByKey), order(hearken.Unordered)}

func (o order) String() string { return [...]string{"ByPartition", "ByKey", "Unordered"}[o] }

// ordered returns a listener with an order, and a source of keys if the broker has none.
func (f *fixture) ordered(o hearken.Order, handler hearken.Handler) *hearken.Listener {
	l := f.listener(handler)
	l.Order = o
	if o == hearken.ByKey && !f.has(Keys) {
		l.Key = func(r hearken.Record) []byte { return []byte(keyOf(string(r.Body))) }
	}
	return l
}
