package deadletter_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/hearkentest"
)

// Find the commonest cause, fix it, and send just its letters back.
func Example() {
	ctx := context.Background()
	broker, fix, stop := brokerWithDeadLetters() // in your code, a *kafka.Broker or a *rabbitmq.Broker
	defer stop()

	client, err := deadletter.Open(ctx, broker)
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()
	index, err := client.Load(ctx, "orders-dlt")
	if err != nil {
		log.Panic(err)
	}
	found, err := index.Causes(ctx, deadletter.Filter{})
	if err != nil {
		log.Panic(err)
	}
	for _, cause := range found.Causes {
		fmt.Println(cause.Count, deadletter.Inert(cause.Text, 80))
	}

	fix()
	plan, err := index.PlanRedrive(ctx, deadletter.Filter{Cause: found.Causes[0].ID}, deadletter.RedriveOptions{Wait: time.Minute})
	if err != nil {
		log.Panic(err)
	}
	result, err := plan.Run(ctx, nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Sent, "sent to", plan.Routes[0].Target, "and", result.Succeeded, "succeeded")
	// Output:
	// 3 order <n> not found
	// 1 card <n> was declined
	// 3 sent to billing.orders.redrive and 3 succeeded
}

func ExampleInert() {
	fmt.Println(deadletter.Inert("\x1b[2Jgone\xff, and a good deal more", 16))
	// Output: \x1b[2Jgone\xff,… [21 more bytes]
}

func brokerWithDeadLetters() (broker *hearkentest.Broker, fix, stop func()) {
	broker, billing := new(hearkentest.Broker), newService("billing")
	records := broker.Publish(append(numbered("order", 3), numbered("card", 1)...)...)
	finished := make(chan struct{}, 2*len(records))
	billing.Observer.Finished = func(hearken.Result) { finished <- struct{}{} }

	ctx, stop := context.WithCancel(context.Background())
	go func() {
		if err := billing.Run(ctx, broker); err != nil {
			log.Panic(err)
		}
	}()
	for range records {
		<-finished
	}
	return broker, func() { billing.fixed.Store(true) }, stop
}
