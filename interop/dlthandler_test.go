//go:build brokers

package interop

import (
	"context"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

// A letter is a dead letter as Spring's typed @Header parameters gave it.
type letter struct {
	Key, Body, Tenant, Group string
	Plain, Retry             family
	NextAttempt              int
	FirstTimestamp, Due      int64
}

// A family is one of Spring's two sets of failure headers.
type family struct {
	Type, Cause, Message, Trace   string
	KeyType, KeyMessage, KeyTrace string
	origin
}

func springReadsOurDeadLetters(t *testing.T, f *fixture) {
	const (
		outer   = "*fmt.wrapError"
		cause   = "interop.stockError"
		text    = "ship to Zürich: out of stock"
		message = "cannot decode the record: " + text // only a decoder can blame the key
		trace   = outer + ": " + text + "\nCaused by: " + cause + ": out of stock"
	)
	valueFailure := family{Type: outer, Cause: cause, Message: message, Trace: trace}
	keyFailure := family{KeyType: outer, Cause: cause, KeyMessage: message, KeyTrace: trace}
	later := []time.Duration{100 * time.Millisecond}

	deadLetters := f.name("letters-dlt")
	readers := map[string]string{"@DltHandler": f.name("letters-group-dlt"), "@KafkaListener": f.name("auditor")}
	f.startSpring(t, "letters")
	f.startSpring(t, "auditor")

	for _, test := range []struct {
		name     string
		later    []time.Duration
		err      error
		want     family
		attempts int
	}{
		{"plain family", nil, errCannotShip, valueFailure, 1},
		{"plain family for a key", nil, hearken.BadKey(errCannotShip), keyFailure, 1},
		{"retry family", later, errCannotShip, valueFailure, 2},
		{"retry family for a key", later, hearken.BadKey(errCannotShip), keyFailure, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			topic, group := kafkatest.Name("shipping"), f.name(kafkatest.Name("shipper"))
			f.cluster.Create(t, f.name(topic), 2)
			f.cluster.Fill(t, f.name(topic), 1, 3) // so that the order's offset is not zero
			order, began := f.produceOrder(t, topic), time.Now()

			broker := f.broker()
			if test.later != nil {
				broker.SpringRetry = &kafka.SpringRetry{}
			}
			decode := func(_ context.Context, rec *hearken.Record, _ *struct{}) error {
				if rec.Offset == order.Offset {
					return test.err
				}
				return nil
			}
			startHearken(t.Context(), t, &hearken.Listener{
				Name:    group,
				Topics:  []string{order.Topic},
				Handler: hearken.Each(decode, func(context.Context, hearken.Message[struct{}]) error { return nil }),
				Policy:  hearken.Policy{Attempts: 1, Later: test.later, DeadLetter: deadLetters},
			}, broker)

			want := letter{Key: string(order.Key), Body: string(order.Value), Tenant: "acme", Group: group}
			test.want.origin = originOf(order)
			if test.later == nil {
				want.Plain = test.want
			} else {
				want.Retry, want.NextAttempt, want.FirstTimestamp = test.want, test.attempts+1, test.want.Timestamp
			}
			for reader, readersGroup := range readers {
				var got letter
				f.spring.next(t, deadLetters+" read by "+readersGroup, &got)
				if test.later != nil {
					if got.Due < began.UnixMilli() || got.Due > time.Now().UnixMilli()+rounding {
						t.Errorf("%s: the dead letter is due at %v, want the time of the failure", reader, time.UnixMilli(got.Due))
					}
					want.Due = got.Due
				}
				if got != want {
					t.Errorf("%s read\n%+v, want\n%+v", reader, got, want)
				}
			}
		})
	}
}
