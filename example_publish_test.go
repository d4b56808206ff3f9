package hearken_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func ExamplePolicy_later() {
	billing := &hearken.Listener{
		Name:   "billing",
		Topics: []string{"orders"},
		Policy: hearken.Policy{Attempts: 1, Later: []time.Duration{200 * time.Millisecond}},
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
			fmt.Println(m.Value, "attempt", m.Attempt)
			if m.Value == "first" && m.Attempt == 1 {
				return errors.New("the bank is closed")
			}
			return nil
		}),
	}

	runOn(billing, "first", "second")
	// Output:
	// first attempt 1
	// second attempt 1
	// first attempt 2
}

func ExampleListener_exactlyOnce() {
	shouter := &hearken.Listener{
		Name:        "shouter",
		Topics:      []string{"orders"},
		ExactlyOnce: true,
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
			m.Send(hearken.Outgoing{Topic: "shouts", Body: []byte(strings.ToUpper(m.Value))})
			return nil
		}),
	}

	fmt.Printf("%s\n", runOn(shouter, "tea").Records("shouts")[0].Body)
	// Output: TEA
}

func ExamplePublisher_Transact() {
	ctx, broker := context.Background(), &hearkentest.Broker{}
	publisher, err := hearken.NewPublisher(ctx, broker)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer publisher.Close()

	err = publisher.Transact(ctx, func(tx *hearken.Tx) error {
		tx.Send(hearken.Outgoing{Topic: "debits", Body: []byte("100")})
		return errors.New("no account to credit")
	})
	fmt.Println(err, len(broker.Records("debits")))
	// Output: no account to credit 0
}

func ExamplePublisher_Request() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	broker := &hearkentest.Broker{}
	quotes := &hearken.Listener{
		Name:   "quotes",
		Topics: []string{"questions"},
		Logger: slog.New(slog.DiscardHandler),
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
			m.Reply(hearken.Outgoing{Body: []byte(m.Value + " costs 250")})
			return nil
		}),
	}
	stopped := make(chan error)
	go func() { stopped <- quotes.Run(ctx, broker) }()

	publisher, err := hearken.NewPublisher(ctx, broker)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer publisher.Close()
	reply, err := publisher.Request(ctx, hearken.Outgoing{Topic: "questions", Body: []byte("tea")})
	cancel()
	fmt.Println(string(reply.Body), err, <-stopped)
	// Output: tea costs 250 <nil> <nil>
}
