// Orders shows what becomes of good and bad records. It publishes some orders, bills
// them, and prints totals that it reads back from the broker.
//
//	go run ./examples/orders                     # on an embedded Kafka
//	go run ./examples/orders -brokers host:9092  # on a real one
//
// It uses topics and a group of its own, and deletes them when it ends. The part to
// copy is billing.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

func main() {
	brokers := flag.String("brokers", "", "a real cluster's `host:port` list; by default, an embedded Kafka")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *brokers, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "orders:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, brokers string, out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()

	seeds := strings.Split(brokers, ",")
	if brokers == "" {
		embedded, err := kfake.NewCluster(kfake.NumBrokers(1))
		if err != nil {
			return fmt.Errorf("start the embedded Kafka: %w", err)
		}
		defer embedded.Close()
		seeds = embedded.ListenAddrs()
	}

	d := newDemo(seeds)
	records := sampleOrders(d.orders)
	if err := d.publish(ctx, records); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.cleanUp(ctx)) }()
	fmt.Fprintf(out, "Published %d orders to %s.\n\n", len(records), d.orders)

	if err := d.bill(ctx, len(records), out); err != nil {
		return err
	}
	totals, err := d.readTotals(ctx)
	if err != nil {
		return fmt.Errorf("read the totals: %w", err)
	}
	fmt.Fprintf(out, "\nRead back from the broker:\n%v", totals)
	return nil
}
