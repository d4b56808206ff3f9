package hearken_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

// runOn publishes the bodies to "orders", all with one key, and runs the listener until
// each has an outcome.
func runOn(l *hearken.Listener, bodies ...string) *hearkentest.Broker {
	broker := &hearkentest.Broker{}
	for _, body := range bodies {
		broker.Publish(hearken.Outgoing{Topic: "orders", Key: []byte("c-1"), Body: []byte(body)})
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var finished atomic.Int64
	l.Logger = slog.New(slog.DiscardHandler)
	l.Observer = l.Observer.And(hearken.Observer{Finished: func(r hearken.Result) {
		if r.Outcome != hearken.Delayed && int(finished.Add(1)) == len(bodies) {
			cancel()
		}
	}})
	if err := l.Run(ctx, broker); err != nil {
		fmt.Println(err)
	}
	return broker
}

func ExampleEach() {
	type Order struct{ Cents int }
	billing := &hearken.Listener{
		Name:   "billing",
		Topics: []string{"orders"},
		Handler: hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[Order]) error {
			fmt.Println("charging", m.Value.Cents, "on attempt", m.Attempt)
			if m.Attempt == 1 {
				return errors.New("the bank timed out")
			}
			return nil
		}),
	}

	broker := runOn(billing, `{"cents": 250}`, `not JSON`)
	fmt.Printf("dead letter: %s\n", broker.Records("orders-dlt")[0].Body)
	// Output:
	// charging 250 on attempt 1
	// charging 250 on attempt 2
	// dead letter: not JSON
}

func ExampleBatch() {
	indexer := &hearken.Listener{
		Name:   "indexer",
		Topics: []string{"orders"},
		Handler: hearken.Batch(hearken.String, hearken.BatchLimits{Size: 100}, func(_ context.Context, batch []hearken.Message[string]) error {
			for i, m := range batch {
				if m.Value == "" {
					return hearken.FailedAt(i, hearken.Permanent(errors.New("an empty order")))
				}
				fmt.Println("indexed", m.Value)
			}
			return nil
		}),
	}

	broker := runOn(indexer, "tea", "", "coffee")
	fmt.Println(len(broker.Records("orders-dlt")), "dead letter")
	// Output:
	// indexed tea
	// indexed coffee
	// 1 dead letter
}

func ExampleAsync() {
	mailer := &hearken.Listener{
		Name:    "mailer",
		Topics:  []string{"orders"},
		Order:   hearken.ByKey, // many customers in flight, each in order
		Workers: 1000,
		Timeout: time.Minute, // for an ack that never comes
		Handler: hearken.Async(hearken.String, func(_ context.Context, m hearken.Message[string], ack hearken.Ack) {
			go func() {
				fmt.Println("mailed", m.Value)
				ack.Done(nil)
			}()
		}),
	}

	runOn(mailer, "first", "second")
	// Output:
	// mailed first
	// mailed second
}

func ExamplePolicy() {
	errDuplicate := errors.New("already charged")
	billing := &hearken.Listener{
		Name:   "billing",
		Topics: []string{"orders"},
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
			if m.Value == "again" {
				return errDuplicate
			}
			return errors.New("declined")
		}),
		Policy: hearken.Policy{
			Attempts:   2,
			Backoff:    hearken.Fixed(time.Millisecond),
			DeadLetter: "declined-orders",
			Decide: func(_ context.Context, f hearken.Failure) hearken.Action {
				if errors.Is(f.Err, errDuplicate) {
					return hearken.Skip()
				}
				return hearken.Action{}
			},
		},
		Observer: hearken.Observer{Finished: func(r hearken.Result) {
			fmt.Printf("%s: %s after %d\n", r.Body, r.Outcome, r.Attempts)
		}},
	}

	runOn(billing, "again", "no funds")
	// Output:
	// again: skipped after 1
	// no funds: dead-lettered after 2
}

func ExampleMessage_Send() {
	billing := &hearken.Listener{
		Name:   "billing",
		Topics: []string{"orders"},
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
			m.Send(hearken.Outgoing{Topic: "invoices", Key: m.Key, Body: fmt.Appendf(nil, "%s, from attempt %d", m.Value, m.Attempt)})
			if m.Attempt == 1 {
				return errors.New("so nothing is sent")
			}
			return nil
		}),
	}

	for _, invoice := range runOn(billing, "tea").Records("invoices") {
		fmt.Printf("%s\n", invoice.Body)
	}
	// Output: tea, from attempt 2
}

func ExamplePublisher() {
	ctx, broker := context.Background(), &hearkentest.Broker{}
	publisher, err := hearken.NewPublisher(ctx, broker)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer publisher.Close()

	err = publisher.Publish(ctx,
		hearken.Outgoing{Topic: "orders", Key: []byte("c-1"), Body: []byte("tea")},
		hearken.Outgoing{Topic: "orders", Key: []byte("c-2"), Body: []byte("coffee")},
	)
	fmt.Println(err, len(broker.Records("orders")))
	// Output: <nil> 2
}

func ExampleExponential() {
	backoff := hearken.Exponential(time.Second, 2, 5*time.Second)
	fmt.Println(backoff(1), backoff(2), backoff(3), backoff(4))
	// Output: 1s 2s 4s 5s
}
