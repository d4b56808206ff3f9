//go:build brokers

package pulsar_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"testing"
	"time"

	native "github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/pulsar"
)

// rejectAll runs a listener that dead-letters every record, and returns a producer for its topic.
func rejectAll(t *testing.T, c *cluster, topic string, observer hearken.Observer) native.Producer {
	l := &hearken.Listener{
		Name: "rejecter", Topics: []string{topic}, Observer: observer, Logger: slog.New(slog.DiscardHandler),
		Handler: hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error {
			return hearken.Permanent(errors.New("rejected"))
		}),
	}
	stopped := make(chan error)
	go func() { stopped <- l.Run(t.Context(), &pulsar.Broker{URL: c.url}) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	producer, err := c.client.CreateProducer(native.ProducerOptions{Topic: topic, DisableBatching: true, SendTimeout: -1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(producer.Close)
	return producer
}

func sendAndAwait(t *testing.T, producer native.Producer, m *native.ProducerMessage, seen <-chan struct{}) {
	t.Helper()
	if _, err := producer.Send(t.Context(), m); err != nil {
		t.Fatal(err)
	}
	select {
	case <-seen:
	case <-time.After(clusterTimeout):
		t.Fatal("the listener said nothing of the message")
	}
}

func TestAMessageThatTheClientDropsIsReported(t *testing.T) {
	c, lost := sharedCluster(t), make(chan struct{}, 8)
	producer := rejectAll(t, c, c.newTopic(1), hearken.Observer{Event: func(e hearken.Event) {
		if e.Kind == hearken.EventRecordsLost {
			lost <- struct{}{}
		}
	}})
	sendAndAwait(t, producer, &native.ProducerMessage{Key: "k", Payload: []byte{}}, lost)
}

func TestARemovedKeeperIsMadeAgain(t *testing.T) {
	c, finished := sharedCluster(t), make(chan struct{}, 1)
	topic := c.newTopic(1)
	producer := rejectAll(t, c, topic, hearken.Observer{Finished: func(hearken.Result) { finished <- struct{}{} }})
	sendAndAwait(t, producer, &native.ProducerMessage{Payload: []byte("first")}, finished)
	if !c.request(http.MethodDelete, topic+"-dlt/subscription/hearken-keep?force=true", "", nil) {
		t.Fatal("there was no keeper")
	}

	var subscriptions []string
	for deadline := time.Now().Add(clusterTimeout); len(subscriptions) == 0; {
		if time.Now().After(deadline) {
			t.Fatal("dead letters go on being written with no subscription to keep them")
		}
		sendAndAwait(t, producer, &native.ProducerMessage{Payload: []byte("next")}, finished)
		c.request(http.MethodGet, topic+"-dlt/subscriptions", "", &subscriptions)
	}
}
