// Jobs is a RabbitMQ job worker. It runs four jobs at once, tries failed ones again
// later, and dead-letters those that keep failing.
//
//	export AMQP_URL=amqp://guest:guest@localhost/
//	go run ./examples/jobs        # works on the queue "jobs" until SIGTERM or an interrupt
//	go run ./examples/jobs -demo  # publishes a few jobs, and shows what becomes of them
//
// A job looks like {"report": "sales"}. The demo uses queues of its own, and deletes
// them when it ends.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	// The variable is not the flag's default, since -help would print its password.
	url := flag.String("url", "", "RabbitMQ's `URL` (default $AMQP_URL)")
	queue := flag.String("queue", "jobs", "the `name` of the queue to work on")
	demo := flag.Bool("demo", false, "publish a few jobs to a new queue, show what becomes of them, and exit")
	flag.Parse()

	if err := run(cmp.Or(*url, os.Getenv("AMQP_URL")), *queue, *demo); err != nil {
		fmt.Fprintln(os.Stderr, "jobs:", err)
		os.Exit(1)
	}
}

func run(url, queue string, demo bool) error {
	if url == "" {
		return errors.New("name a broker with -url or AMQP_URL")
	}
	// On a signal, running jobs get Listener.Grace to finish. The rest stay in the queue.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if demo {
		return runDemo(ctx, url, os.Stdout)
	}

	worker := &Worker{
		Queue:   queue,
		Timeout: 15 * time.Second,
		Later:   []time.Duration{time.Minute, 10 * time.Minute, time.Hour},
		Render: func(ctx context.Context, report string) error {
			slog.InfoContext(ctx, "rendering", "report", report) // your work goes here
			return nil
		},
	}
	return worker.Listener().Run(ctx, worker.Broker(url))
}
