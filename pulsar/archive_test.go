//go:build brokers

package pulsar_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/pulsar"
)

// failOn runs a listener that fails on every record until fixed is set, and returns once it
// has made dead letters of so many.
func failOn(t *testing.T, c *cluster, topic string, letters int) (fixed *atomic.Bool) {
	t.Helper()
	fixed = new(atomic.Bool)
	finished, stopped := make(chan struct{}, 4*letters), make(chan struct{})
	listener := &hearken.Listener{
		Name: idleSubscription, Topics: []string{topic}, Logger: slog.New(slog.DiscardHandler),
		Policy:   hearken.Policy{Attempts: 1, Breaker: hearken.Breaker{After: hearken.Never}},
		Observer: hearken.Observer{Finished: func(hearken.Result) { finished <- struct{}{} }},
		Handler: hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[int]) error {
			if fixed.Load() && m.Redriven && m.Topic == topic {
				return nil
			}
			return errors.New("declined")
		}),
	}
	records := make([]driver.Outgoing, letters)
	for i := range records {
		records[i] = driver.Outgoing{Topic: topic, Key: fmt.Append(nil, "key-", i), Body: fmt.Append(nil, i)}
	}
	if errs := openProducer(t, c).Publish(t.Context(), records); errs != nil {
		t.Fatal(errs)
	}
	go func() {
		defer close(stopped)
		if err := listener.Run(t.Context(), &pulsar.Broker{URL: c.url}); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-stopped })
	for range letters {
		select {
		case <-finished:
		case <-stopped:
			t.FailNow()
		case <-time.After(clusterTimeout):
			t.Fatal("the records were not dead-lettered")
		}
	}
	return fixed
}

func loadLetters(t *testing.T, c *cluster, dlt string) *deadletter.Index {
	t.Helper()
	client, err := deadletter.Open(t.Context(), &pulsar.Broker{URL: c.url})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	index, err := client.Load(t.Context(), dlt)
	if err != nil {
		t.Fatal(err)
	}
	return index
}

func expectLetters(t *testing.T, index *deadletter.Index, state deadletter.State, want int) []deadletter.Letter {
	t.Helper()
	listing, err := index.List(t.Context(), deadletter.Filter{States: []deadletter.State{state}}, deadletter.Page{})
	if err != nil || len(listing.Letters) != want {
		t.Fatalf("%d letters are %s, want %d (%v)", len(listing.Letters), state, want, err)
	}
	return listing.Letters
}

func TestRedriveFromFailureToSuccess(t *testing.T) {
	t.Parallel()
	const letters = 4
	c := sharedCluster(t)
	topic := c.newTopic(2)
	fixed := failOn(t, c, topic, letters)

	index := loadLetters(t, c, topic+"-dlt")
	for _, letter := range expectLetters(t, index, deadletter.StateOpen, letters) {
		if f := letter.Failure; f == nil || f.Topic != topic || f.Group != idleSubscription || f.Message != "declined" || string(letter.Key) != "key-"+string(letter.Body) {
			t.Errorf("letter is %+v, with the failure %+v", letter, f)
		}
	}

	fixed.Store(true)
	plan, err := index.PlanRedrive(t.Context(), deadletter.Filter{}, deadletter.RedriveOptions{Wait: clusterTimeout})
	if err != nil {
		t.Fatal(err)
	}
	if result, err := plan.Run(t.Context(), nil); err != nil || result.Succeeded != letters {
		t.Fatalf("redrive ended with %+v, %v", result, err)
	}
	expectLetters(t, loadLetters(t, c, topic+"-dlt"), deadletter.StateSucceeded, letters)
	if n := len(c.readAll(topic)); n != letters {
		t.Errorf("the source has %d records, so other subscriptions would see the redrive", n)
	}
}

func TestLettersAndLedgerSurviveWithNoReader(t *testing.T) {
	t.Parallel()
	const letters = 3
	c := sharedCluster(t)
	topic := c.newTopic(1)
	dlt := topic + "-dlt"
	failOn(t, c, topic, letters)
	if noted, err := loadLetters(t, c, dlt).Dismiss(t.Context(), deadletter.Filter{}); err != nil || noted != letters {
		t.Fatalf("dismissed %d letters: %v", noted, err)
	}

	for _, name := range []string{dlt, dlt + ".ledger"} {
		c.request(http.MethodPut, name+"/unload", "", nil)
		c.request(http.MethodGet, name+"/stats", "", nil) // loads it again
		c.request(http.MethodPost, name+"/trim", "", nil)
	}
	expectLetters(t, loadLetters(t, c, dlt), deadletter.StateDismissed, letters)
}
