package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

// A feed is one channel that reads one queue, and one assignment. Delivery tags mean
// nothing on another channel, so they end with it (I3). One goroutine runs it, and makes
// every call on the channel.
type feed struct {
	*source
	consumer   *consumer
	conn       *connection
	channel    *amqp.Channel
	scratch    scratchChannel
	assignment *driver.Assignment

	deliveries <-chan amqp.Delivery
	closed     chan *amqp.Error
	commits    chan commitRequest
	ended      chan struct{}
	window     window

	ledger ledger // under the consumer's lock
	paused bool   // likewise
}

type commitRequest struct {
	progress driver.Progress
	result   chan error
}

// qpidPoll is how often Qpid is asked for a queue, since it does not say when one is deleted.
const qpidPoll = 2 * time.Second

var errCancelled = errors.New("the broker cancelled the consumer: the queue was deleted, or its node is down")

func (c *consumer) openFeed(conn *connection, src *source) (*feed, error) {
	defer time.AfterFunc(requestTimeout, conn.sever).Stop()
	channel, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	f := &feed{
		source: src, consumer: c, conn: conn, channel: channel, scratch: scratchChannel{conn: conn},
		assignment: &driver.Assignment{Topic: src.queue, Stored: driver.At(src.next)},
		closed:     channel.NotifyClose(make(chan *amqp.Error, 1)),
		commits:    make(chan commitRequest),
		ended:      make(chan struct{}),
		window:     newWindow(c.set, c.sub, src.queue),
	}
	if err = f.consume(); err != nil {
		channel.Close()
		return nil, err
	}
	return f, nil
}

// run takes deliveries and commits until ctx or the channel ends.
func (f *feed) run(ctx context.Context) error {
	defer close(f.ended)
	var poll <-chan time.Time
	if f.conn.qpid {
		poll = time.Tick(qpidPoll)
	}
	var review <-chan time.Time // nil while nothing is held
	err := f.note(ctx, driver.Marker{})
	for err == nil {
		select {
		case d, open := <-f.deliveries:
			if err = f.receive(ctx, &d, open); review == nil {
				review = time.After(reviewEvery)
			}
		case request := <-f.commits:
			err = f.settle(ctx, request)
		case <-review:
			if review, err = nil, f.review(ctx); f.held() > 0 {
				review = time.After(reviewEvery)
			}
		case <-poll:
			err = f.checkQueue()
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	select {
	case reason := <-f.closed: // the broker's own words say more than their effect here
		if reason != nil {
			return reason
		}
	default:
	}
	return err
}

// receive takes what came from f.deliveries.
func (f *feed) receive(ctx context.Context, d *amqp.Delivery, open bool) error {
	if !open {
		return errCancelled
	}
	m := &receipt{offset: f.next, tag: d.DeliveryTag}
	var history driver.History
	m.record, history = recordOf(d, f.queue, m.offset)
	if d.Redelivered || f.moveAt == 1 { // under so low a limit, even the first delivery is the last
		if moved, err := f.receiveAgain(ctx, *d, m, &history); moved || err != nil {
			return err
		}
	}
	if history.Attempts > 0 || history.Stage > 0 || history.Redriven || history.Suspect || len(history.Trail) > 0 {
		m.history = new(history)
	}
	f.next++
	f.window.arrived(m.record.Size())

	f.consumer.mu.Lock()
	f.ledger.held = append(f.ledger.held, m)
	f.consumer.mu.Unlock()
	f.consumer.wake()
	return nil
}

// commit has the feed's goroutine settle the progress.
func (f *feed) commit(ctx context.Context, progress driver.Progress) error {
	request := commitRequest{progress, make(chan error, 1)}
	for commits := f.commits; ; commits = nil {
		select {
		case commits <- request:
		case err := <-request.result:
			return err
		case <-f.ended:
			return nil // the assignment is lost
		case <-ctx.Done():
			return fmt.Errorf("acknowledge on queue %q: %w", f.queue, ctx.Err())
		}
	}
}

// settle answers a commit. Its own error is the channel's, and ends the feed.
func (f *feed) settle(ctx context.Context, request commitRequest) error {
	f.consumer.mu.Lock()
	s := f.ledger.settle(request.progress)
	f.consumer.mu.Unlock()
	if err := s.send(f.channel); err != nil {
		return err
	}
	f.window.settled(s.count, time.Now())

	var errs []error
	for _, m := range s.suspects {
		errs = append(errs, f.clearTally(tallyName(&m.record)))
	}
	request.result <- errors.Join(append(errs, f.note(ctx, request.progress.Marker))...)
	return nil
}

func (f *feed) held() int { return f.heldSince(0) }

func (f *feed) heldSince(offset int64) int {
	f.consumer.mu.Lock()
	defer f.consumer.mu.Unlock()
	return f.ledger.since(offset)
}

func (f *feed) checkQueue() error {
	state, err := f.inspect(f.queue)
	if replyCode(err) == amqp.NotFound || err == nil && state.Consumers == 0 {
		return errCancelled
	}
	return err
}

func (f *feed) inspect(queue string) (state amqp.Queue, err error) {
	err = f.scratch.call(func(ch *amqp.Channel) (err error) {
		state, err = ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		return err
	})
	return state, err
}

// close gives back what is unsettled. The broker has taken in the acknowledgements by the
// time that it answers.
func (f *feed) close() {
	f.owed = map[likeness]int{}
	for _, m := range f.ledger.held {
		if m.attempts > 0 {
			f.owed[likenessOf(&m.record)] = m.attempts
		}
	}
	f.scratch.close()
	f.channel.Close()
}
