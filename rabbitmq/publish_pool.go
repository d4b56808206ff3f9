package rabbitmq

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"
)

// maxChannels is the most flights in the air at once.
const maxChannels = 128

// A channelPool lends the channels of one connection. A broker closes a channel over one
// bad message, so no two callers share one.
type channelPool struct {
	conn   *connection
	closed <-chan *amqp.Error
	alarms <-chan amqp.Blocking
	busy   *sync.WaitGroup
	loans  chan struct{}

	mu     sync.Mutex
	idle   []*confirmChannel
	proven experience
}

// A confirmChannel is a channel in confirm mode.
type confirmChannel struct {
	*amqp.Channel
	returns <-chan amqp.Return
	closed  <-chan *amqp.Error

	inbox    *inbox       // nil until it has carried a request
	awaiting atomic.Int32 // replies that are lost if it closes
}

// notices is the room for what the client drops if it stays unread for five seconds.
const notices = 16

func newChannelPool(conn *connection, busy *sync.WaitGroup) *channelPool {
	channels := maxChannels
	if limit := int(conn.Config.ChannelMax); limit > 0 {
		channels = min(channels, max(limit/2, 1)) // the rest are for declarations and replies
	}
	return &channelPool{
		conn:   conn,
		closed: conn.NotifyClose(make(chan *amqp.Error, 1)),
		alarms: conn.NotifyBlocked(make(chan amqp.Blocking, notices)),
		busy:   busy,
		loans:  make(chan struct{}, channels),
		proven: experience{senders: map[sender]bool{}},
	}
}

// borrow returns a channel that must be given back. One for a risky flight awaits no replies.
func (p *channelPool) borrow(ctx context.Context, risky bool) (*confirmChannel, error) {
	select {
	case p.loans <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if ch := p.takeIdle(risky); ch != nil {
		return ch, nil
	}
	var ch *confirmChannel
	err := p.call(ctx, func() (err error) {
		ch, err = p.open()
		return err
	}, func() { p.giveBack(ch) })
	if err != nil {
		return nil, err
	}
	return ch, nil
}

func (p *channelPool) takeIdle(risky bool) *confirmChannel {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, ch := range slices.Backward(p.idle) {
		if risky && ch.awaiting.Load() > 0 {
			continue
		}
		if p.idle = slices.Delete(p.idle, i, i+1); !ch.IsClosed() {
			return ch
		}
	}
	return nil
}

func (p *channelPool) open() (*confirmChannel, error) {
	ch, err := p.conn.Channel()
	if err != nil {
		return nil, err
	}
	return &confirmChannel{
		Channel: ch,
		returns: ch.NotifyReturn(make(chan amqp.Return, notices)),
		closed:  ch.NotifyClose(make(chan *amqp.Error, 1)),
	}, ch.Confirm(false)
}

// giveBack ends a loan. The channel is nil if it never opened.
func (p *channelPool) giveBack(ch *confirmChannel) {
	if ch != nil && !ch.IsClosed() {
		p.mu.Lock()
		p.idle = append(p.idle, ch)
		p.mu.Unlock()
	}
	<-p.loans
}

// call waits for a call of the client, which takes no context, until ctx ends. If its
// result is an error, undo runs once the call has returned, unless it is nil.
func (p *channelPool) call(ctx context.Context, do func() error, undo func()) error {
	result := make(chan error)
	p.busy.Go(func() {
		err := do()
		select {
		case result <- err:
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil && undo != nil {
			undo()
		}
	})
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
