package main

import (
	"context"

	"github.com/goccy/go-json"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// A workload is a task that contenders are compared on. Each contender has its
// own implementation, under the same name.
type workload struct {
	prepare func(context.Context, *bench) (fixture, error)
	targets []target
}

// A fixture is a workload's side of the broker.
type fixture interface {
	// stage readies the broker for one run, and returns that run's job.
	stage(context.Context) (trial.Job, error)
	// verify returns an error unless the run did all of its job.
	verify(context.Context, trial.Job, trial.Report) error
}

var workloads = map[string]workload{
	// The handler does nothing.
	"drain": {
		prepare: consumeOrders(func(body []byte) (int64, error) { return int64(len(body)), nil }),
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
		prepare: consumeOrders(amountCents),
		targets: []target{{rate, "spring", 2}},
	},
}

func amountCents(body []byte) (int64, error) {
	var order trial.Order
	err := json.Unmarshal(body, &order)
	return order.AmountCents, err
}
