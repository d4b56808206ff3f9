package hearken_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

const (
	group = "billing"
	topic = "orders"
	dlt   = "orders-dlt"
)

var errBoom = errors.New("boom")

type message = hearken.Message[string]

// bubble runs a test in virtual time, on a broker of one partition.
func bubble(t *testing.T, test func(*testing.T, *hearkentest.Broker)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, &hearkentest.Broker{}) })
}

// elapse lets virtual time pass, and all that it sets off finish.
func elapse(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func listen(handler hearken.Handler) *hearken.Listener {
	return &hearken.Listener{Name: group, Topics: []string{topic}, Handler: handler, Logger: slog.New(slog.DiscardHandler)}
}

func each(handle func(context.Context, message) error) *hearken.Listener {
	return listen(hearken.Each(hearken.String, handle))
}

// shapes runs one function for each message, through each shape of handler.
var shapes = map[string]func(func(context.Context, message) error) hearken.Handler{
	"Each": func(handle func(context.Context, message) error) hearken.Handler {
		return hearken.Each(hearken.String, handle)
	},
	"Async": func(handle func(context.Context, message) error) hearken.Handler {
		return hearken.Async(hearken.String, func(ctx context.Context, m message, ack hearken.Ack) {
			go func() { ack.Done(handle(ctx, m)) }()
		})
	},
	"Batch":    batchShape(func(_ int, err error) error { return err }),
	"FailedAt": batchShape(hearken.FailedAt),
}

func batchShape(fail func(int, error) error) func(func(context.Context, message) error) hearken.Handler {
	return func(handle func(context.Context, message) error) hearken.Handler {
		return hearken.Batch(hearken.String, hearken.BatchLimits{}, func(ctx context.Context, batch []message) error {
			for i, m := range batch {
				if err := handle(ctx, m); err != nil {
					return fail(i, err)
				}
			}
			return nil
		})
	}
}

var orders = map[string]hearken.Order{"ByPartition": hearken.ByPartition, "ByKey": hearken.ByKey, "Unordered": hearken.Unordered}

// records makes one record of each body, which is also its key.
func records(bodies ...string) []hearken.Outgoing {
	var outs []hearken.Outgoing
	for _, body := range bodies {
		outs = append(outs, keyed(body, body))
	}
	return outs
}

func keyed(key, body string) hearken.Outgoing {
	return hearken.Outgoing{Topic: topic, Key: []byte(key), Body: []byte(body)}
}

func onPartition(partition int32, outs ...hearken.Outgoing) []hearken.Outgoing {
	for i := range outs {
		outs[i].Partition = &partition
	}
	return outs
}

// numbered makes n records whose keys and bodies count from "0".
func numbered(n int) []hearken.Outgoing {
	outs := make([]hearken.Outgoing, n)
	for i := range outs {
		outs[i] = keyed(strconv.Itoa(i), strconv.Itoa(i))
	}
	return outs
}

func bodies(recs []hearken.Record) []string {
	var all []string
	for _, rec := range recs {
		all = append(all, string(rec.Body))
	}
	return all
}

// A journal collects values from any goroutine.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(v T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, v)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// label is a message's value and attempt: "a2".
func label(m message) string { return fmt.Sprint(m.Value, m.Attempt) }

func eventsOf(run *hearkentest.Run, kind hearken.EventKind) []hearken.Event {
	return slices.DeleteFunc(run.Events(), func(e hearken.Event) bool { return e.Kind != kind })
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func stop(t *testing.T, run *hearkentest.Run) {
	t.Helper()
	if err := run.Stop(); err != nil {
		t.Fatalf("Run returned %v", err)
	}
}

var errNotNow = hearken.RetryAfter(time.Hour, errBoom)
