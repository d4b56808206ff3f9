package main

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hearken-go/hearken"
)

// idHeader lets the narration name an order whose body cannot be read.
const idHeader = "order-id"

// The gateway knows these customers.
const (
	unlucky = "unlucky" // each order fails once
	blocked = "blocked" // each order always fails
)

// sampleOrders returns good and bad orders, all keyed by customer.
//
// Five records that fail in a row look like an outage, and open the listener's
// breaker. Here no more than four orders ever fail in a way that it counts.
func sampleOrders(topic string) []hearken.Outgoing {
	samples := []struct {
		customer string
		cents    int64
		garbled  bool
	}{
		{customer: "ada", cents: 1200},
		{customer: unlucky, cents: 4500},
		{customer: "grace", cents: 999},
		{customer: blocked, cents: 30000},
		{customer: "edsger", cents: 2500},
		{customer: "ada", cents: 700, garbled: true},
		{customer: "ada", cents: 850},
		{customer: "barbara", cents: 6400},
		{customer: unlucky, cents: 150},
		{customer: "grace", cents: -999},
		{customer: blocked, cents: 18000},
		{customer: "barbara", cents: 300, garbled: true},
		{customer: "edsger", cents: 3100},
		{customer: "grace", cents: 301},
	}

	records := make([]hearken.Outgoing, len(samples))
	for i, s := range samples {
		id := fmt.Sprintf("order-%02d", i+1)
		format := `{"id":%q,"customer":%q,"cents":%d}`
		if s.garbled {
			format = `<order id=%q customer=%q cents="%d"/>`
		}
		records[i] = hearken.Outgoing{
			Topic:   topic,
			Key:     []byte(s.customer),
			Body:    fmt.Appendf(nil, format, id, s.customer, s.cents),
			Headers: []hearken.Header{{Key: idHeader, Value: []byte(id)}},
		}
	}
	return records
}

// A flakyGateway takes no money, and fails for some customers.
type flakyGateway struct {
	tried sync.Map // order IDs
}

func (g *flakyGateway) Charge(_ context.Context, order Order) error {
	_, triedBefore := g.tried.LoadOrStore(order.ID, true)
	switch {
	case order.Customer == blocked:
		return errors.New("the bank does not answer")
	case order.Customer == unlucky && !triedBefore:
		return errors.New("the gateway is busy")
	default:
		return nil
	}
}
