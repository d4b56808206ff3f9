package rabbitmq_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

var errScenario = errors.New("the handler failed")

// A scenario is one listener on one queue, behind a proxy, and what became of it.
type scenario struct {
	*testing.T
	server *amqptest.Server
	proxy  *amqptest.Proxy
	queue  string

	broker   *rabbitmq.Broker
	listener hearken.Listener

	calls   history[scenarioCall]
	events  history[hearken.Event]
	results history[hearken.Result]
}

type scenarioCall struct {
	body string
	at   time.Time
}

// onScenario runs the test beside others, on a new queue of the shared RabbitMQ.
func onScenario(t *testing.T, queueArgs amqp.Table, test func(*scenario)) {
	t.Parallel()
	onLoneScenario(t, queueArgs, test)
}

// onLoneScenario is for a test that makes a suspect, which stops every other listener of the process.
func onLoneScenario(t *testing.T, queueArgs amqp.Table, test func(*scenario)) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) { test(newScenario(t, server, queueArgs)) })
}

func newScenario(t *testing.T, server *amqptest.Server, queueArgs amqp.Table) *scenario {
	s := &scenario{T: t, server: server, proxy: server.Proxy(t), queue: server.Queue(t, queueArgs)}
	s.broker = &rabbitmq.Broker{URL: s.proxy.URL}
	s.listener = hearken.Listener{
		Name:     "scenario",
		Topics:   []string{s.queue},
		Policy:   hearken.Policy{Attempts: 1, Backoff: hearken.Fixed(time.Millisecond)},
		Logger:   slog.New(slog.DiscardHandler),
		Observer: hearken.Observer{Event: s.events.add, Finished: s.results.add},
	}
	s.handle(func(context.Context, hearken.Message[string]) error { return nil })
	t.Cleanup(func() {
		if t.Failed() {
			for _, e := range s.events.all() {
				t.Logf("%s %s: %s (%v)", e.Kind, e.Topic, e.Message, e.Err)
			}
		}
	})
	return s
}

func (s *scenario) handle(do func(context.Context, hearken.Message[string]) error) {
	s.listener.Handler = hearken.Each(hearken.String, func(ctx context.Context, m hearken.Message[string]) error {
		s.calls.add(scenarioCall{m.Value, time.Now()})
		return do(ctx, m)
	})
}

func (s *scenario) alwaysFail() {
	s.handle(func(context.Context, hearken.Message[string]) error { return errScenario })
}

// start runs the listener until stop is called or the test ends, and waits until it has started.
func (s *scenario) start() (stop func()) {
	s.Helper()
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.Context()))
	starts, ended := len(s.eventsOf(hearken.EventStarted)), make(chan error, 1)
	go func() { ended <- s.listener.Run(ctx, s.broker) }()
	stop = sync.OnceFunc(func() {
		cancel()
		select {
		case err := <-ended:
			if err != nil {
				s.Errorf("Run returned %v, want nil", err)
			}
		case <-time.After(amqptest.Patience):
			s.Error("gave up waiting for Run to return")
		}
	})
	s.Cleanup(stop)
	s.awaitEvents(hearken.EventStarted, starts+1)
	return stop
}

func (s *scenario) newPublisher() *hearken.Publisher {
	s.Helper()
	publisher, err := hearken.NewPublisher(s.Context(), s.broker)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = publisher.Close() })
	return publisher
}

func (s *scenario) publish(bodies ...string) { s.server.Publish(s, s.queue, bodies...) }

func (s *scenario) deadLetterQueue() string { return s.queue + "-dlt" }

func (s *scenario) callsOf(body string) []scenarioCall {
	return s.calls.where(func(c scenarioCall) bool { return c.body == body })
}

func (s *scenario) eventsOf(kind hearken.EventKind) []hearken.Event {
	return s.events.where(func(e hearken.Event) bool { return e.Kind == kind })
}

func (s *scenario) resultsOf(outcome hearken.Outcome) []hearken.Result {
	return s.results.where(func(r hearken.Result) bool { return r.Outcome == outcome })
}

func (s *scenario) await(what string, holds func() bool) {
	s.Helper()
	amqptest.Eventually(s, what, holds)
}

func (s *scenario) awaitEvents(kind hearken.EventKind, n int) {
	s.Helper()
	s.await(fmt.Sprint(n, " of the event ", kind), func() bool { return len(s.eventsOf(kind)) >= n })
}

// awaitReport waits for an event that mentions the text.
func (s *scenario) awaitReport(text string) {
	s.Helper()
	s.await("an event that mentions "+text, func() bool {
		return slices.ContainsFunc(s.events.all(), func(e hearken.Event) bool {
			return strings.Contains(fmt.Sprint(e.Message, e.Err), text)
		})
	})
}

func (s *scenario) awaitResults(outcome hearken.Outcome, n int) {
	s.Helper()
	s.await(fmt.Sprint(n, " messages ", outcome), func() bool { return len(s.resultsOf(outcome)) >= n })
}

func (s *scenario) awaitAcks(n int) {
	s.Helper()
	s.await(fmt.Sprint(n, " acks"), func() bool { return s.proxy.Traffic(s.queue).Settled >= n })
}

func (s *scenario) wantCount(what string, got, want int) {
	s.Helper()
	if got != want {
		s.Errorf("%s: got %d, want %d", what, got, want)
	}
}

func (s *scenario) wantBodies(queue string, want ...string) {
	s.Helper()
	if got := s.server.Bodies(s, queue); !slices.Equal(got, want) {
		s.Errorf("%s holds %q, want %q", queue, got, want)
	}
}

func (s *scenario) wantWithin(limit time.Duration, what string, call func()) {
	s.Helper()
	began := time.Now()
	call()
	if took := time.Since(began); took > limit {
		s.Errorf("%s took %v, want at most %v", what, took, limit)
	}
}

// A history is a list that a listener adds to while a test reads it.
type history[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (h *history[T]) add(entry T) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.entries = append(h.entries, entry)
}

func (h *history[T]) all() []T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.entries)
}

func (h *history[T]) where(match func(T) bool) []T {
	return slices.DeleteFunc(h.all(), func(entry T) bool { return !match(entry) })
}
