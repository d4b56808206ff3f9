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

// A feed is one channel that reads one queue, and one assignment. Delivery tags mean
// nothing on another channel, so they end with it (I3). One goroutine runs it, and makes
// every call on the channel. It never waits for a publish, which the broker may block.
type feed struct {
	*source
	consumer   *consumer
	conn       *connection
	channel    *amqp.Channel
	scratch    scratchChannel
	assignment *driver.Assignment

	nature nature
	moveAt int64 // the delivery count that sends a message to the tail

	deliveries <-chan amqp.Delivery
	closed     chan *amqp.Error
	commits    chan commitRequest
	nudged     chan struct{}
	ended      chan struct{}
	window     window
	sharedAt   time.Time // when the queue was last seen to have other consumers
	blind      bool      // it may not look at the queue
	away       bool      // takes no deliveries, for a hold

	publishes sync.WaitGroup
	moving    bool
	moved     chan moveResult

	// These are under the consumer's lock.
	ledger         ledger
	announced      bool
	paused, onHold bool
}

type commitRequest struct {
	progress driver.Progress
	result   chan commitResult
}

type commitResult struct {
	err     error
	marking <-chan struct{} // if not nil, ask again once it is closed
}

var errCancelled = errors.New("the broker cancelled the consumer: the queue was deleted, or its node is down")

func (c *consumer) openFeed(conn *connection, src *source) (*feed, error) {
	defer time.AfterFunc(requestTimeout, conn.sever).Stop()
	f := &feed{
		source: src, consumer: c, conn: conn, scratch: scratchChannel{conn: conn},
		assignment: &driver.Assignment{Topic: src.queue, Stored: driver.At(src.next)},
		commits:    make(chan commitRequest),
		nudged:     make(chan struct{}, 1),
		moved:      make(chan moveResult, 1),
		ended:      make(chan struct{}),
	}
	if err := f.openChannel(); err != nil {
		return nil, err
	}
	f.nature = f.learnNature()
	f.scratch.close()
	f.moveAt = moveAt(c.set.deliveryLimit(f.nature))
	f.window = newWindow(c.set, c.sub, f.nature.singleActive)
	if err := f.consume(); err != nil {
		f.channel.Close()
		return nil, err
	}
	return f, nil
}

func (f *feed) openChannel() error {
	channel, err := f.conn.Channel()
	if err == nil {
		f.channel, f.closed = channel, channel.NotifyClose(make(chan *amqp.Error, 1))
	}
	return err
}

// run takes deliveries and commits until ctx or the channel ends.
func (f *feed) run(ctx context.Context) error {
	defer close(f.ended)
	defer f.publishes.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	poll := time.Tick(queuePoll)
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
		case result := <-f.moved:
			err = f.finishMove(ctx, result)
		case <-f.nudged:
			err = f.obeyHold(ctx)
		case reason := <-f.closed:
			err = closeReason(reason)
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
		if err := f.receiveAgain(*d, m, &history); err != nil {
			return err
		}
	}
	if m.leaving || history.Attempts > 0 || history.Stage > 0 || history.Redriven || history.Suspect || len(history.Trail) > 0 {
		m.history = new(history)
	}
	f.next++
	f.window.arrived(m.record.Size())
	f.window.distance.arrived()

	f.consumer.mu.Lock()
	f.ledger.held = append(f.ledger.held, m)
	f.consumer.mu.Unlock()
	f.consumer.wake()
	if m.leaving {
		f.startMove(ctx)
	}
	return nil
}

// commit has the feed's goroutine settle the progress, and waits for a suspect's marks.
func (f *feed) commit(ctx context.Context, progress driver.Progress) error {
	request := commitRequest{progress, make(chan commitResult, 1)}
	var marking <-chan struct{}
	var patience <-chan time.Time
	for commits := f.commits; ; {
		select {
		case commits <- request:
			commits = nil
		case result := <-request.result:
			if result.marking == nil {
				return result.err
			}
			marking, patience = result.marking, time.After(markPatience)
		case <-marking:
			commits, marking, patience = f.commits, nil, nil
		case <-patience:
			return fmt.Errorf("note a suspect of queue %q: %w yet", f.queue, errUnanswered)
		case <-f.ended:
			return nil // the assignment is lost
		case <-ctx.Done():
			return fmt.Errorf("acknowledge on queue %q: %w", f.queue, ctx.Err())
		}
	}
}

// settle answers a commit. Its own error is the channel's, and ends the feed.
func (f *feed) settle(ctx context.Context, request commitRequest) error {
	exhausted := f.window.postponed > 0 && !f.away && f.full()
	f.consumer.mu.Lock()
	s := f.ledger.settle(request.progress)
	finished := len(f.ledger.held) == 0
	if f.onHold {
		f.nudge()
	}
	f.consumer.mu.Unlock()
	if exhausted && finished { // before the acknowledgements let more come
		if err := f.swapConsumer(f.window.postponed); err != nil {
			return err
		}
	}
	if finished && s.count > 0 {
		f.window.distance.ranDry()
	}
	if err := s.send(f.channel); err != nil {
		return err
	}
	f.window.settled(s.count, time.Now())
	f.window.overtaken = f.window.overtaken || len(s.singles) > 0

	var errs []error
	for _, m := range s.suspects {
		errs = append(errs, f.clearTally(tallyName(&m.record)))
	}
	result := commitResult{err: errors.Join(append(errs, f.note(ctx, request.progress.Marker))...)}
	if result.err == nil && f.tally.marking != nil {
		result.marking = f.tally.marking.done
	}
	request.result <- result
	return nil
}

func (f *feed) held() int { return f.heldSince(0) }

func (f *feed) heldSince(offset int64) int {
	f.consumer.mu.Lock()
	defer f.consumer.mu.Unlock()
	return f.ledger.since(offset)
}

func (f *feed) close() {
	clear(f.owed)
	f.owe(f.ledger.held)
	f.scratch.close()
	_ = f.closeChannel()
}
