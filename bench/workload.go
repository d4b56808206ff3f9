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

	byKey          bool
	workers        int
	sleep, backoff time.Duration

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
		byKey: true, backoff: 100 * time.Millisecond,
		targets: []target{{rate, bestRival, 10}},
	},
	"slow-10k":  slow(fewKeys),
	"slow-100k": slow(small),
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

func length(body []byte) (int64, error) { return int64(len(body)), nil }

func amountCents(body []byte) (int64, error) {
	var order trial.Order
	err := json.Unmarshal(body, &order)
	return order.AmountCents, err
}
