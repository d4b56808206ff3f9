package hearkenotel_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"go.opentelemetry.io/otel/attribute"

	"github.com/hearken-go/hearken"
)

var errBusy = errors.New("the gateway is busy")

func billing(handle func(context.Context, hearken.Message[int]) error) *hearken.Listener {
	return &hearken.Listener{
		Name: "billing", Topics: []string{"orders"}, Logger: slog.New(slog.DiscardHandler),
		Handler: hearken.Each(hearken.JSON, handle),
	}
}

func succeed(context.Context, hearken.Message[int]) error { return nil }

func order(body string, headers ...hearken.Header) hearken.Outgoing {
	return hearken.Outgoing{Topic: "orders", Body: []byte(body), Headers: headers}
}

// valueOf is empty if there is no such attribute.
func valueOf(attrs []attribute.KeyValue, key attribute.Key) string {
	for _, a := range attrs {
		if a.Key == key {
			return a.Value.String()
		}
	}
	return ""
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
