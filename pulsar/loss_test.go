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
	"github.com/apache/pulsar-client-go/pulsar/crypto"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/pulsar"
)

// rejectAll runs a listener that dead-letters every record, and returns a producer for its topic.
func rejectAll(c *cluster, topic string, observer hearken.Observer) native.Producer {
	c.run(&hearken.Listener{
		Name: "rejecter", Topics: []string{topic}, Observer: observer, Logger: slog.New(slog.DiscardHandler),
		Handler: hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error {
			return hearken.Permanent(errors.New("rejected"))
		}),
	})
	return c.producer(native.ProducerOptions{Topic: topic, DisableBatching: true})
}

// run runs a listener until the test ends.
func (c *cluster) run(l *hearken.Listener) { c.runOn(&pulsar.Broker{URL: c.url}, l) }

func (c *cluster) runOn(broker *pulsar.Broker, l *hearken.Listener) {
	t := c.t
	stopped := make(chan error)
	go func() { stopped <- l.Run(t.Context(), broker) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
}

func (c *cluster) producer(options native.ProducerOptions) native.Producer {
	t := c.t
	options.SendTimeout = -1
	producer, err := c.client.CreateProducer(options)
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

// A garbler spoils a payload once it is compressed, and does not mark it as encrypted.
type garbler struct{ crypto.MessageCrypto }

func (garbler) Encrypt([]string, crypto.KeyReader, crypto.MessageMetadataSupplier, []byte) ([]byte, error) {
	return []byte("garbled"), nil
}

func TestAMessageThatTheClientDropsIsReported(t *testing.T) {
	t.Parallel()
	c, lost := sharedCluster(t), make(chan struct{}, 8)
	topic := c.newTopic(1)
	rejectAll(c, topic, hearken.Observer{Event: func(e hearken.Event) {
		if e.Kind == hearken.EventRecordsLost {
			lost <- struct{}{}
		}
	}})
	producer := c.producer(native.ProducerOptions{
		Topic: topic, DisableBatching: true, CompressionType: native.ZLib,
		Encryption: &native.ProducerEncryptionInfo{Keys: []string{"none"}, KeyReader: &crypto.FileKeyReader{}, MessageCrypto: garbler{}},
	})
	sendAndAwait(t, producer, &native.ProducerMessage{Payload: []byte("sound")}, lost)
}

func TestAChunkThatTheClientDropsIsReported(t *testing.T) {
	t.Parallel()
	c, lost := sharedCluster(t), make(chan struct{}, 1)
	topic := c.newTopic(1)
	c.runOn(&pulsar.Broker{URL: c.url, Consumer: func(o *native.ConsumerOptions) {
		o.ExpireTimeOfIncompleteChunk, o.ReceiverQueueSize = 20*time.Millisecond, 1
	}}, &hearken.Listener{
		Name: "reader", Topics: []string{topic}, Logger: slog.New(slog.DiscardHandler),
		Handler: hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error { return nil }),
		Observer: hearken.Observer{Event: func(e hearken.Event) {
			if e.Kind == hearken.EventRecordsLost && len(lost) == 0 {
				lost <- struct{}{}
			}
		}},
	})
	// Each chunk takes a round trip, so the first expires long before the last comes.
	producer := c.producer(native.ProducerOptions{Topic: topic, DisableBatching: true, EnableChunking: true, ChunkMaxMessageSize: 1})
	sendAndAwait(t, producer, &native.ProducerMessage{Payload: make([]byte, 900)}, lost)
}

func TestARemovedKeeperIsMadeAgain(t *testing.T) {
	t.Parallel()
	c, finished := sharedCluster(t), make(chan struct{}, 1)
	topic := c.newTopic(1)
	producer := rejectAll(c, topic, hearken.Observer{Finished: func(hearken.Result) { finished <- struct{}{} }})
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
