package deadletter_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/hearkentest"
)

type message = hearken.Message[string]

// A service is a listener on "orders" that fails on every record until it is fixed.
type service struct {
	*hearken.Listener
	fixed atomic.Bool

	mu    sync.Mutex
	calls []message
}

func newService(name string) *service {
	s := new(service)
	s.Listener = &hearken.Listener{
		Name:    name,
		Topics:  []string{"orders"},
		Policy:  hearken.Policy{Attempts: 1, Breaker: hearken.Breaker{After: hearken.Never}},
		Handler: hearken.Each(hearken.JSON, s.handle),
		Logger:  slog.New(slog.DiscardHandler),
	}
	return s
}

func (s *service) handle(_ context.Context, m message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, m)
	switch {
	case s.fixed.Load():
		return nil
	case strings.HasPrefix(m.Value, "card"):
		return fmt.Errorf("%s was declined", m.Value)
	}
	return fmt.Errorf("%s not found", m.Value)
}

// received returns the calls for redriven records, or for the others.
func (s *service) received(redriven bool) []message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(m message) bool { return m.Redriven != redriven })
}

// numbered makes n records such as "order 3", with the key "order-3".
func numbered(kind string, n int) []hearken.Outgoing {
	records := make([]hearken.Outgoing, n)
	for i := range records {
		records[i] = hearkentest.JSON("orders", fmt.Sprint(kind, "-", i), fmt.Sprint(kind, " ", i))
		records[i].Headers = []hearken.Header{{Key: "kind", Value: []byte(kind)}}
	}
	return records
}

func load(t testing.TB, broker hearken.Broker) *deadletter.Index {
	t.Helper()
	client := must(deadletter.Open(t.Context(), broker))
	t.Cleanup(func() { client.Close() })
	return must(client.Load(t.Context(), "orders-dlt"))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func storyOf(t *testing.T, x *deadletter.Index, id deadletter.ID) string {
	var steps []string
	for _, event := range must(x.Show(t.Context(), id)).Story {
		steps = append(steps, fmt.Sprint(event.Letter, " ", event.Kind))
	}
	return strings.Join(steps, ", ")
}
