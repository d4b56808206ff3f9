package rabbitmq_test

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
)

func killUnderLoadLosesNothing(t *testing.T, node *amqptest.Node) {
	loads := []*killLoad{startKillLoad(t, node, "classic", nil), startKillLoad(t, node, "quorum", amqptest.Quorum())}
	for _, load := range loads {
		load.awaitResults(hearken.DeadLettered, 5) // by now, messages are at every stage
	}
	node.Kill(t)
	node.Restart(t)
	for _, load := range loads {
		load.awaitEvents(hearken.EventBrokerUp, 1)
		resumed := load.confirmed.Load()
		load.await("more messages after the restart", func() bool { return load.confirmed.Load() >= resumed+200 })
		load.stopFeeding()
	}
	for _, load := range loads {
		load.wantNothingLost()
	}
}

// A killLoad is a stream of numbered messages, some of which fail for a while and some for good.
type killLoad struct {
	*scenario
	kind        string
	confirmed   atomic.Int64 // the broker has confirmed every number below this
	stopFeeding func()
}

const killAttempts = 4 // two in place, and one after each of two delays

// failuresOf returns how many attempts at the message fail.
func failuresOf(number int) int {
	if number%3 != 0 {
		return 0
	}
	return number / 3 % (killAttempts + 1)
}

func startKillLoad(t *testing.T, node *amqptest.Node, kind string, queueArgs amqp.Table) *killLoad {
	load := &killLoad{scenario: newScenario(t, node.Server, queueArgs), kind: kind}
	load.listener.Order, load.listener.Workers = hearken.Unordered, 8
	load.listener.Policy = hearken.Policy{
		Attempts: 2,
		Backoff:  hearken.Fixed(20 * time.Millisecond),
		Later:    []time.Duration{100 * time.Millisecond, time.Second},
		Breaker:  hearken.Breaker{After: hearken.Never},
	}
	load.listener.Handler = hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[int]) error {
		if m.Attempt <= failuresOf(m.Value) {
			return errScenario
		}
		return nil
	})
	load.start()

	publisher := load.newPublisher()
	ctx, cancel := context.WithCancel(t.Context())
	var feeding sync.WaitGroup
	feeding.Go(func() { load.feed(ctx, publisher) })
	load.stopFeeding = func() { cancel(); feeding.Wait() }
	t.Cleanup(load.stopFeeding)
	return load
}

// feed publishes up to a thousand messages a second, and repeats those that fail.
func (l *killLoad) feed(ctx context.Context, publisher *hearken.Publisher) {
	const burst = 20
	for pace := time.Tick(burst * time.Millisecond); ctx.Err() == nil; <-pace {
		messages := make([]hearken.Outgoing, burst)
		for i := range messages {
			messages[i] = hearken.Outgoing{Topic: l.queue, Body: strconv.AppendInt(nil, l.confirmed.Load()+int64(i), 10)}
		}
		if publisher.Publish(ctx, messages...) == nil {
			l.confirmed.Add(burst)
		}
	}
}

// wantNothingLost waits until each confirmed message has succeeded or, if it never can,
// is in the dead-letter queue.
func (l *killLoad) wantNothingLost() {
	l.Helper()
	missing := map[string]bool{}
	for number := range int(l.confirmed.Load()) {
		missing[strconv.Itoa(number)] = true
	}
	defer func() {
		if len(missing) > 0 {
			l.Logf("%s: %d of %d are missing: %.200s", l.kind, len(missing), l.confirmed.Load(), slices.Sorted(maps.Keys(missing)))
		}
	}()
	l.await("every message of the "+l.kind+" queue to end", func() bool {
		for _, result := range l.resultsOf(hearken.Succeeded) {
			delete(missing, string(result.Body))
		}
		for _, body := range l.server.Bodies(l, l.deadLetterQueue()) {
			if number, _ := strconv.Atoi(body); failuresOf(number) == killAttempts {
				delete(missing, body)
			}
		}
		return len(missing) == 0
	})
}
