package rabbitmq

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

// A capture is a message that Spring AMQP, or RabbitMQ on its behalf, really sent.
type capture struct {
	Case, Topic, Key, Value string
	Headers                 []capturedField
	Properties              struct {
		ContentType     string `json:"content_type"`
		ContentEncoding string `json:"content_encoding"`
		DeliveryMode    uint8  `json:"delivery_mode"`
		CorrelationID   string `json:"correlation_id"`
		ReplyTo         string `json:"reply_to"`
		MessageID       string `json:"message_id"`
		AppID           string `json:"app_id"`

		Expiration, Type string
	}
}

type capturedField struct {
	Key, Type string
	Value     json.RawMessage
}

func unmarshalled[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func (f capturedField) value(t *testing.T) any {
	switch f.Type {
	case "S":
		return unmarshalled[string](t, f.Value)
	case "I":
		return unmarshalled[int32](t, f.Value)
	case "l":
		return unmarshalled[int64](t, f.Value)
	case "T":
		return time.Unix(unmarshalled[int64](t, f.Value), 0)
	case "F":
		return capturedTable(t, unmarshalled[[]capturedField](t, f.Value))
	case "A":
		var array []any
		for _, element := range unmarshalled[[]capturedField](t, f.Value) {
			array = append(array, element.value(t))
		}
		return array
	}
	return nil
}

func capturedTable(t *testing.T, fields []capturedField) amqp.Table {
	table := amqp.Table{}
	for _, f := range fields {
		table[f.Key] = f.value(t)
	}
	return table
}

func springDeliveries(t *testing.T) map[string]*amqp.Delivery {
	data, err := os.ReadFile("testdata/spring-amqp.json")
	if err != nil {
		t.Fatal(err)
	}
	deliveries := map[string]*amqp.Delivery{}
	for _, c := range unmarshalled[[]capture](t, data) {
		p := c.Properties
		deliveries[c.Case] = &amqp.Delivery{
			Exchange: c.Topic, RoutingKey: c.Key, Body: []byte(c.Value), Headers: capturedTable(t, c.Headers),
			ContentType: p.ContentType, ContentEncoding: p.ContentEncoding, DeliveryMode: p.DeliveryMode, CorrelationId: p.CorrelationID,
			ReplyTo: p.ReplyTo, MessageId: p.MessageID, AppId: p.AppID, Expiration: p.Expiration, Type: p.Type,
		}
	}
	return deliveries
}

func TestSpringsMessagesSurviveForwarding(t *testing.T) {
	for name, d := range springDeliveries(t) {
		rec, _ := recordOf(d, "work", 0)
		out := driver.Outgoing{Exchange: d.Exchange, Key: rec.Key, Body: rec.Body, Headers: rec.Headers}
		if d.Exchange != "" {
			wantSame(t, name, deliveryOf(forwardOf(t, out)), d)
		}
	}
}

func TestSpringsDeadLettersAreExplained(t *testing.T) {
	deliveries := springDeliveries(t)
	for name, want := range map[string][2]string{
		"amqp/republish/default":                  {"", "boom"},
		"amqp/republish/null-exception-message":   {"", ""},
		"amqp/republish/after-broker-dead-letter": {"", "boom"},
		"amqp/broker-dead-letter":                 {"reject", "rejected"},
	} {
		rec, _ := recordOf(deliveries[name], "errors", 0)
		if info, ok := hearken.Record(rec).DeadLetter(); !ok || [2]string{info.Topic, info.Message} != want {
			t.Errorf("%s: got %+v, %v, want the queue and message %q", name, info, ok, want)
		}
	}
	request, _ := recordOf(deliveries["amqp/request"], "work", 0)
	if info, ok := hearken.Record(request).DeadLetter(); ok {
		t.Errorf("a request is explained as %+v", info)
	}
}

func TestDeadLetterHasAllThatSpringsHas(t *testing.T) {
	springs := springDeliveries(t)["amqp/republish/transient-source-with-user-id"]
	original := *springs
	original.Exchange, original.RoutingKey, original.UserId, original.Headers = "app", "work", "guest", amqp.Table{"app": "x", "n": int32(1)}
	rec, _ := recordOf(&original, "work", 0)
	ours := deliveryOf(forwardOf(t, mustDialect(t, Broker{DeadLetterExchange: "errors"}, driver.Subscription{}).DeadLetter(&rec, boomFault())))

	for name, want := range springs.Headers {
		wantSame(t, name, ours.Headers[name], want)
	}
	ours.Headers, springs.Headers, springs.Expiration = nil, nil, ""
	wantSame(t, "all else", ours, springs)
}

func TestReplyToSpringsRequest(t *testing.T) {
	deliveries := springDeliveries(t)
	request, _ := recordOf(deliveries["amqp/request"], "work", 0)
	reply := driver.Outgoing{Body: []byte("PING")}
	new(dialect).Reply(&request, &reply)
	m := mustMessage(t, driver.Write{Outgoing: reply})
	wantSame(t, "the route", m.route, route{key: deliveries["amqp/request"].ReplyTo})
	wantSame(t, "the correlation id", m.CorrelationId, deliveries["amqp/reply"].CorrelationId)
}
