package main

// This file is the part to copy. The rest of the package only puts on the show.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hearken-go/hearken"
)

// An Order is what billing reads.
type Order struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Cents    int64  `json:"cents"`
}

// An Invoice is what billing writes for an order that is paid.
type Invoice struct {
	Order string `json:"order"`
	Cents int64  `json:"cents"`
}

// A Gateway takes payments. Delivery is at least once, so a second charge for the
// same order ID must do nothing.
type Gateway interface {
	Charge(context.Context, Order) error
}

// Billing charges orders and issues their invoices.
type Billing struct {
	Gateway      Gateway
	InvoiceTopic string
}

// Listener returns a listener with the default policy: a failing order gets five
// attempts, with growing waits, and then goes to the topic "<orderTopic>-dlt".
// Bytes that are not JSON go there at once.
func (b *Billing) Listener(group, orderTopic string) *hearken.Listener {
	return &hearken.Listener{
		Name:    group,
		Topics:  []string{orderTopic},
		Handler: hearken.Each(hearken.JSON, b.bill),
		Timeout: 5 * time.Second,
	}
}

func (b *Billing) bill(ctx context.Context, m hearken.Message[Order]) error {
	order := m.Value
	if order.Cents <= 0 {
		return hearken.Permanent(errors.New("the amount is not positive")) // no retry can help
	}
	if err := b.Gateway.Charge(ctx, order); err != nil {
		return fmt.Errorf("charge: %w", err)
	}

	invoice, err := json.Marshal(Invoice{Order: order.ID, Cents: order.Cents})
	if err != nil {
		return hearken.Permanent(err)
	}
	// The order is not committed until the broker has confirmed its invoice.
	m.Send(hearken.Outgoing{Topic: b.InvoiceTopic, Key: m.Key, Body: invoice})
	return nil
}
