package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hearken-go/hearken"
)

// runDemo uses unique names, so it touches nothing else on the broker.
func runDemo(ctx context.Context, url string, out io.Writer) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	worker := &Worker{
		Queue:   "demo-" + strings.ToLower(rand.Text()[:8]) + "-jobs",
		Timeout: 300 * time.Millisecond,
		Later:   []time.Duration{200 * time.Millisecond, 500 * time.Millisecond},
		Render:  new(sampleRenderer).render,
	}
	broker := worker.Broker(url)

	publisher, err := hearken.NewPublisher(ctx, broker)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, deleteQueues(url, worker)) }()
	defer publisher.Close()
	jobs := sampleJobs(worker.Queue)
	if err := publisher.Publish(ctx, jobs...); err != nil {
		return err
	}
	fmt.Fprintf(out, "Published %d jobs to %s.\n\n", len(jobs), worker.Queue)

	if err := narrate(ctx, worker.Listener(), broker, len(jobs), out); err != nil {
		return err
	}
	return printTotals(url, worker, out)
}

// narrate runs the listener until so many jobs have ended for good.
func narrate(ctx context.Context, listener *hearken.Listener, broker hearken.Broker, jobs int, out io.Writer) error {
	running, stop := context.WithCancel(ctx)
	defer stop()

	narration := log.New(out, "", 0) // jobs run side by side, and a Logger takes turns
	var ended atomic.Int64
	listener.Logger = slog.New(slog.DiscardHandler) // the narration says the same
	listener.Observer.Finished = func(r hearken.Result) {
		line := fmt.Sprintf("%s  %s on attempt %d", r.Header(idHeader), r.Outcome, r.Attempts)
		if r.Err != nil {
			line += ": " + r.Err.Error()
		}
		narration.Print(line)
		if r.Outcome != hearken.Delayed && ended.Add(1) == int64(jobs) {
			stop()
		}
	}
	return errors.Join(listener.Run(running, broker), context.Cause(ctx))
}
