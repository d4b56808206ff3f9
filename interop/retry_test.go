//go:build brokers

package interop

import (
	"bytes"
	"context"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/kafka"
)

// A chain is one of the service's @RetryableTopic listeners, and the settings that
// let Hearken take its place.
type chain struct {
	id, group string
	delays    []time.Duration
	naming    kafka.SpringRetry

	// route has the suffix of each topic that a record visits, its dead letter's last.
	route []string
}

var (
	exponentialChain = chain{
		id:     "exponential",
		group:  "exponential-group",
		delays: []time.Duration{400 * time.Millisecond, 800 * time.Millisecond, 1600 * time.Millisecond},
		route:  []string{"", "-retry-400", "-retry-800", "-retry-1600", "-dlt"},
	}
	fixedChain = chain{
		id:     "fixed",
		group:  "fixed-group",
		delays: []time.Duration{time.Second, time.Second},
		route:  []string{"", "-retry", "-retry", "-dlt"},
	}
	customChain = chain{
		id:     "custom",
		group:  "shared",
		delays: []time.Duration{400 * time.Millisecond, 800 * time.Millisecond, 800 * time.Millisecond},
		naming: kafka.SpringRetry{ByIndex: true, MultipleTopics: true, RetrySuffix: "-again", DeadLetterSuffix: "-dead", OneGroup: true},
		route:  []string{"", "-again-0", "-again-1", "-again-2", "-dead"},
	}
)

// rounding allows for Hearken's due times, which round up to a millisecond so as never to be early.
const rounding = 1

// A call is one attempt at a record, by either side.
type call struct {
	Key     string
	Attempt int
	Time    int64 // in Unix milliseconds
}

// changesHands has each side leave a record to the other after each attempt but the
// last. All records share the chain's topics and groups, so one that either side
// read again would show up in a later run.
func (c chain) changesHands(t *testing.T, f *fixture) {
	attempts := len(c.delays) + 1
	for handOver := 1; handOver < attempts; handOver++ {
		springFirst := t.Run(fmt.Sprintf("Spring makes %d then Hearken", handOver), func(t *testing.T) {
			order := f.produceOrder(t, c.id, handOverAfter(handOver))
			calls, stop := c.springCalls(t, f, handOver)
			stop()
			calls = append(calls, c.hearkenCalls(t, f, attempts-handOver)...)
			f.startSpring(t, c.id)
			c.check(t, f, order, calls)
		})
		hearkenFirst := springFirst && t.Run(fmt.Sprintf("Hearken makes %d then Spring", handOver), func(t *testing.T) {
			order := f.produceOrder(t, c.id)
			calls := c.hearkenCalls(t, f, handOver)
			rest, _ := c.springCalls(t, f, attempts-handOver)
			c.check(t, f, order, append(calls, rest...))
		})
		if !hearkenFirst {
			return // what is left in the topics would fail the other runs too
		}
	}

	if extra := len(f.spring.about("calls to " + c.id)); extra > 0 {
		t.Errorf("Spring made %d calls too many", extra)
	}
	var want []string
	for _, suffix := range slices.Compact(slices.Sorted(slices.Values(c.route))) {
		want = append(want, f.name(c.id)+suffix)
	}
	isRedrive := func(topic string) bool { return strings.HasSuffix(topic, ".redrive") } // no part of the chain
	if got := slices.DeleteFunc(f.topics(t, f.name(c.id)), isRedrive); !slices.Equal(got, want) {
		t.Errorf("the chain's topics are %v, want %v", got, want)
	}
}

// handOverAfter is the header that makes Spring pause after the attempt.
func handOverAfter(attempt int) kgo.RecordHeader {
	return kgo.RecordHeader{Key: "hand-over-after", Value: []byte(strconv.Itoa(attempt))}
}

// springCalls starts Spring's side of the chain, and waits for its next n calls.
func (c chain) springCalls(t *testing.T, f *fixture, n int) (calls []call, stop func()) {
	t.Helper()
	stop = f.startSpring(t, c.id)
	calls = make([]call, n)
	for i := range calls {
		f.spring.next(t, "calls to "+c.id, &calls[i])
	}
	return calls, stop
}

// hearkenCalls runs Hearken's side of the chain for exactly n calls.
func (c chain) hearkenCalls(t *testing.T, f *fixture, n int) []call {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var (
		mu    sync.Mutex
		calls []call
	)
	broker := f.broker()
	broker.SpringRetry = &c.naming
	stop := startHearken(ctx, t, &hearken.Listener{
		Name:   f.name(c.group),
		Topics: []string{f.name(c.id)},
		Policy: hearken.Policy{Attempts: 1, Later: c.delays},
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			mu.Lock()
			defer mu.Unlock()
			if calls = append(calls, call{string(m.Key), m.Attempt, time.Now().UnixMilli()}); len(calls) == n {
				cancel()
			}
			return errCannotShip
		}),
	}, broker)
	receive(t, "Hearken's calls", ctx.Done())
	stop()
	return calls
}

// check follows an order through the chain. Spring must be running, to read its dead letter.
func (c chain) check(t *testing.T, f *fixture, order *kgo.Record, calls []call) {
	t.Helper()
	key, last := string(order.Key), len(calls)
	for i, got := range calls {
		if got.Key != key || got.Attempt != i+1 {
			t.Fatalf("the calls were %+v, want attempts 1 to %d at %s", calls, last, key)
		}
	}

	var got letter
	f.spring.next(t, order.Topic+c.route[last]+" read by "+c.groupOf(f, c.route[last]), &got)
	if want := originOf(order); got.Key != key || got.Retry.origin != want || got.NextAttempt != last+1 || got.FirstTimestamp != want.Timestamp {
		t.Errorf("Spring read the dead letter %+v, want %s from %+v after %d attempts", got, key, want, last)
	}

	for i, hop := range c.hops(t, f, order) {
		// The due time is the failure's plus the delay, and the failure came between the
		// call and the write. That pins the delay however long the hand-over took.
		delay, due := c.delays[i], dueTime(hop)
		if failed := due - delay.Milliseconds(); failed < calls[i].Time || failed > hop.Timestamp.UnixMilli()+rounding {
			t.Errorf("attempt %d was due %d ms after the one before, want %v", i+2, due-calls[i].Time, delay)
		}
		if early := due - calls[i+1].Time; early > 0 {
			t.Errorf("attempt %d came %d ms early", i+2, early)
		}
	}

	for _, suffix := range c.route {
		topic := order.Topic + suffix
		f.cluster.AwaitCommitted(t, c.groupOf(f, suffix), topic, order.Partition, int64(len(f.cluster.ReadAll(t, topic))))
	}
}

// hops returns the order's records in the retry topics, in the order of its route.
func (c chain) hops(t *testing.T, f *fixture, order *kgo.Record) []*kgo.Record {
	t.Helper()
	var hops []*kgo.Record
	var route []string
	for _, suffix := range slices.Compact(slices.Clone(c.route)) {
		for _, record := range f.cluster.ReadAll(t, order.Topic+suffix) {
			if bytes.Equal(record.Key, order.Key) {
				hops, route = append(hops, record), append(route, suffix)
			}
		}
	}
	if !slices.Equal(route, c.route) {
		t.Fatalf("the order went through %q, want %q", route, c.route)
	}
	return hops[1 : len(hops)-1]
}

// groupOf is the group in which Spring reads the chain's topic with the suffix.
func (c chain) groupOf(f *fixture, suffix string) string {
	if c.naming.OneGroup {
		return f.name(c.group)
	}
	return f.name(c.group) + suffix
}

// dueTime is the last back-off timestamp on the record, in Unix milliseconds.
func dueTime(record *kgo.Record) int64 {
	var due big.Int
	for _, header := range record.Headers {
		if header.Key == "retry_topic-backoff-timestamp" {
			due.SetBytes(header.Value)
		}
	}
	return due.Int64()
}
