//go:build brokers

package interop

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
)

// An inspection is a message as a @RabbitListener got it. Each header is its Java type and value.
type inspection struct {
	Body       string
	Properties properties
	Headers    map[string]string
}

type properties struct {
	ContentType, ContentEncoding, MessageID, CorrelationID string
	ReplyTo, Type, AppID, Expiration, DeliveryMode         string
	Priority                                               uint8
	Timestamp                                              time.Time
}

var (
	orderTime = time.Date(2024, time.February, 29, 12, 30, 45, 0, time.UTC)

	typedHeaders = map[string]struct {
		sent   any
		inJava string
	}{
		"string":  {"Zürich", "String Zürich"},
		"bool":    {true, "Boolean true"},
		"int8":    {int8(-8), "Byte -8"},
		"int16":   {int16(-16), "Short -16"},
		"int32":   {int32(-32), "Integer -32"},
		"int64":   {int64(64), "Long 64"},
		"float32": {float32(1.5), "Float 1.5"},
		"float64": {0.1, "Double 0.1"},
		"decimal": {amqp.Decimal{Scale: 2, Value: 1999}, "BigDecimal 19.99"},
		"bytes":   {[]byte("tea"), "byte[] 746561"},
		"time":    {orderTime, "Date 2024-02-29T12:30:45Z"},
		"void":    {nil, "null"},
		"array":   {[]any{int32(1), "two"}, "[Integer 1, String two]"},
		"table":   {amqp.Table{"n": int64(1)}, "{n=Long 1}"},
	}
)

// richOrder returns a message with a header of each type and no property at its
// default, and what Spring should make of a faithful copy.
func richOrder() (amqp.Publishing, inspection) {
	order := amqp.Publishing{
		Body: []byte(`{"item": "tea"}`), Headers: amqp.Table{},
		ContentType: "application/json", ContentEncoding: "UTF-8",
		MessageId: amqptest.Name("order"), CorrelationId: "basket-7",
		ReplyTo: "shop/receipts", Type: "order.placed", AppId: "shop",
		Expiration: "600000", DeliveryMode: amqp.Persistent, Priority: 7, Timestamp: orderTime,
	}
	want := inspection{Body: string(order.Body), Headers: map[string]string{}, Properties: properties{
		ContentType: order.ContentType, ContentEncoding: order.ContentEncoding,
		MessageID: order.MessageId, CorrelationID: order.CorrelationId,
		ReplyTo: order.ReplyTo, Type: order.Type, AppID: order.AppId,
		Expiration: order.Expiration, DeliveryMode: "PERSISTENT", Priority: order.Priority, Timestamp: order.Timestamp,
	}}
	for name, header := range typedHeaders {
		order.Headers[name], want.Headers[name] = header.sent, header.inJava
	}
	return order, want
}

func rabbitListenerReadsWhatWeForward(t *testing.T, f *fixture) {
	inspector := f.startRabbitListener(t, "inspector")

	for _, test := range []struct {
		name     string
		later    []time.Duration
		attempts int // before the dead letter; with none, the handler sends the message on
	}{
		{name: "sent on"},
		{name: "dead letter", attempts: 1},
		{name: "dead letter after a delay", later: []time.Duration{100 * time.Millisecond}, attempts: 2},
	} {
		t.Run(test.name, func(t *testing.T) {
			queue, exchange := f.rabbit.Queue(t, nil), f.rabbit.Exchange(t, "topic")
			f.rabbit.Bind(t, queue, exchange, "order.*")
			t.Cleanup(func() { f.rabbit.Delete(t, queue+".retry.100") })
			order, want := richOrder()
			began := time.Now()
			f.rabbit.Send(t, exchange, "order.placed", order)

			startHearken(t.Context(), t, &hearken.Listener{
				Name:   "shipper",
				Topics: []string{queue},
				Policy: hearken.Policy{Attempts: 1, Later: test.later, DeadLetter: inspector},
				Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
					if test.attempts > 0 {
						return errCannotShip
					}
					m.Send(hearken.Outgoing{Topic: inspector, Body: m.Body, Headers: m.Headers})
					return nil
				}),
			}, f.rabbitBroker())

			var got inspection
			f.spring.next(t, "inspection of "+order.MessageId, &got)
			if test.attempts > 0 {
				checkFailureHeader(t, got.Headers["hearken_failure"], test.attempts, began)
				delete(got.Headers, "hearken_failure")
				want.Properties.Expiration = "" // a dead letter must not expire
				maps.Copy(want.Headers, map[string]string{
					"x-exception-message":     "String ship to Zürich: out of stock",
					"x-exception-stacktrace":  "String *fmt.wrapError: ship to Zürich: out of stock\nCaused by: interop.stockError: out of stock",
					"x-original-exchange":     "String " + exchange,
					"x-original-routingKey":   "String order.placed",
					"hearken_key":             "String order.placed",
					"hearken_queue":           "String " + queue,
					"hearken_listener":        "String shipper",
					"hearken_exception_class": "String *fmt.wrapError",
					"hearken_exception_cause": "String interop.stockError",
				})
			}
			got.Properties.Timestamp = got.Properties.Timestamp.UTC()
			if got.Body != want.Body || got.Properties != want.Properties || !maps.Equal(got.Headers, want.Headers) {
				t.Errorf("Spring read\n%+v, want\n%+v", got, want)
			}
		})
	}
}

func checkFailureHeader(t *testing.T, header string, wantAttempts int, began time.Time) {
	t.Helper()
	var attempts int
	var since, failed int64
	_, err := fmt.Sscanf(header, "String v1 attempts=%d since=%d failed=%d", &attempts, &since, &failed)
	if err != nil || attempts != wantAttempts || since < began.UnixMilli() || failed < since || failed > time.Now().UnixMilli() {
		t.Errorf("hearken_failure is %q, want %d attempts between %d and now", header, wantAttempts, began.UnixMilli())
	}
}
