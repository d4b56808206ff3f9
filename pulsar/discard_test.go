//go:build brokers

package pulsar_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	native "github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken"
)

func TestAnotherProducersEmptyMessagesReachTheHandler(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	topic := c.newTopic(1)
	var sent []*native.ProducerMessage
	for _, compression := range []native.CompressionType{native.NoCompression, native.LZ4, native.ZLib, native.ZSTD, native.SNAPPY} {
		for _, unbatched := range []bool{true, false} {
			producer := c.producer(native.ProducerOptions{Topic: topic, DisableBatching: unbatched, CompressionType: compression})
			for _, payload := range [][]byte{{}, nil, []byte("full")} {
				m := &native.ProducerMessage{Key: fmt.Sprintf("compression %d, unbatched %t, %#v", compression, unbatched, payload), Payload: payload}
				if _, err := producer.Send(t.Context(), m); err != nil {
					t.Fatal(err)
				}
				sent = append(sent, m)
			}
		}
	}

	handled := make(chan hearken.Message[[]byte], 2*len(sent))
	c.run(&hearken.Listener{
		Name: "reader", Topics: []string{topic}, Logger: slog.New(slog.DiscardHandler),
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			handled <- m
			return nil
		}),
	})
	for _, want := range sent {
		got := await(t, handled)
		if string(got.Key) != want.Key {
			t.Fatalf("got %q, want %q", got.Key, want.Key)
		}
		if !bytes.Equal(got.Body, want.Payload) || (got.Body == nil) != (want.Payload == nil) || len(got.Headers) != 1 {
			t.Errorf("%s: got %#v with headers %q", want.Key, got.Body, got.Headers)
		}
	}
}

func await[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(clusterTimeout):
		t.Fatal("nothing came")
	}
	return value
}
