package main

import (
	"context"
	"time"

	"github.com/goccy/go-json"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// A workload is what contenders are compared on.
type workload struct {
	task    string // the function that each contender has for it
	prepare func(context.Context, *bench, workload) (fixture, error)
	data    dataset
	// value returns what the handler adds to its checksum for a record.
	value func(body []byte) (int64, error)
	// retried, if set, tells the records that fail once.
	retried func(body []byte) bool

	byKey          bool
	workers        int
	sleep, backoff time.Duration

	// metrics are those that are printed, the chief one first. Nil means the usual.
	metrics []*metric
	targets []target
	// variants are Hearken with something more turned on, each with a target of its own.
	variants map[string]target
}

// A fixture is a workload's side of the broker.
type fixture interface {
	// stage readies the broker for one run, and returns that run's job.
	stage(context.Context) (trial.Job, error)
	// verify returns an error unless the run did all of its job.
	verify(context.Context, trial.Job, trial.Report) error
}

const handlerTime = 10 * time.Millisecond

var workloads = map[string]workload{
	// The handler does nothing.
	"drain": {
		task: "drain", prepare: consume, data: large, value: length,
		targets: []target{
			{rate, "bare", 1},
			{rate, "spring", 1},
			{cpuPerRecord, "bare", 1},
			{peakRSS, "bare", 2},
			{firstRecord, "bare", 2},
		},
	},
	// The handler gets a decoded order.
	"json": {
		task: "json", prepare: consume, data: large, value: amountCents,
		targets:  []target{{rate, "spring", 2}},
		variants: map[string]target{withMetrics: {rate, subject, 0.7}, withDurations: {rate, subject, 0.7}},
	},
	// The handler fails the faulty orders for good.
	"poison": {
		task: "poison", prepare: consumePoisoned, data: large, value: length,
		targets: []target{{rate, "spring", 3}},
	},
	// The handler fails each faulty order once.
	"retry": {
		task: "retry", prepare: consume, data: medium, value: length,
		byKey: true, backoff: 100 * time.Millisecond, retried: trial.Faulty,
		targets: []target{{rate, bestRival, 10}},
	},
	// The handler fails a tenth of the orders, which come back through a retry topic.
	"later": {
		task: "later", prepare: consumeDeferring, data: large, value: orderID,
		backoff: time.Second, retried: trial.Deferred,
		targets: []target{{rate, "spring", 2}},
	},
	// The handler sends each order on, in transactions.
	"exactly-once": {
		task: "exactly-once", prepare: consumeRelaying, data: medium, value: length,
		targets: []target{{rate, "bare", 1}, {rate, "spring", 1}},
	},
	// The contender publishes at a steady pace, and times each record to its handler.
	"latency": {
		task: "latency", prepare: pace,
		metrics: []*metric{p50, p99, cpuPerRecord, peakRSS},
		targets: []target{{p50, "bare", 1.2}, {p99, "bare", 1.2}},
	},
	"publish-1":     publishing(tiny, 1, 1),
	"publish-64":    publishing(small, 64, 1),
	"publish-batch": publishing(medium, 1, 1000),
	"slow-10k":      slow(fewKeys),
	"slow-100k":     slow(small),
	// As slow, with each contender's best number of workers.
	"wide": {
		task: "sleep", prepare: consume, data: medium, value: length,
		byKey: true, sleep: handlerTime,
		targets: []target{{rate, bestRival, 5}},
	},
}

// slow has a handler that sleeps, and a fixed number of workers.
func slow(data dataset) workload {
	return workload{
		task: "sleep", prepare: consume, data: data, value: length,
		byKey: true, sleep: handlerTime, workers: 1000,
		targets: []target{{rate, ideal, 0.9}, {rate, "bare", 0.97}, {cpuPerRecord, bestRival, 0.25}},
	}
}

// publishing has goroutines that each wait for one call's records to be confirmed before the next.
func publishing(data dataset, goroutines, perCall int) workload {
	return workload{
		task: "publish", prepare: publish(perCall), data: data, workers: goroutines,
		targets: []target{{rate, "bare", 1}},
	}
}

func orderID(body []byte) (int64, error) { return trial.ID(body), nil }

func length(body []byte) (int64, error) { return int64(len(body)), nil }

func amountCents(body []byte) (int64, error) {
	var order trial.Order
	err := json.Unmarshal(body, &order)
	return order.AmountCents, err
}
