//go:build brokers

package interop

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
)

func weReadSpringsDeadLetters(t *testing.T, f *fixture) {
	const (
		listenerFailed = "org.springframework.kafka.listener.ListenerExecutionFailedException"
		illegalState   = "java.lang.IllegalStateException"
		undecodable    = "org.springframework.kafka.support.serializer.DeserializationException"
	)
	for _, test := range []struct {
		name, id string
		declare  bool // only @RetryableTopic creates its own topics
		want     hearken.DeadLetterInfo
	}{
		{"plain family", "plain", true, hearken.DeadLetterInfo{
			Class:   listenerFailed,
			Cause:   illegalState,
			Message: "Listener method 'void hearken.interop.kafka.Recoverer.fail(byte[])' threw exception; out of stock",
		}},
		{"plain family for a key", "keyed", true, hearken.DeadLetterInfo{
			Class: undecodable, Cause: undecodable, Message: "failed to deserialize", KeyAtFault: true,
		}},
		{"retry family", "retried", false, hearken.DeadLetterInfo{
			Class: listenerFailed, Cause: illegalState, Message: "Listener failed; out of stock",
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			topic := f.name(test.id)
			if test.declare {
				f.cluster.Create(t, topic, 2)
				f.cluster.Create(t, topic+"-dlt", 2)
			}
			// The second order's offset is not zero.
			orders := []*kgo.Record{f.produceOrder(t, test.id), f.produceOrder(t, test.id)}
			f.startSpring(t, test.id)

			letters := make(chan hearken.Record)
			startHearken(t.Context(), t, &hearken.Listener{
				Name:   f.name("reader-of-" + test.id),
				Topics: []string{topic + "-dlt"},
				Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
					select {
					case letters <- m.Record:
					case <-t.Context().Done():
					}
					return nil
				}),
			}, f.broker())

			for _, order := range orders {
				record := receive(t, "Spring's dead letter", letters)
				if !bytes.Equal(record.Key, order.Key) || !bytes.Equal(record.Body, order.Value) {
					t.Errorf("the dead letter is %q: %q, want %q: %q", record.Key, record.Body, order.Key, order.Value)
				}
				got, ok := record.DeadLetter()
				if !ok {
					t.Fatalf("found no failure in %q", record.Headers)
				}
				if !strings.HasPrefix(got.Trace, test.want.Class) || !strings.Contains(got.Trace, "\n\tat ") {
					t.Errorf("the trace is %q, want the stack of a %s", got.Trace, test.want.Class)
				}
				if got.Time.UnixMilli() != order.Timestamp.UnixMilli() {
					t.Errorf("the time is %v, want %v", got.Time, order.Timestamp)
				}
				got.Trace, got.Time = "", time.Time{}

				want := test.want
				want.Topic, want.Partition, want.Offset, want.Group = topic, order.Partition, order.Offset, topic+"-group"
				if got != want {
					t.Errorf("read\n%+v, want\n%+v", got, want)
				}
			}
		})
	}
}
