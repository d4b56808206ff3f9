//go:build brokers

package interop

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/rabbitmq"
)

func rabbitRecovererWritesWhatWeRead(t *testing.T, f *fixture) {
	for _, test := range []struct {
		name, id       string
		traced, routed bool
	}{
		{name: "by default", id: "untraced"},
		{name: "with a trace from an exchange", id: "traced", traced: true, routed: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			queue := f.startRabbitListener(t, test.id)
			deadLetters := "error." + queue
			f.declareQueue(t, deadLetters)
			t.Cleanup(func() { f.rabbit.Delete(t, deadLetters+"-dlt") })

			want := hearken.DeadLetterInfo{Topic: queue, Partition: -1, Offset: -1, Message: "out of stock in Zürich"}
			var exchange string
			if test.routed {
				exchange = f.rabbit.Exchange(t, "direct")
				f.rabbit.Bind(t, queue, exchange, queue)
				want.Topic = "" // Spring does not name the queue, and only the default exchange implies it
			}
			order, _ := richOrder()
			f.rabbit.Send(t, exchange, queue, order)

			letters := make(chan hearken.Record, 1)
			startHearken(t.Context(), t, &hearken.Listener{
				Name:   "auditor",
				Topics: []string{deadLetters},
				Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
					letters <- m.Record
					return nil
				}),
			}, f.rabbitBroker())

			record := receive(t, "Spring's dead letter", letters)
			if id := rabbitmq.PropertiesOf(record).MessageID; id != order.MessageId || !bytes.Equal(record.Body, order.Body) {
				t.Errorf("the dead letter is %s: %q, want %s: %q", id, record.Body, order.MessageId, order.Body)
			}
			got, ok := record.DeadLetter()
			if !ok {
				t.Fatalf("found no failure in %q", record.Headers)
			}
			if test.traced {
				if !strings.Contains(got.Trace, "Caused by: java.lang.IllegalStateException: "+want.Message+"\n\tat ") {
					t.Errorf("the trace is %q, want the stack of the listener's exception", got.Trace)
				}
				got.Trace = ""
			}
			if !got.Time.Equal(order.Timestamp) {
				t.Errorf("the time is %v, want %v", got.Time, order.Timestamp)
			}
			got.Time = time.Time{}
			if got != want {
				t.Errorf("read\n%+v, want\n%+v", got, want)
			}
		})
	}
}
