package main

import (
	"encoding/json"
	"testing"
)

func TestOrdersAreAbout200Bytes(t *testing.T) {
	for order := range randomOrders(1000) {
		body, err := json.Marshal(order)
		if err != nil || len(body) < 198 || len(body) > 202 {
			t.Fatalf("%s is %d bytes (error: %v), want about 200", body, len(body), err)
		}
	}
}
