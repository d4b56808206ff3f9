package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/kafka"
)

const (
	ordersTopic = "orders"
	ordersDLT   = "orders-dlt"
)

type order struct {
	ID       string   `json:"id"`
	Customer string   `json:"customer"`
	Cents    int64    `json:"cents"`
	Currency string   `json:"currency"`
	Payment  string   `json:"payment"`
	Address  *address `json:"address"`
}

type address struct {
	City    string `json:"city"`
	Country string `json:"country"`
}

var errGatewayDown = errors.New("payment gateway: service unavailable")

// billing is the demo's listener. Of its faults, only the gateway's is ever mended.
type billing struct{ gatewayMended atomic.Bool }

func (b *billing) run(ctx context.Context, seeds []string) error {
	listener := &hearken.Listener{
		Name:    "billing",
		Topics:  []string{ordersTopic},
		Handler: hearken.Each(hearken.JSON, b.bill),
		// The night is replayed in a moment, and a breaker would rightly hold it up at the outage.
		Policy: hearken.Policy{Attempts: 1, Breaker: hearken.Breaker{After: hearken.Never}},
		Logger: slog.New(slog.DiscardHandler),
	}
	return listener.Run(ctx, &kafka.Broker{Seeds: seeds, Options: []kgo.Opt{kgo.WithHooks(b)}})
}

func (b *billing) bill(_ context.Context, m hearken.Message[order]) error {
	o := m.Value
	if o.Address.Country == "" { // panics on a gift card, which has no address
		return hearken.Permanent(fmt.Errorf("order %s has no country", o.ID))
	}
	if o.Currency == "CHF" {
		return hearken.Permanent(fmt.Errorf("order %s: no exchange rate for %s", o.ID, o.Currency))
	}
	if o.Payment == "wallet" && !b.gatewayMended.Load() {
		return fmt.Errorf("charge %d cents for order %s: %w", o.Cents, o.ID, errGatewayDown)
	}
	return nil
}

// OnProduceRecordBuffered dates the night's dead letters as if each had died on arrival.
func (b *billing) OnProduceRecordBuffered(r *kgo.Record) {
	if b.gatewayMended.Load() {
		return
	}
	var letter hearken.Record
	for _, header := range r.Headers {
		letter.Headers = append(letter.Headers, hearken.Header(header))
	}
	if failure, ok := letter.DeadLetter(); ok {
		r.Timestamp = failure.Time.Add(time.Second)
	}
}
