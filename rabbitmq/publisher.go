package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

var errPublisherClosed = errors.New("the publisher is closed")

// A publisher has a connection of its own, since a broker that is short of memory stops
// reading from any connection that publishes.
type publisher struct {
	settings *settings
	report   func(driver.Event)
	replies  *replyBook

	life context.Context // ends at Close
	end  context.CancelFunc
	busy sync.WaitGroup // calls and goroutines

	mu       sync.Mutex
	pool     *channelPool  // of the latest connection
	obstacle error         // why there is no use in publishing now
	changed  chan struct{} // closed when either changes
}

var _ driver.Producer = (*publisher)(nil)

// newPublisher connects and declares. ctx bounds the call alone. report may be nil.
func newPublisher(ctx context.Context, s *settings, report func(driver.Event)) (*publisher, error) {
	if report == nil {
		report = func(driver.Event) {}
	}
	p := &publisher{settings: s, report: report, replies: newReplyBook(), changed: make(chan struct{})}
	pool, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	p.life, p.end = context.WithCancel(context.WithoutCancel(ctx))
	p.pool = pool
	p.busy.Go(func() { p.stayConnected(pool) })
	return p, nil
}

func (p *publisher) connect(ctx context.Context) (*channelPool, error) {
	conn, err := p.settings.dial(ctx, "publisher")
	if err != nil {
		return nil, err
	}
	pool := newChannelPool(conn, &p.busy)
	if err := conn.declare(ctx, p.settings.topology(), p.settings.NoCreate); err != nil {
		conn.shut(ctx)
		return nil, err
	}
	return pool, nil
}

func (p *publisher) stayConnected(pool *channelPool) {
	for pool != nil {
		err := p.watch(pool)
		ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
		pool.conn.shut(ctx)
		cancel()
		pool = p.reconnect(err)
	}
}

// farewellTimeout keeps a blocked or silent broker from holding up a listener's stop.
const farewellTimeout = 500 * time.Millisecond

// watch reports the broker's alarms, until the connection or the publisher ends.
func (p *publisher) watch(pool *channelPool) error {
	alarms := pool.alarms
	for {
		select {
		case <-p.life.Done():
			return errPublisherClosed
		case reason := <-pool.closed:
			return closeReason(reason)
		case alarm, open := <-alarms:
			switch {
			case !open:
				alarms = nil
			case alarm.Active:
				err := fmt.Errorf("the broker has blocked publishing: %s", alarm.Reason)
				p.become(pool, err)
				p.report(driver.NewEvent(driver.BrokerDown, "publishing is blocked until the broker has memory and disk space again", err))
			default:
				p.become(pool, nil)
				p.report(driver.NewEvent(driver.BrokerUp, "publishing is no longer blocked", nil))
			}
		}
	}
}

// closeReason makes an error of what a NotifyClose channel gave.
func closeReason(reason *amqp.Error) error {
	if reason == nil {
		return amqp.ErrClosed
	}
	return reason
}

// reconnect returns nil if the publisher is closed first.
func (p *publisher) reconnect(err error) *channelPool {
	for failures := 1; p.life.Err() == nil; failures++ {
		p.become(nil, err)
		p.report(driver.NewEvent(driver.BrokerDown, "the publishing connection is down, and is being reopened", err))
		select {
		case <-time.After(backoff(failures)):
		case <-p.life.Done():
			return nil
		}

		var pool *channelPool
		ctx, cancel := context.WithTimeout(p.life, reconnectTimeout)
		pool, err = p.connect(ctx)
		cancel()
		if err == nil {
			p.become(pool, nil)
			p.report(driver.NewEvent(driver.BrokerUp, "the publishing connection is open again", nil))
			return pool
		}
	}
	return nil
}

// reconnectTimeout is the way out of a declaration that is never answered.
const reconnectTimeout = time.Minute

func (p *publisher) become(pool *channelPool, obstacle error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pool, p.obstacle = pool, obstacle
	close(p.changed)
	p.changed = make(chan struct{})
}

// ready waits for a connection that takes messages. Writing to a blocked one would only
// pile up copies of what has timed out.
func (p *publisher) ready(ctx context.Context) (*channelPool, error) {
	for ctx.Err() == nil {
		p.mu.Lock()
		pool, obstacle, changed := p.pool, p.obstacle, p.changed
		p.mu.Unlock()
		if obstacle == nil && !pool.conn.IsClosed() {
			return pool, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// enter admits a call, whose context ends at Close. leave must be called unless there is an error.
func (p *publisher) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return nil, nil, errPublisherClosed
	}
	p.busy.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(p.life, cancel)
	return ctx, func() { stop(); cancel(); p.busy.Done() }, nil
}

// whyEnded explains a call that its context has cut short.
func (p *publisher) whyEnded(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.life.Err() != nil:
		return errPublisherClosed
	case p.obstacle != nil:
		// Only as text: a refused declaration must not pass for a refused message.
		return fmt.Errorf("%w: %s", ctx.Err(), p.obstacle.Error())
	}
	return ctx.Err()
}

// Transact implements [driver.Producer].
func (*publisher) Transact(context.Context, []driver.Outgoing) error {
	return fmt.Errorf("AMQP transactions are not atomic, so use Publish: %w", errors.ErrUnsupported)
}

// Close implements [driver.Producer].
func (p *publisher) Close() error {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.busy.Wait()
	return nil
}
