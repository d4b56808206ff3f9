package rabbitmq

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

// directReplyTo is RabbitMQ's pseudo-queue, which stands for the channel that consumes it.
const directReplyTo = "amq.rabbitmq.reply-to"

// maxRequests is the most that await a reply at once. Further ones wait for their turn (I12).
const maxRequests = 4096

var errReplyLost = errors.New("the channel for its reply closed; it may have been handled")

// Request implements [driver.Producer].
func (p *publisher) Request(ctx context.Context, out driver.Outgoing) (driver.Record, error) {
	ctx, leave, err := p.enter(ctx)
	if err != nil {
		return driver.Record{}, err
	}
	defer leave()
	m, err := messageOf(&driver.Write{Outgoing: out})
	if err != nil {
		return driver.Record{}, err
	}
	awaited := p.replies.open(ctx)
	if awaited == nil {
		return driver.Record{}, fmt.Errorf("not sent: %w", p.whyEnded(ctx))
	}
	defer p.replies.close(awaited)

	m.CorrelationId, m.awaited = awaited.id, awaited
	if p.send(ctx, []*message{m}); m.err != nil {
		return driver.Record{}, m.err
	}
	select {
	case reply := <-awaited.reply:
		return reply, nil
	case <-awaited.via.inbox.gone:
		err = errReplyLost
	case <-ctx.Done():
		err = fmt.Errorf("no reply: %w", p.whyEnded(ctx))
	}
	if len(awaited.reply) > 0 {
		return <-awaited.reply, nil
	}
	return driver.Record{}, err
}

// An inbox is where the replies to one channel's requests arrive.
type inbox struct {
	address string
	gone    chan struct{}
}

// expectReply points a request at the inbox of the channel that is to carry it, as direct
// reply-to demands. After an error the channel is no longer the caller's.
func (p *publisher) expectReply(ctx context.Context, pool *channelPool, ch *confirmChannel, m *message) error {
	if ch.inbox == nil {
		err := pool.call(ctx, func() error { return p.openInbox(ch, pool.conn.qpid) }, func() { pool.giveBack(ch) })
		if err != nil {
			return fmt.Errorf("listen for replies: %w", err)
		}
	}
	m.ReplyTo = ch.inbox.address
	m.awaited.moveTo(ch)
	return nil
}

func (p *publisher) openInbox(ch *confirmChannel, qpid bool) error {
	address := directReplyTo
	if qpid {
		queue, err := ch.QueueDeclare("", false, true, true, false, nil)
		if err != nil {
			return err
		}
		address = queue.Name
	}
	deliveries, err := ch.Consume(address, "", true, false, false, false, nil)
	if err != nil {
		return err
	}
	in := &inbox{address: address, gone: make(chan struct{})}
	ch.inbox = in
	p.busy.Go(func() {
		for d := range deliveries {
			p.replies.deliver(&d, address)
		}
		close(in.gone)
		ch.Close() // if only the consumer was cancelled, no further request may use it
	})
	return nil
}

// A replyBook lists the requests that await a reply.
type replyBook struct {
	places chan struct{}

	mu      sync.Mutex
	awaited map[string]*awaitedReply
}

type awaitedReply struct {
	id    string
	reply chan driver.Record
	via   *confirmChannel
}

func newReplyBook() *replyBook {
	return &replyBook{places: make(chan struct{}, maxRequests), awaited: map[string]*awaitedReply{}}
}

// open returns nil if ctx ends before there is room.
func (b *replyBook) open(ctx context.Context) *awaitedReply {
	select {
	case b.places <- struct{}{}:
	case <-ctx.Done():
		return nil
	}
	a := &awaitedReply{id: rand.Text(), reply: make(chan driver.Record, 1)}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.awaited[a.id] = a
	return a
}

func (b *replyBook) close(a *awaitedReply) {
	a.moveTo(nil)
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.awaited, a.id)
	<-b.places
}

// deliver drops a reply that is late, or not the first.
func (b *replyBook) deliver(d *amqp.Delivery, address string) {
	b.mu.Lock()
	a := b.awaited[d.CorrelationId]
	delete(b.awaited, d.CorrelationId)
	b.mu.Unlock()
	if a != nil {
		reply, _ := recordOf(d, address, 0)
		a.reply <- reply
	}
}

func (a *awaitedReply) moveTo(ch *confirmChannel) {
	if a.via != nil {
		a.via.awaiting.Add(-1)
	}
	if a.via = ch; ch != nil {
		ch.awaiting.Add(1)
	}
}
