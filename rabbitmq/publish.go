package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

// The outcomes of a message that the broker has not judged.
var (
	errUnanswered  = errors.New("not confirmed")
	errInterrupted = errors.New("not confirmed before its channel closed")
)

// maxSends is how often one call sends a message whose channel keeps closing.
const maxSends = 3

// Publish implements [driver.Producer].
func (p *publisher) Publish(ctx context.Context, records []driver.Outgoing) []error {
	writes := make([]driver.Write, len(records))
	for i := range records {
		writes[i].Outgoing = records[i]
	}
	return p.Write(ctx, writes)
}

// Write implements [driver.Consumer.Write].
func (p *publisher) Write(ctx context.Context, writes []driver.Write) []error {
	ctx, leave, err := p.enter(ctx)
	if err != nil {
		return slices.Repeat([]error{err}, len(writes))
	}
	defer leave()

	messages := make([]*message, len(writes))
	for i := range writes {
		if messages[i], err = messageOf(&writes[i]); err != nil {
			messages[i] = &message{err: err}
		}
	}
	p.send(ctx, messages)

	var errs []error
	for i, m := range messages {
		if m.err != nil {
			if errs == nil {
				errs = make([]error, len(messages))
			}
			errs[i] = m.err
		}
	}
	return errs
}

// send gives each message its final outcome.
func (p *publisher) send(ctx context.Context, messages []*message) {
	ctx, cancel := context.WithTimeout(ctx, p.settings.PublishTimeout)
	defer cancel()

	p.sendUnanswered(ctx, messages)
	if p.createDestinations(ctx, messages) {
		p.sendUnanswered(ctx, messages)
	}
	for _, m := range messages {
		if m.unanswered() && ctx.Err() != nil {
			m.err = fmt.Errorf("%w, though it may still arrive: %w", m.err, p.whyEnded(ctx))
		}
		if m.err != nil && m.route != (route{}) {
			m.err = fmt.Errorf("%v: %w", m.route, m.err)
		}
	}
}

func (m *message) unanswered() bool {
	return errors.Is(m.err, errUnanswered) || errors.Is(m.err, errInterrupted)
}

// sendUnanswered sends messages in order, one flight after another, until each is answered
// or ctx ends.
func (p *publisher) sendUnanswered(ctx context.Context, messages []*message) {
	for {
		next := slices.IndexFunc(messages, (*message).due)
		if next < 0 {
			return
		}
		messages = messages[next:]
		pool, err := p.ready(ctx)
		if err != nil {
			return
		}
		f := pool.nextFlight(messages)
		if p.fly(ctx, f); slices.ContainsFunc(f.messages, (*message).turnedAway) {
			holdBack(messages)
		}
	}
}

func (m *message) turnedAway() bool {
	return errors.Is(m.err, errNacked) || errors.Is(m.err, errUnroutable)
}

// holdBack fails the unsent messages that would overtake one which their route has turned away.
func holdBack(messages []*message) {
	causes := map[route]error{}
	for _, m := range messages {
		switch cause := causes[m.route]; {
		case cause == nil && m.turnedAway():
			causes[m.route] = fmt.Errorf("held back behind an earlier message: %w", m.err)
		case cause != nil && m.due():
			m.err = cause
		}
	}
}

func (m *message) due() bool { return m.unanswered() && m.sends < maxSends }

// fly sends one flight on a channel that it has to itself.
func (p *publisher) fly(ctx context.Context, f *flight) {
	pool := f.pool
	ch, err := pool.borrow(ctx, f.risky)
	if err != nil {
		f.interrupt(ctx, err)
		return
	}
	if m := f.messages[0]; m.awaited != nil {
		if err := p.expectReply(ctx, pool, ch, m); err != nil {
			f.interrupt(ctx, err)
			return
		}
	}
	f.messages = slices.DeleteFunc(f.messages, func(m *message) bool {
		if pool.conn.qpid {
			m.Expiration = qpidExpiration(m.ttl)
		}
		if err := m.fit(pool.conn.frameMax); err != nil {
			m.err = err
		}
		return !m.unanswered()
	})

	f.takeOff(ctx, ch)
	landed := f.await(ctx)
	f.judge()
	if landed {
		pool.giveBack(ch)
		return
	}
	p.busy.Go(func() { // nobody else may meet this flight's late answers
		f.await(context.WithoutCancel(ctx))
		pool.giveBack(ch)
	})
}

// createDestinations creates the missing queues of forwarded messages, and reports whether
// any message is worth sending again.
func (p *publisher) createDestinations(ctx context.Context, messages []*message) (again bool) {
	if p.settings.NoCreate {
		return false
	}
	created := map[string]error{}
	for _, m := range messages {
		// A listener's own queue is its consumer's to restore.
		if m.source == "" || m.exchange != "" || m.key == m.source || !errors.Is(m.err, errUnroutable) {
			continue
		}
		err, tried := created[m.key]
		if !tried {
			err = p.createQueue(ctx, p.settings.destination(m.source, m.key))
			created[m.key] = err
		}
		if err != nil {
			// Only as text: somebody may yet create the queue, so this is no refusal.
			m.err = fmt.Errorf("%w, and: %s", m.err, err.Error())
			continue
		}
		m.err, again = errUnanswered, true
	}
	return again
}

func (p *publisher) createQueue(ctx context.Context, q Queue) error {
	pool, err := p.ready(ctx)
	if err != nil {
		return err
	}
	err = pool.call(ctx, func() error {
		// A caller's deadline would close the connection under everybody else.
		return pool.conn.declare(p.life, topology{queuesIfMissing: []Queue{q}}, false)
	}, nil)
	if err == nil {
		p.report(driver.NewEvent(driver.TopicCreated, fmt.Sprintf("created the queue %q, which was missing", q.Name), nil).At(q.Name, -1, -1))
	}
	return err
}

// blame returns the outcome of a message that was alone on a channel which the broker closed.
func (m *message) blame(reason error) error {
	switch replyCode(reason) {
	case amqp.NotFound:
		if m.isReply {
			return nil // its caller has gone
		}
		return reason // the exchange may yet be declared
	case amqp.AccessRefused, amqp.PreconditionFailed, amqp.ContentTooLarge:
		return refusal(reason)
	}
	return interruption(reason)
}

func interruption(reason error) error { return fmt.Errorf("%w: %w", errInterrupted, reason) }
