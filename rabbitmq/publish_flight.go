package rabbitmq

import (
	"context"
	"errors"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
)

var errNacked = errors.New("the broker sent a nack: a queue is full or unavailable")

// A flight is messages that are pipelined on one channel, which carries nothing else until
// all are answered. No answer can thus be credited to a message of another flight (I6).
type flight struct {
	pool     *channelPool
	messages []*message
	risky    bool // the broker may close the channel over its one message

	channel  *confirmChannel
	written  chan *amqp.DeferredConfirmation // closed when the writer is done
	confirms []*amqp.DeferredConfirmation    // of the messages written so far
	answered int                             // how many of those, from the first
	returns  []amqp.Return
	broken   bool          // a write failed; the writer's own until it is done
	fence    chan struct{} // see raiseFence; nil if none is up
	fenced   bool
	closedBy error
}

// takeOff writes on a goroutine of its own, since a write to a blocked connection ignores
// every deadline.
func (f *flight) takeOff(ctx context.Context, ch *confirmChannel) {
	written := make(chan *amqp.DeferredConfirmation, len(f.messages))
	f.channel, f.written = ch, written
	cargo := make([]parcel, len(f.messages)) // the messages are the caller's to change
	for i, m := range f.messages {
		cargo[i] = m.parcel
	}
	f.pool.busy.Go(func() {
		defer close(written)
		for i := 0; i < len(cargo) && ctx.Err() == nil; i++ {
			p := &cargo[i]
			confirm, err := ch.PublishWithDeferredConfirm(p.exchange, p.key, p.mandatory, false, p.Publishing)
			if err != nil {
				if f.broken = true; !ch.IsClosed() { // the message may be half written
					f.pool.conn.sever()
				}
				return
			}
			written <- confirm
		}
	})
}

// await collects the broker's answers, and reports whether it has all before ctx ends.
func (f *flight) await(ctx context.Context) bool {
	returns := f.channel.returns
	for f.written != nil || f.answered < len(f.confirms) || f.raiseFence() {
		var answer <-chan struct{}
		if f.answered < len(f.confirms) {
			answer = f.confirms[f.answered].Done()
		}
		select {
		case confirm, open := <-f.written:
			if open {
				f.confirms = append(f.confirms, confirm)
			} else {
				f.written = nil
			}
		case <-answer:
			f.answered++
		case <-f.fence:
			f.fence = nil
		case returned, open := <-returns:
			if open {
				f.returns = append(f.returns, returned)
			} else {
				returns = nil
			}
		case <-ctx.Done():
			return false
		}
	}

	if f.broken || f.channel.IsClosed() {
		select {
		case reason := <-f.channel.closed:
			f.closedBy = closeReason(reason)
		case <-ctx.Done():
			return false
		}
	}
	f.takeReturns()
	return true
}

// raiseFence reports whether returns may still be on their way. Qpid sends one after its
// message's nack, but before it answers the next call.
func (f *flight) raiseFence() bool {
	nacked := func(c *amqp.DeferredConfirmation) bool { return !c.Acked() }
	if f.pool.conn.qpid && !f.fenced && slices.ContainsFunc(f.confirms, nacked) {
		fence := make(chan struct{})
		f.fence, f.fenced = fence, true
		f.pool.busy.Go(func() {
			defer close(fence)
			_ = f.channel.Qos(0, 0, false) // it fails only by closing the channel, which await sees
		})
	}
	return f.fence != nil
}

// takeReturns empties the channel's buffer of returns.
func (f *flight) takeReturns() {
	for len(f.channel.returns) > 0 {
		f.returns = append(f.returns, <-f.channel.returns)
	}
}

// judge gives the messages the outcomes that are known by now.
func (f *flight) judge() {
	for i, m := range f.messages {
		switch {
		case i < len(f.confirms) && f.confirms[i].Acked():
			m.err = nil
			f.pool.learn(m, true)
		case f.closedBy != nil:
			f.judgeClosed(m)
		case i < f.answered && !f.channel.IsClosed():
			m.err = errNacked
			f.pool.learn(m, true)
		}
	}
	// A return precedes its message's ack, so that of every ack seen above is here.
	f.takeReturns()
	creditReturns(f.messages, f.returns)
}

func (f *flight) judgeClosed(m *message) {
	m.sends++
	m.err = interruption(f.closedBy)
	reason, _ := errors.AsType[*amqp.Error](f.closedBy)
	if reason == nil || !reason.Server || !reason.Recover { // the connection, not the channel
		return
	}
	if m.suspect = true; len(f.messages) == 1 {
		m.err = m.blame(reason)
		f.pool.learn(m, false)
	}
}

// interrupt ends a flight that has found no channel.
func (f *flight) interrupt(ctx context.Context, reason error) {
	if ctx.Err() != nil {
		return
	}
	for _, m := range f.messages {
		m.sends++
		m.err = interruption(reason)
	}
}
