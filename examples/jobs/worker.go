package main

// This file and main.go are the parts to copy. The rest only puts on the show.

import (
	"context"
	"errors"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/rabbitmq"
)

// A Job asks for a report.
type Job struct {
	Report string `json:"report"`
}

// A Worker renders the reports that a queue asks for. Any number may share the queue.
type Worker struct {
	Queue   string
	Timeout time.Duration   // for one attempt
	Later   []time.Duration // a failed job waits these out on the broker, and holds no worker

	// Render must stop when its context ends. Delivery is at least once, so it must
	// also be safe to repeat.
	Render func(ctx context.Context, report string) error
}

// Broker declares the queue. A quorum queue is replicated, and counts deliveries,
// so a job that kills the process is found and dead-lettered.
func (w *Worker) Broker(url string) *rabbitmq.Broker {
	return &rabbitmq.Broker{URL: url, Queues: []rabbitmq.Queue{{Name: w.Queue, Type: rabbitmq.Quorum}}}
}

// Listener tries a job at once, and again after each delay. One that still fails
// goes to the queue "<queue>-dlt", with its error. What is not JSON goes there at once.
func (w *Worker) Listener() *hearken.Listener {
	return &hearken.Listener{
		Name:    "reports",
		Topics:  []string{w.Queue},
		Handler: hearken.Each(hearken.JSON, w.work),
		Order:   hearken.Unordered,
		Workers: 4,
		Timeout: w.Timeout,
		Policy:  hearken.Policy{Attempts: 1, Later: w.Later},
	}
}

func (w *Worker) work(ctx context.Context, m hearken.Message[Job]) error {
	if m.Value.Report == "" {
		return hearken.Permanent(errors.New("the job names no report")) // no retry can help
	}
	return w.Render(ctx, m.Value.Report)
}
