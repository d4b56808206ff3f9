package hearkentest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func Example() {
	type Order struct{ Card string }
	listener := &hearken.Listener{
		Name:   "billing",
		Topics: []string{"orders"},
		Policy: hearken.Policy{Attempts: 3, Backoff: hearken.Fixed(time.Millisecond)},
		Handler: hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[Order]) error {
			if m.Value.Card == "expired" {
				return errors.New("card declined")
			}
			m.Send(hearken.Outgoing{Topic: "invoices", Key: m.Key, Body: []byte("paid")})
			return nil
		}),
	}

	asTest(func(t testing.TB) { // in your code, the body of a Test function
		b := &hearkentest.Broker{Partitions: 2}
		results := b.Start(t, listener).Deliver(
			hearkentest.JSON("orders", "c-1", Order{Card: "valid"}),
			hearkentest.JSON("orders", "c-2", Order{Card: "expired"}),
		)
		for _, got := range results {
			fmt.Printf("%s: %s, %d failures, %d sent\n", got.Key, got.Outcome, len(got.Errs), len(got.Sent))
		}
		fmt.Printf("%s\n", b.Records("orders-dlt")[0].Header("kafka_dlt-exception-message"))
	})
	// Output:
	// c-1: succeeded, 0 failures, 1 sent
	// c-2: dead-lettered, 3 failures, 0 sent
	// card declined
}

// A record that was handled but not committed is handled again after a crash.
func ExampleRun_Crash() {
	listener := billing(func(_ context.Context, m hearken.Message[string]) error {
		fmt.Println("handling", m.Value)
		return nil
	})

	asTest(func(t testing.TB) { // in your code, the body of a Test function
		b := new(hearkentest.Broker)
		run := b.Start(t, listener)
		run.Deliver(hearkentest.JSON("orders", "", "first"))

		b.FailCommit(errors.New("the coordinator is down"))
		run.Deliver(hearkentest.JSON("orders", "", "second"))
		run.Crash()

		b.FailCommit(nil)
		b.Start(t, listener).Deliver(hearkentest.JSON("orders", "", "third"))
	})
	// Output:
	// handling first
	// handling second
	// handling second
	// handling third
}
