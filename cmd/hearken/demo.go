package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kfake"
	"golang.org/x/sync/errgroup"

	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/deadletter/cli"
	"github.com/hearken-go/hearken/internal/console"
	"github.com/hearken-go/hearken/kafka"
)

func demoCommand() *cobra.Command {
	var consolePort, kafkaPort uint16
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try it all on an embedded Kafka, with a listener that has had a bad night",
		Args:  cli.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return runDemo(cmd.Context(), cmd.OutOrStdout(), consolePort, kafkaPort)
		},
	}
	cmd.Flags().Uint16Var(&consolePort, "port", 8089, "the console's `port` on loopback; 0 picks a free one")
	cmd.Flags().Uint16Var(&kafkaPort, "kafka-port", 0, "Kafka's `port` on loopback (default a free one)")
	return cmd
}

func runDemo(ctx context.Context, out io.Writer, consolePort, kafkaPort uint16) error {
	cluster, err := kfake.NewCluster(kfake.Ports(int(kafkaPort)), kfake.SeedTopics(3, ordersTopic, ordersDLT))
	if err != nil {
		return fmt.Errorf("start the embedded Kafka: %w", err)
	}
	defer cluster.Close()
	seeds := cluster.ListenAddrs()

	doomed, err := publishNight(ctx, seeds, time.Now())
	if err != nil {
		return fmt.Errorf("publish the orders: %w", err)
	}
	client, err := deadletter.Open(ctx, &kafka.Broker{Seeds: seeds})
	if err != nil {
		return err
	}
	defer client.Close()

	var shop billing
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return shop.run(ctx, seeds) })
	tasks.Go(func() error {
		breakdown, err := awaitLetters(ctx, client, doomed)
		if err != nil {
			return err
		}
		shop.gatewayMended.Store(true)
		listen := net.JoinHostPort("127.0.0.1", strconv.Itoa(int(consolePort)))
		return console.Serve(ctx, client, console.Options{Listen: listen}, func(url string) {
			printTour(out, seeds[0], url, breakdown)
		})
	})
	return tasks.Wait()
}

// awaitLetters waits until the broker holds n dead letters, and returns their causes.
func awaitLetters(ctx context.Context, client *deadletter.Client, n int) (deadletter.Breakdown, error) {
	index, err := client.Load(ctx, ordersDLT)
	for err == nil && index.Counts().Total() < n {
		select {
		case <-time.After(50 * time.Millisecond):
			err = index.Refresh(ctx)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return deadletter.Breakdown{}, err
	}
	return index.Causes(ctx, deadletter.Filter{})
}

func printTour(out io.Writer, brokers, url string, breakdown deadletter.Breakdown) {
	about := func(text string) deadletter.Cause {
		i := slices.IndexFunc(breakdown.Causes, func(c deadletter.Cause) bool { return strings.Contains(c.Text, text) })
		return breakdown.Causes[max(i, 0)]
	}
	fmt.Fprintf(out, `The group "billing" has had a bad night: %[1]d orders are dead letters.

  Console  %[2]s
  Kafka    %[3]s

Open the console, or try these in another terminal:

  export HEARKEN_BROKERS=%[3]s
  hearken dlt causes %[4]s
  hearken dlt show %[4]s %[5]s
  hearken dlt redrive %[4]s --cause %[6]s   # the gateway is back, so these succeed
  hearken dlt redrive %[4]s --cause %[7]s   # the rate is still missing, so it stops itself
  hearken dlt dismiss %[4]s --cause %[8]s   # these will never decode

Your own programs can use this Kafka too. Ctrl-C ends it, and nothing is kept.
`, breakdown.Count, url, brokers, ordersDLT, about("panic").SampleID, about("gateway").ID, about("exchange rate").ID, about("cannot decode").ID)
}
