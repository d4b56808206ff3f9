package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hearken-go/hearken"
)

const (
	workerCommand = "worker"
	cutSignal     = syscall.SIGUSR1

	longestCall     = 10 * time.Millisecond
	defaultAttempts = 5 // of the zero Policy
)

var errPlanned = errors.New("planned failure")

// A workerSpec tells a worker process what to do.
type workerSpec struct {
	ID                              int
	Target, Address, Topic, Journal string
}

// hearkenWorker is this very program.
func hearkenWorker(spec workerSpec) ([]string, error) {
	self, selfErr := os.Executable()
	text, err := json.Marshal(spec)
	return []string{self, workerCommand, string(text)}, errors.Join(selfErr, err)
}

// work is the life of a worker process.
func work(ctx context.Context, specText string) error {
	var spec workerSpec
	if err := json.Unmarshal([]byte(specText), &spec); err != nil {
		return err
	}
	chosen, err := choose(targets, spec.Target)
	if err != nil {
		return err
	}
	journal, err := openJournal(spec.Journal, spec.ID)
	if err != nil {
		return err
	}
	venue := chosen[0].open(spec.Address, spec.Topic)
	listener := &hearken.Listener{
		Name:        spec.Topic + "-workers",
		Topics:      venue.sources(),
		Order:       hearken.ByKey,
		ExactlyOnce: chosen[0].exactlyOnce,
		Handler:     hearken.Each(hearken.JSON, handler(journal, chosen[0].exactlyOnce)),
	}

	cuts := make(chan os.Signal, 1)
	signal.Notify(cuts, cutSignal)
	go func() {
		for range cuts {
			n := cutConnections()
			for ; n == 0; n = cutConnections() { // it may be reconnecting after the last fault
				time.Sleep(10 * time.Millisecond)
			}
			log.Printf("chaos: cut %d connections", n)
			journal.note(severed, n)
		}
	}()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		log.Fatal("chaos: the test has gone")
	}()
	go func() {
		for listener.Status().State != hearken.StateRunning {
			time.Sleep(10 * time.Millisecond)
		}
		journal.note(ready, 0)
	}()
	return listener.Run(ctx, venue.broker())
}

// handler ignores its context, as the worst of zombies would.
func handler(journal journal, sends bool) func(context.Context, hearken.Message[job]) error {
	return func(_ context.Context, m hearken.Message[job]) error {
		journal.note(began, m.Value.Number)
		time.Sleep(rand.N(longestCall))
		if sends { // before failing, too: such an output must never appear
			m.Send(hearken.Outgoing{Topic: outputsOf(m.Topic), Key: m.Key, Body: m.Body})
		}
		end, err := m.Value.outcome(m.Attempt)
		journal.note(end, m.Value.Number)
		return err
	}
}

func (j job) outcome(attempt int) (event, error) {
	switch {
	case j.Failures == failsPermanently:
		return gaveUp, hearken.Permanent(errPlanned)
	case attempt > j.Failures:
		return succeeded, nil
	case attempt >= defaultAttempts:
		return gaveUp, errPlanned
	default:
		return failed, errPlanned
	}
}

// cutConnections shuts down this process's TCP connections beneath its clients, and counts them.
// Unlike a proxy it works whatever address a broker advertises, and Pulsar's client takes no dialer.
func cutConnections() (n int) {
	const descriptors = 1024 // far more than a worker opens
	for fd := range descriptors {
		peer, _ := syscall.Getpeername(fd) // nil for all but a connected socket
		if _, isTCP := peer.(*syscall.SockaddrInet4); isTCP && syscall.Shutdown(fd, syscall.SHUT_RDWR) == nil {
			n++
		}
	}
	return n
}
