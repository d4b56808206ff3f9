package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// Report logs an event and tells the observer. It is called without the lock.
func (e *Engine) Report(event driver.Event) {
	switch event.Kind {
	case driver.BrokerDown:
		e.outage.Store(&event)
	case driver.BrokerUp:
		e.outage.Store(nil)
	}
	e.log.write(levelOf(event), string(event.Kind), func() (string, []slog.Attr) {
		attrs := []slog.Attr{slog.String("event", string(event.Kind))}
		attrs = appendPlace(attrs, event.Topic, event.Partition, event.Offset)
		if event.Count > 0 {
			attrs = append(attrs, slog.Int64("count", event.Count))
		}
		return event.Message, appendError(attrs, event.Err)
	})
	if e.Hooks.Event != nil {
		e.Hooks.Event(event)
	}
}

// report is Report with the lock held.
func (e *Engine) report(event driver.Event) { e.later(func() { e.Report(event) }) }

// reportAttempt tells the observer of a record's result in the call, without the lock.
func (c *Call) reportAttempt(i int) {
	if hook := c.engine.Hooks.Attempted; hook != nil && !errors.Is(c.results[i].err, errFiltered) {
		delivery := c.Load(i, &c.seen.Record)
		hook(c.ctx, &c.seen.Record, delivery.Attempt, c.results[i].err, time.Since(c.began))
	}
}

// reportStreamed tells the observer of a stream's plain success, without the lock.
func (c *Call) reportStreamed(ctx context.Context) {
	hooks := &c.engine.Hooks
	if hooks.Attempted != nil {
		hooks.Attempted(ctx, &c.seen.Record, 1, nil, time.Since(c.began))
	}
	if hooks.Finished != nil {
		c.seen.Outcome, c.seen.Attempts = Succeeded, 1
		hooks.Finished(&c.seen)
	}
}

// reportResult tells of an item that is settling.
func (e *Engine) reportResult(it *item) {
	if it.ending.Err == nil && e.Hooks.Finished == nil {
		return
	}
	result := &Result{Record: it.rec, Ending: it.ending, Attempts: it.attempts}
	e.later(func() {
		if result.Err != nil {
			e.log.write(levelOfOutcome(result.Outcome), string(result.Outcome), func() (string, []slog.Attr) {
				attrs := failureAttrs(&result.Record, result.Err, result.Attempts)
				if result.Destination != "" {
					attrs = append(attrs, slog.String("destination", result.Destination))
				}
				return "a record was " + string(result.Outcome), attrs
			})
		}
		if e.Hooks.Finished != nil {
			e.Hooks.Finished(result)
		}
	})
}

// logRetry logs a failure that will be retried. It is called without the lock.
func (e *Engine) logRetry(f *Failure) {
	e.log.write(slog.LevelInfo, "retry", func() (string, []slog.Attr) {
		return "an attempt failed and will be retried", failureAttrs(f.Record, f.Err, f.Attempt)
	})
}

func levelOf(event driver.Event) slog.Level {
	switch event.Kind {
	case driver.Assigned, driver.Revoked, driver.Stopping, driver.Idle:
		return slog.LevelDebug
	case driver.Started, driver.Paused, driver.Resumed, driver.Seeked, driver.TopicCreated, driver.NoStoredOffset, driver.BrokerUp, driver.BreakerClosed, driver.CheckpointLeft:
		return slog.LevelInfo
	case driver.Stopped:
		if event.Err == nil {
			return slog.LevelInfo
		}
		return slog.LevelError
	default:
		return slog.LevelWarn
	}
}

func levelOfOutcome(outcome Outcome) slog.Level {
	if outcome == Delayed {
		return slog.LevelInfo
	}
	return slog.LevelWarn
}

func failureAttrs(rec *driver.Record, err error, attempt int) []slog.Attr {
	attrs := appendPlace(nil, rec.Topic, rec.Partition, rec.Offset)
	return appendError(append(attrs, slog.Int("attempt", attempt)), err)
}

func appendPlace(attrs []slog.Attr, topic string, partition int32, offset int64) []slog.Attr {
	if topic != "" {
		attrs = append(attrs, slog.String("topic", topic))
	}
	if partition >= 0 {
		attrs = append(attrs, slog.Int("partition", int(partition)))
	}
	if offset >= 0 {
		attrs = append(attrs, slog.Int64("offset", offset))
	}
	return attrs
}

func appendError(attrs []slog.Attr, err error) []slog.Attr {
	switch {
	case err == nil:
		return attrs
	case errors.Is(err, fault.ErrDecode): // codecs quote what they cannot read
		return append(attrs, slog.String("error", fault.ErrDecode.Error()))
	default:
		return append(attrs, slog.String("error", fmt.Sprintf("%.1000v", err)))
	}
}

// A logbook writes at most a few lines of each kind in a period, so that a storm of
// failures costs little, and says how many it left out.
type logbook struct {
	logger *slog.Logger

	mu    sync.Mutex
	kinds map[string]*logQuota
}

type logQuota struct {
	since               time.Time
	written, suppressed int
}

const (
	logBurst  = 10
	logPeriod = 10 * time.Second
)

func (l *logbook) init(logger *slog.Logger) {
	l.logger, l.kinds = logger, map[string]*logQuota{}
}

func (l *logbook) write(level slog.Level, kind string, line func() (string, []slog.Attr)) {
	if !l.logger.Enabled(context.Background(), level) {
		return
	}
	suppressed, ok := l.admit(kind)
	if !ok && level > slog.LevelDebug {
		return
	}
	message, attrs := line()
	if suppressed > 0 && level > slog.LevelDebug {
		attrs = append(attrs, slog.Int("suppressed", suppressed))
	}
	l.logger.LogAttrs(context.Background(), level, message, attrs...)
}

func (l *logbook) admit(kind string) (suppressed int, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q := l.kinds[kind]
	if q == nil {
		q = &logQuota{}
		l.kinds[kind] = q
	}
	if now := time.Now(); now.Sub(q.since) >= logPeriod {
		q.since, q.written = now, 0
	}
	if q.written == logBurst {
		q.suppressed++
		return 0, false
	}
	q.written++
	suppressed, q.suppressed = q.suppressed, 0
	return suppressed, true
}
