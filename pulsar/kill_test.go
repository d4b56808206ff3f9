//go:build brokers

package pulsar_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/pulsar"
)

// The load is a stream of numbered messages, which take the keys in turn.
const (
	killKeys            = 16
	killAttemptsInPlace = 2
	killAttempts        = killAttemptsInPlace + 2 // one more after each of two delays

	killGroup    = "worker"
	killPatience = 90 * time.Second

	// killWorkerVariable makes the test binary a worker. It holds a URL and a topic.
	killWorkerVariable = "HEARKEN_KILL_WORKER"
)

// failuresOf returns how many attempts at the message fail.
func failuresOf(number int) int {
	if number%3 != 0 {
		return 0
	}
	return number / 3 % (killAttempts + 1)
}

func TestKillsUnderLoadLoseNothingAndKeepKeyOrder(t *testing.T) {
	if url, topic, isWorker := strings.Cut(os.Getenv(killWorkerVariable), " "); isWorker {
		runKillWorker(t, url, topic)
		return
	}
	t.Parallel()
	broker := startPrivateCluster(t)
	load := &killLoad{cluster: broker.cluster, topic: broker.newTopic(3), furthest: map[int]int{}}
	killWorker := load.startWorker()
	stopFeeding := load.startFeeding()
	load.awaitProgress("the start")

	killWorker()
	killWorker = load.startWorker()
	load.awaitProgress("the worker's kill")

	broker.crash()
	load.awaitProgress("the broker's kill") // by a worker that has lived through it

	killWorker()
	load.startWorker()
	load.awaitProgress("the worker's second kill")

	stopFeeding()
	load.wantNothingLost()
}

// runKillWorker prints each call before it returns, so that no kill can hide one.
// It ends with its standard input, and so never outlives the test.
func runKillWorker(t *testing.T, url, topic string) {
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	listener := hearken.Listener{
		Name:    killGroup,
		Topics:  []string{topic},
		Order:   hearken.ByKey,
		Workers: 8,
		Logger:  slog.New(slog.DiscardHandler),
		Policy: hearken.Policy{
			Attempts: killAttemptsInPlace,
			Backoff:  hearken.Fixed(20 * time.Millisecond),
			Later:    []time.Duration{100 * time.Millisecond, time.Second},
			Breaker:  hearken.Breaker{After: hearken.Never},
		},
		Handler: hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[int]) error {
			fmt.Println(m.Value, m.Attempt)
			if m.Attempt <= failuresOf(m.Value) {
				return errors.New("planned failure")
			}
			return nil
		}),
	}
	if err := listener.Run(ctx, &pulsar.Broker{URL: url}); err != nil {
		t.Fatal(err)
	}
}

// A killLoad feeds a topic, and follows the calls of one worker after another.
type killLoad struct {
	*cluster
	topic     string
	confirmed atomic.Int64 // the broker has confirmed every number below this

	mu       sync.Mutex
	furthest map[int]int // each message's highest attempt
}

// startWorker returns a function that ends the worker with SIGKILL, and takes in its last calls.
func (l *killLoad) startWorker() (kill func()) {
	l.t.Helper()
	cmd := exec.Command(os.Args[0], "-test.run=^"+l.t.Name()+"$")
	cmd.Env = append(cmd.Environ(), killWorkerVariable+"="+l.url+" "+l.topic)
	cmd.Stderr = os.Stderr
	_, inErr := cmd.StdinPipe()
	calls, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		l.t.Fatal(err)
	}
	var reading sync.WaitGroup
	reading.Go(func() {
		for lines := bufio.NewScanner(calls); lines.Scan(); {
			l.noteCall(lines.Text())
		}
	})
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		reading.Wait()
		if err := cmd.Wait(); cmd.ProcessState.Exited() {
			l.t.Errorf("the worker ended before it was killed: %v", err)
		}
	})
	l.t.Cleanup(kill)
	return kill
}

// noteCall checks the key's order. A kill may repeat calls, but none may come before
// the key's previous message has succeeded or left for a delay.
func (l *killLoad) noteCall(line string) {
	var number, attempt int
	if _, err := fmt.Sscan(line, &number, &attempt); err != nil {
		l.t.Errorf("the worker says: %s", line)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	previous := number - killKeys
	if previous >= 0 && l.furthest[previous] < min(failuresOf(previous)+1, killAttemptsInPlace) {
		l.t.Errorf("message %d overtook %d, which had had %d attempts", number, previous, l.furthest[previous])
	}
	l.furthest[number] = max(l.furthest[number], attempt)
}

// startFeeding publishes one message for each key at a time, and repeats a round that
// fails, so that the topic itself has each key in order.
func (l *killLoad) startFeeding() (stop func()) {
	l.t.Helper()
	publisher, err := hearken.NewPublisher(l.t.Context(), &pulsar.Broker{URL: l.url})
	if err != nil {
		l.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(l.t.Context())
	var feeding sync.WaitGroup
	feeding.Go(func() {
		defer publisher.Close()
		for pace := time.Tick(40 * time.Millisecond); ctx.Err() == nil; <-pace {
			round := make([]hearken.Outgoing, killKeys)
			for key := range round {
				number := l.confirmed.Load() + int64(key)
				round[key] = hearken.Outgoing{Topic: l.topic, Key: fmt.Append(nil, "key", key), Body: strconv.AppendInt(nil, number, 10)}
			}
			if publisher.Publish(ctx, round...) == nil {
				l.confirmed.Add(killKeys)
			}
		}
	})
	stop = func() { cancel(); feeding.Wait() }
	l.t.Cleanup(stop)
	return stop
}

// awaitProgress waits until some messages that are yet to be published have been through
// every delay. By then, others are at every stage.
func (l *killLoad) awaitProgress(after string) {
	l.t.Helper()
	from := int(l.confirmed.Load())
	eventually(l.t, "progress after "+after, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		delayed := 0
		for number, attempt := range l.furthest {
			if number >= from && attempt == killAttempts {
				delayed++
			}
		}
		return delayed >= 20
	})
}

// wantNothingLost waits until each confirmed message has succeeded or, if it never can,
// is a dead letter, and until the topic's backlog is gone.
func (l *killLoad) wantNothingLost() {
	l.t.Helper()
	var missing []int
	defer func() {
		l.t.Logf("%d of %d messages are missing: %v", len(missing), l.confirmed.Load(), missing[:min(len(missing), 20)])
	}()
	eventually(l.t, "every message to end", func() bool {
		dead := map[string]bool{}
		for _, letter := range l.readAll(l.topic + "-dlt") {
			dead[string(letter.Body)] = true
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		missing = nil
		for number := range int(l.confirmed.Load()) {
			ended := l.furthest[number] > failuresOf(number)
			if failuresOf(number) == killAttempts {
				ended = dead[strconv.Itoa(number)]
			}
			if !ended {
				missing = append(missing, number)
			}
		}
		return len(missing) == 0
	})
	eventually(l.t, "every message to be acknowledged", func() bool { return l.backlog(killGroup, l.topic) == 0 })
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline, tick := time.After(killPatience), time.Tick(100*time.Millisecond)
	for !holds() {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
