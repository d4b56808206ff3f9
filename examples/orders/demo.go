package main

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/kafka"
)

const partitions = 3

// A demo is one run. Its names are unique, so it touches nothing else on a real cluster.
type demo struct {
	broker                               *kafka.Broker
	group, orders, invoices, deadLetters string
}

func newDemo(seeds []string) *demo {
	prefix := "demo-" + strings.ToLower(rand.Text()[:8])
	d := &demo{
		group:       prefix + "-billing",
		orders:      prefix + "-orders",
		invoices:    prefix + "-invoices",
		deadLetters: prefix + "-orders-dlt", // the listener creates it
	}
	d.broker = &kafka.Broker{
		Seeds:  seeds,
		Topics: []kafka.Topic{{Name: d.orders, Partitions: partitions}, {Name: d.invoices, Partitions: partitions}},
	}
	return d
}

func (d *demo) publish(ctx context.Context, records []hearken.Outgoing) error {
	publisher, err := hearken.NewPublisher(ctx, d.broker)
	if err != nil {
		return err
	}
	defer publisher.Close()
	return publisher.Publish(ctx, records...)
}

// bill runs the listener until so many orders are finished, and narrates.
func (d *demo) bill(ctx context.Context, orders int, out io.Writer) error {
	running, stop := context.WithCancel(ctx)
	defer stop()

	billing := &Billing{Gateway: &flakyGateway{}, InvoiceTopic: d.invoices}
	listener := billing.Listener(d.group, d.orders)
	listener.Logger = slog.New(slog.DiscardHandler) // the narration says the same

	narration := log.New(out, "", 0) // partitions run side by side, and a Logger takes turns
	var finished atomic.Int64
	listener.Observer = hearken.Observer{
		Attempted: func(_ context.Context, a hearken.Attempt) {
			if a.Err != nil {
				narration.Printf("%s  attempt %d failed: %v", a.Header(idHeader), a.Number, a.Err)
			}
		},
		Finished: func(r hearken.Result) {
			narration.Printf("%s  %s on attempt %d", r.Header(idHeader), r.Outcome, r.Attempts)
			if finished.Add(1) == int64(orders) {
				stop()
			}
		},
	}
	return errors.Join(listener.Run(running, d.broker), context.Cause(ctx))
}

// cleanUp deletes the demo's topics and group, after an interrupt too.
func (d *demo) cleanUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(d.broker.Seeds...))
	if err != nil {
		return err
	}
	defer admin.Close()

	_, groupErr := admin.DeleteGroups(ctx, d.group)
	_, topicErr := admin.DeleteTopics(ctx, d.orders, d.invoices, d.deadLetters)
	return errors.Join(groupErr, topicErr)
}
