package main

import (
	"encoding/json"
	"testing"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

func TestOrdersAreAbout200Bytes(t *testing.T) {
	for order := range randomOrders(1000, large.customers) {
		body, err := json.Marshal(order)
		if err != nil || len(body) < 198 || len(body) > 202 {
			t.Fatalf("%s is %d bytes (error: %v), want about 200", body, len(body), err)
		}
	}
}

func TestOneOrderInAHundredIsFaulty(t *testing.T) {
	faulty := 0
	for order := range randomOrders(20_000, large.customers) {
		body, err := json.Marshal(order)
		if err != nil || trial.Faulty(body) != order.Faulty {
			t.Fatalf("Faulty(%s) = %t (error: %v)", body, !order.Faulty, err)
		}
		if order.Faulty {
			faulty++
		}
	}
	if faulty < 160 || faulty > 240 {
		t.Errorf("%d of 20,000 orders are faulty, want about 200", faulty)
	}
}
