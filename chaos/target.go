package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/hearken-go/hearken"
)

// A target is a broker, and the kind of worker that reads it.
type target struct {
	name        string
	script      script
	open        func(address, topic string) venue
	exactlyOnce bool
	peer        bool // Spring Kafka: only killed, and only for comparison
}

var targets = []target{
	{name: "kafka", script: kafkaScript, open: openKafka},
	{name: "kafka-exactly-once", script: kafkaScript, open: openKafka, exactlyOnce: true},
	{name: "rabbitmq", script: rabbitScript, open: openRabbit},
	{name: "pulsar", script: pulsarScript, open: openPulsar},
	{name: "spring", script: kafkaScript, open: openKafka, peer: true},
}

func (t target) String() string { return t.name }

// A venue is one phase's topics or queues on a broker.
type venue interface {
	broker() hearken.Broker
	// create makes what the broker's settings do not declare.
	create(context.Context) error
	// sources are what the workers read. A key belongs to one of them.
	sources() []string
	// readBack returns all dead letters and outputs so far, read with a plain client.
	readBack(context.Context) (written, error)
}

// A phase is one run of records and faults, with its own topic, workers and journal.
type phase struct {
	name            string
	kinds           []kind
	records, faults int
}

// graceful reports whether nothing in the phase excuses a duplicate.
func (p phase) graceful() bool { return slices.Equal(p.kinds, []kind{deploy}) }

func (t target) phases(o options) []phase {
	if t.peer {
		return []phase{{"kills", []kind{kill}, o.records, o.faults}}
	}
	mixed := phase{"mixed", o.kinds, o.records, o.faults}
	if mixed.graceful() {
		return []phase{{"deploys", o.kinds, o.records, o.faults}}
	}
	faults := (o.faults + 9) / 10
	return []phase{mixed, {"deploys", []kind{deploy}, o.records / o.faults * faults, faults}}
}

// test runs the target's phases on a broker of its own.
func (t target) test(ctx context.Context, o options) (results []result, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("not finished within the -timeout of %v", o.timeout))
	defer cancel()
	dir, err := os.MkdirTemp("", "hearken-chaos-"+t.name+"-")
	if err != nil {
		return nil, err
	}
	log.Printf("%s: starting in %s", t.name, dir)
	server := &server{script: t.script, dir: filepath.Join(dir, "broker")}
	defer func() {
		switch err = errors.Join(err, server.stop()); {
		case err != nil && !errors.Is(ctx.Err(), context.Canceled):
			err = fmt.Errorf("%w\nthe journal, the logs and the broker's data are kept in %s", err, dir)
		case !o.keep:
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()

	program := program(hearkenWorker)
	if t.peer {
		if program, err = buildSpring(ctx, dir); err != nil {
			return nil, err
		}
	}
	if err := server.start(ctx); err != nil {
		return nil, err
	}
	for _, p := range t.phases(o) {
		trial := &trial{target: t, phase: p, load: load{o.seed, p.records}, server: server}
		r, failure := trial.run(ctx, program, filepath.Join(dir, p.name))
		results = append(results, r)
		if failure = errors.Join(failure, r.verdict()); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", p.name, failure))
		}
		if ctx.Err() != nil {
			return results, errors.Join(err, ctx.Err())
		}
	}
	return results, err
}
