package main

import (
	"fmt"
	"iter"
	"math/rand/v2"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// faultyOneIn makes 1% of the orders faulty.
const faultyOneIn = 100

// randomOrders yields n orders from customers drawn at random, the same every time.
func randomOrders(n int64, customers int) iter.Seq[trial.Order] {
	return func(yield func(trial.Order) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range n {
			order := trial.Order{
				ID:          trial.FirstID + i,
				Customer:    trial.Key(random.IntN(customers)),
				Product:     fmt.Sprintf("product-%08x", random.Uint32()),
				Quantity:    1 + random.IntN(9),
				AmountCents: 10_000 + random.Int64N(90_000),
				Currency:    "EUR",
				Address:     fmt.Sprintf("%d Long Harbour Road West, %d Northampton", 100+random.IntN(900), 10_000+random.IntN(90_000)),
				Faulty:      random.IntN(faultyOneIn) == 0,
			}
			if !yield(order) {
				return
			}
		}
	}
}
