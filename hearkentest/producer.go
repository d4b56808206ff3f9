package hearkentest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

var errClosed = errors.New("hearkentest: the connection is closed")

// NewProducer implements [driver.Broker]. Tests use [hearken.NewPublisher].
func (b *Broker) NewProducer(ctx context.Context) (driver.Producer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &producer{connection: connection{broker: b}, replyTopic: "replies." + rand.Text()}, nil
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
	defer c.broker.changed.Broadcast()
	taken, errs := c.admitAll(ctx, writes)
	taken.store()
	return errs
}

// An admission is the writes that the broker will take, and where each goes.
type admission []admitted

type admitted struct {
	log *partitionLog
	out driver.Outgoing
}

// admitAll stores nothing. errs is nil, or has an entry for each write.
func (c *connection) admitAll(ctx context.Context, writes []driver.Write) (taken admission, errs []error) {
	for i, w := range writes {
		var log *partitionLog
		err := cmp.Or(c.check(ctx), c.broker.publishErrs[w.Topic])
		if err == nil {
			log, err = c.broker.admit(&w)
		}
		if err == nil {
			taken = append(taken, admitted{log, w.Outgoing})
			continue
		}
		if errs == nil {
			errs = make([]error, len(writes))
		}
		errs[i] = err
	}
	return taken, errs
}

func (a admission) store() {
	for _, w := range a {
		w.log.append(&w.out)
	}
}

type producer struct {
	connection
	replyTopic string
}

// Publish implements [driver.Producer].
func (p *producer) Publish(ctx context.Context, records []driver.Outgoing) []error {
	return p.Write(ctx, asWrites(records))
}

func asWrites(records []driver.Outgoing) []driver.Write {
	writes := make([]driver.Write, len(records))
	for i, out := range records {
		writes[i].Outgoing = out
	}
	return writes
}

// Request implements [driver.Producer].
func (p *producer) Request(ctx context.Context, request driver.Outgoing) (driver.Record, error) {
	request, id := wire.Request(request, p.replyTopic)
	if errs := p.Publish(ctx, []driver.Outgoing{request}); errs != nil {
		return driver.Record{}, errs[0]
	}

	b := p.broker
	b.lock()
	defer b.mu.Unlock()
	var reply *driver.Record
	seen := map[*partitionLog]int{}
	b.await(ctx, func() bool {
		for _, log := range b.logs(p.replyTopic) {
			for ; reply == nil && seen[log] < len(log.records); seen[log]++ {
				if rec := &log.records[seen[log]]; bytes.Equal(driver.LastHeader(rec.Headers, wire.CorrelationHeader), id) {
					reply = rec
				}
			}
		}
		return reply != nil || p.closed
	})
	if reply == nil {
		return driver.Record{}, p.check(ctx)
	}
	return *reply, nil
}

// Close implements [driver.Producer].
func (p *producer) Close() error {
	p.broker.update(func() { p.closed = true })
	return nil
}
