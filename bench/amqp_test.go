//go:build brokers

package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

func TestEveryGoContenderPassesOnRabbitMQ(t *testing.T) {
	s := smallest(t, "-on", onRabbitMQ, "-contenders", "hearken,bare,watermill")
	var out strings.Builder
	if err := run(t.Context(), s, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	for _, name := range s.contenders {
		if got := strings.Count(out.String(), "\n"+name+"  "); got != len(amqpWorkloads) {
			t.Errorf("%s has %d rows, want %d:%s", name, got, len(amqpWorkloads), &out)
		}
	}
}

func TestUnfinishedQueuesDoNotCount(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	b, err := newBench(smallest(t, "-on", onRabbitMQ), nil, io.Discard)
	must(err)
	defer func() { must(b.close(ctx)) }()
	q, err := newOrderQueue(b, amqpWorkloads["amqp-poison"])
	must(err)
	q.orders = q.orders[:10*faultyOneIn]
	job, err := q.stage(ctx)
	must(err)
	job.Keys = queued.customers
	meter := trial.NewMeter(job, func() {})
	for _, body := range q.orders {
		meter.CountOrder(body)
	}
	wantError := func(want string) {
		t.Helper()
		if err := q.verify(ctx, job, meter.Report()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("verify returned %v, want an error with %q", err, want)
		}
	}

	wantError("committed 0 records")
	_, err = q.channel.QueuePurge(q.name, false)
	must(err)
	wantError("no dead letter")
	faulty := q.orders[slices.IndexFunc(q.orders, trial.Faulty)]
	must(q.publish(ctx, q.deadLetters, [][]byte{faulty, faulty}))
	wantError("repeated")
}
