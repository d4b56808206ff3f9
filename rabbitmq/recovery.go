package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

const (
	requestTimeout = 30 * time.Second

	// steadyAfter is how long a channel must last for its loss to count as a first failure.
	steadyAfter = 5 * time.Second
)

// serve reads every queue until the connection or the consumer closes.
func (c *consumer) serve(conn *connection) {
	ctx, cancel := context.WithCancelCause(c.live)
	defer cancel(nil)
	defer context.AfterFunc(c.base, conn.sever)()

	var readers, opened sync.WaitGroup
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	feeds, errs := make([]*feed, len(c.sources)), make([]error, len(c.sources))
	for i, src := range c.sources {
		opened.Go(func() { feeds[i], errs[i] = c.openFeed(conn, src) })
	}
	opened.Wait()
	c.assign(feeds...)
	for i, src := range c.sources {
		readers.Go(func() { c.follow(ctx, conn, src, feeds[i], errs[i]) })
	}

	select {
	case reason := <-closed:
		cancel(cmp.Or(reason, amqp.ErrClosed))
	case <-ctx.Done():
	}
	readers.Wait()
	conn.shut(c.base)
}

// follow reads one queue, on one channel after another, for as long as the connection lasts.
// It starts from the outcome of the first attempt to open one.
func (c *consumer) follow(ctx context.Context, conn *connection, src *source, f *feed, err error) {
	for failures := 1; ; failures++ {
		if f != nil {
			began := time.Now()
			if err = c.read(ctx, f); time.Since(began) > steadyAfter {
				failures = 1
			}
		}
		if c.live.Err() != nil {
			return
		}
		src.down = true
		if !c.survives(src.queue, downMessage(err), err) || conn.IsClosed() || !pause.For(ctx, backoff(failures)) {
			return
		}
		if f, err = nil, c.declare(ctx, conn, src.queue); err == nil {
			if f, err = c.openFeed(conn, src); err == nil {
				c.assign(f)
			}
		}
	}
}

// read runs a feed to its end, and returns why it ended.
func (c *consumer) read(ctx context.Context, f *feed) error {
	if f.down {
		f.down = false
		c.sub.Report(driver.NewEvent(driver.BrokerUp, "consuming again", nil).At(f.queue, 0, -1))
	}
	err := f.run(ctx)

	c.mu.Lock()
	delete(c.feeds, f.assignment)
	c.mu.Unlock()
	if c.live.Err() == nil {
		c.sinkMu.Lock()
		c.sink.Lose([]*driver.Assignment{f.assignment})
		c.sinkMu.Unlock()
	} else {
		f.moveCharged(c.base)
	}
	f.close()
	return err
}

// assign announces the feeds that opened. The sink may pause them meanwhile, but Fetch
// sees them only afterwards.
func (c *consumer) assign(feeds ...*feed) {
	var assignments []*driver.Assignment
	c.mu.Lock()
	for _, f := range feeds {
		if f != nil {
			c.feeds[f.assignment] = f
			assignments = append(assignments, f.assignment)
		}
	}
	c.mu.Unlock()

	c.sinkMu.Lock()
	defer c.sinkMu.Unlock()
	c.sink.Assign(assignments)
	for _, a := range assignments {
		c.change(a, func(f *feed) { f.announced = true })
	}
}

// reconnect returns a new connection with the declarations applied, or nil if the
// listener is ending.
func (c *consumer) reconnect() *connection {
	for failures := 1; pause.For(c.live, backoff(failures)); failures++ {
		conn, err := c.dial(c.live)
		if err == nil {
			if err = c.declare(c.live, conn); err == nil {
				return conn
			}
			conn.shut(c.live)
		}
		if c.live.Err() != nil || !c.survives("", "could not reconnect, and will try again", err) {
			break
		}
	}
	return nil
}

// survives reports a failure that may pass, and ends the listener for one that cannot (I11).
func (c *consumer) survives(queue, message string, err error) bool {
	if errors.Is(err, driver.ErrRefused) {
		c.sub.Fail(fmt.Errorf("rabbitmq: %w", err))
		return false
	}
	event := driver.NewEvent(driver.BrokerDown, message, err)
	if queue != "" {
		event = event.At(queue, 0, -1)
	}
	c.sub.Report(event)
	return true
}

func downMessage(err error) string {
	if replyCode(err) == amqp.PreconditionFailed && strings.Contains(err.Error(), "timed out") {
		return `a message was held past the broker's time-out, and will be read again: raise "consumer-timeout" in the queue's policy, or set Listener.Timeout`
	}
	return "not consuming this queue, and will try again"
}
