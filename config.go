package hearken

import (
	"cmp"
	"context"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/engine"
	"github.com/hearken-go/hearken/internal/tap"
)

const (
	defaultAttempts      = 5
	defaultBreakAfter    = 5
	defaultCrashes       = 2
	defaultBatchSize     = 500
	defaultBufferRecords = 250_000
	defaultBufferBytes   = 64 << 20
	defaultGrace         = 20 * time.Second
	defaultTransactEvery = 100 * time.Millisecond
	defaultCommitEvery   = 250 * time.Millisecond
)

var (
	// Its jitter only shortens a wait, so that none is above 30 s.
	defaultBackoff = Exponential(90*time.Millisecond, 2, 27*time.Second).Jitter(1.0 / 9)
	defaultProbe   = Exponential(time.Second, 2, 30*time.Second)
)

// config turns a checked listener into the engine's settings.
func (l *Listener) config(ctx context.Context) engine.Config {
	logger := cmp.Or(l.Logger, slog.Default()).With("listener", l.Name)
	observer := l.Observer
	if watcher, ok := tap.From[Observer](ctx); ok {
		observer = observer.And(watcher)
	}
	process, ok := tap.From[*engine.Process](ctx)
	if !ok {
		process = &engine.ThisProcess
	}
	buffer, commitEvery := l.Buffer.withDefaults(), defaultCommitEvery
	if l.ExactlyOnce {
		commitEvery = defaultTransactEvery
	}

	cfg := engine.Config{
		Name:             l.Name,
		Topics:           l.topics(),
		Pattern:          l.Pattern,
		Partitions:       forDriver(l.Partitions),
		Start:            l.Start.position,
		RateLimit:        l.RateLimit,
		IdleAfter:        l.IdleAfter,
		Middleware:       convert(l.Middleware, func(m Middleware) engine.Middleware { return m.forEngine(l.Name) }),
		Shape:            l.Handler.shapeWithin(buffer),
		Policy:           l.Policy.forEngine(l.Name),
		Order:            engine.Order(l.Order),
		Workers:          l.Workers,
		Timeout:          l.Timeout,
		Grace:            cmp.Or(l.Grace, defaultGrace),
		Buffer:           engine.Load(buffer),
		CommitEvery:      cmp.Or(l.Commit.Every, commitEvery),
		ExactlyOnce:      l.ExactlyOnce,
		CommitEachRecord: l.Commit.EachRecord,
		Process:          process,
		Logger:           logger,
		Hooks:            observer.hooks(l.Name, logger),
	}
	if key := l.Key; key != nil {
		cfg.Key = func(rec *driver.Record) []byte { return key(Record(*rec)) }
	}
	if filter := l.Filter; filter != nil {
		cfg.Filter = func(rec *driver.Record) bool { return filter(Record(*rec)) }
	}
	if onAssign := l.OnAssign; onAssign != nil {
		cfg.Hooks.Assigned = func(ctx context.Context, partitions []driver.Partition) error {
			return onAssign(ctx, fromDriver(partitions))
		}
	}
	if onRevoke := l.OnRevoke; onRevoke != nil {
		cfg.Hooks.Revoked = func(ctx context.Context, partitions []driver.Partition, lost bool) error {
			return onRevoke(ctx, fromDriver(partitions), lost)
		}
	}
	return cfg
}

// topics is Topics without repeats, or the spaces that splitting "a, b" leaves.
func (l *Listener) topics() []string {
	var topics []string
	for _, topic := range l.Topics {
		if topic = strings.TrimSpace(topic); !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
	}
	return topics
}

func (b Buffer) withDefaults() Buffer {
	return Buffer{Records: cmp.Or(b.Records, defaultBufferRecords), Bytes: cmp.Or(b.Bytes, defaultBufferBytes)}
}

func (policy *Policy) forEngine(listener string) engine.Policy {
	// The engine says "no limit" and "off" with zero.
	limit := func(value, byDefault int) int { return max(cmp.Or(value, byDefault), 0) }
	p := engine.Policy{
		Attempts:   limit(policy.Attempts, defaultAttempts),
		Backoff:    policy.Backoff.or(defaultBackoff),
		Later:      slices.Clone(policy.Later),
		BreakAfter: limit(policy.Breaker.After, defaultBreakAfter),
		Probe:      policy.Breaker.Probe.or(defaultProbe),
	}
	if policy.Attempts != Forever {
		p.Crashes = limit(policy.Crashes, defaultCrashes)
	}
	if p.NoDeadLetter = policy.DeadLetter == NoDeadLetter; !p.NoDeadLetter {
		p.DeadLetter = strings.TrimSpace(policy.DeadLetter)
	}

	failure := func(f *engine.Failure) Failure {
		return Failure{Record: Record(*f.Record), Listener: listener, Err: f.Err, Attempt: f.Attempt, Since: f.Since, Final: f.Final, Delay: f.Delay, ticket: f.Ticket}
	}
	if decide := policy.Decide; decide != nil {
		p.Decide = func(ctx context.Context, f *engine.Failure) engine.Action {
			action := decide(ctx, failure(f)).action
			if action.Topic == NoDeadLetter {
				return Stop().action
			}
			return action
		}
	}
	if forward := policy.Forward; forward != nil {
		p.Forward = func(f *engine.Failure, out *driver.Outgoing) { forward(failure(f), (*Outgoing)(out)) }
	}
	return p
}

func (b Backoff) or(byDefault Backoff) Backoff {
	if b == nil {
		return byDefault
	}
	return b
}

func (o Observer) hooks(listener string, logger *slog.Logger) engine.Hooks {
	sometimes := rate.Sometimes{Interval: 10 * time.Second}
	survive := func() {
		if value := recover(); value != nil {
			sometimes.Do(func() { logger.Error("the Observer panicked", "panic", value, "stack", string(debug.Stack())) })
		}
	}

	var hooks engine.Hooks
	if o.Attempted != nil {
		hooks.Attempted = func(ctx context.Context, rec *driver.Record, number int, err error, took time.Duration) {
			defer survive()
			o.Attempted(ctx, Attempt{Record: Record(*rec), Listener: listener, Number: number, Err: err, Took: took})
		}
	}
	if o.Finished != nil {
		hooks.Finished = func(r *engine.Result) {
			defer survive()
			sent := convert(r.Sent, func(out driver.Outgoing) Outgoing { return Outgoing(out) })
			o.Finished(Result{
				Record: Record(r.Record), Listener: listener, Outcome: Outcome(r.Outcome),
				Attempts: r.Attempts, Err: r.Err, Destination: r.Destination, Sent: sent,
			})
		}
	}
	if o.Event != nil {
		hooks.Event = func(e driver.Event) {
			defer survive()
			o.Event(Event{
				Kind: EventKind(e.Kind), Listener: listener, Topic: e.Topic, Partition: e.Partition,
				Offset: e.Offset, Count: e.Count, Key: e.Key, Message: e.Message, Err: e.Err,
			})
		}
	}
	return hooks
}
