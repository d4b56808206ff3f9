package trial

import (
	"bytes"
	"errors"
	"fmt"
)

// An Order is the body of every record: eight fields, about 200 bytes of JSON.
type Order struct {
	ID          int64  `json:"id"`
	Customer    string `json:"customer"`
	Product     string `json:"product"`
	Quantity    int    `json:"quantity"`
	AmountCents int64  `json:"amount_cents"`
	Currency    string `json:"currency"`
	Address     string `json:"address"`
	Faulty      bool   `json:"faulty"` // last, so that it can be read without decoding
}

// ErrFaulty is what a handler fails with.
var ErrFaulty = errors.New("the order is faulty")

// Faulty reports whether the workloads that fail should fail this order.
func Faulty(body []byte) bool { return bytes.HasSuffix(body, []byte(`"faulty":true}`)) }

// Deferred reports whether the order is among the random tenth that go through a
// retry topic: those whose postcode, before the body's last space, ends in 0.
func Deferred(body []byte) bool { return body[bytes.LastIndexByte(body, ' ')-1] == '0' }

// ID returns an order's ID without decoding the rest.
func ID(body []byte) int64 { return int64(decimal(body[len(`{"id":`):bytes.IndexByte(body, ',')])) }

const keyPrefix = "customer-"

// Key returns the key of a customer's records.
func Key(customer int) string { return fmt.Sprintf("%s%06d", keyPrefix, customer) }

// Customer is the inverse of [Key].
func Customer(key []byte) int { return decimal(key[len(keyPrefix):]) }

func decimal(digits []byte) int {
	n := 0
	for _, digit := range digits {
		n = n*10 + int(digit-'0')
	}
	return n
}
