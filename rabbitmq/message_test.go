package rabbitmq

import (
	"errors"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

func everyProperty() Properties {
	return Properties{
		ContentType: "text/plain", ContentEncoding: "UTF-8", MessageID: "m1", CorrelationID: "c1", ReplyTo: "r",
		Type: "t", AppID: "a", Priority: 7, TTL: 10 * time.Minute, Timestamp: newYear, Transient: true,
	}
}

func mustMessage(t testing.TB, w driver.Write) *message {
	t.Helper()
	m, err := messageOf(&w)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// deliveryOf is what a broker that adds nothing would deliver.
func deliveryOf(m *message) *amqp.Delivery {
	return &amqp.Delivery{
		Exchange: m.exchange, RoutingKey: m.key, Headers: m.Headers, Body: m.Body,
		ContentType: m.ContentType, ContentEncoding: m.ContentEncoding, DeliveryMode: m.DeliveryMode, Priority: m.Priority,
		CorrelationId: m.CorrelationId, ReplyTo: m.ReplyTo, Expiration: m.Expiration, MessageId: m.MessageId,
		Timestamp: m.Timestamp, Type: m.Type, UserId: m.UserId, AppId: m.AppId,
	}
}

func arrivalOf(t testing.TB, out driver.Outgoing) hearken.Record {
	t.Helper()
	rec, history := recordOf(deliveryOf(mustMessage(t, driver.Write{Outgoing: out})), "work", 0)
	wantSame(t, "the history", history, driver.History{})
	return hearken.Record(rec)
}

func TestPropertiesArrive(t *testing.T) {
	want := everyProperty()
	want.UserID = "guest"
	rec := arrivalOf(t, driver.Outgoing{Exchange: "app", Key: []byte("k"), Body: []byte("v"), Headers: want.Headers()})
	want.UserID, want.Received = "", Received{Exchange: "app", RoutingKey: "k", UserID: "guest"}
	wantSame(t, "the properties", PropertiesOf(rec), want)
	wantSame(t, "the table", TableOf(rec), amqp.Table{})

	passedOn := mustMessage(t, driver.Write{Outgoing: driver.Outgoing{Topic: "next", Headers: rec.Headers}})
	wantSame(t, "the user of a message that is passed on", passedOn.UserId, "")
}

func TestPlainMessageIsPersistentAndHasNoHeaders(t *testing.T) {
	m := mustMessage(t, driver.Write{Outgoing: driver.Outgoing{Topic: "work", Body: []byte("v")}})
	wantSame(t, "the mode", m.DeliveryMode, amqp.Persistent)
	wantSame(t, "the headers", m.Headers, amqp.Table{})
	wantSame(t, "mandatory", m.mandatory, true)
}

func TestKeyAndNullnessArrive(t *testing.T) {
	keyed := arrivalOf(t, driver.Outgoing{Topic: "work", Key: []byte{0xff}})
	wantSame(t, "the key", keyed.Key, []byte{0xff})
	wantSame(t, "the routing key", PropertiesOf(keyed).Received.RoutingKey, "work")
	wantSame(t, "a tombstone", keyed.Body, nil)

	keyless := arrivalOf(t, driver.Outgoing{Topic: "work", Body: []byte{}})
	wantSame(t, "the key by default", string(keyless.Key), "work")
	wantSame(t, "an empty body", keyless.Body, []byte{})

	foreign, _ := recordOf(&amqp.Delivery{}, "work", 0)
	wantSame(t, "a foreign empty body", foreign.Body, []byte{})
}

func TestExpirationOfZeroIsNotForEver(t *testing.T) {
	again := requeued(&amqp.Delivery{Expiration: "0"}, "work", 1)
	wantSame(t, "the expiration", mustMessage(t, again).Expiration, "0")
}

func TestRecordOfAllocatesLittle(t *testing.T) {
	d := &amqp.Delivery{
		Exchange: "app", RoutingKey: "k", ContentType: "application/json", DeliveryMode: amqp.Persistent,
		Timestamp: newYear, Headers: amqp.Table{"trace": "t-1", "tenant": "acme"}, Body: []byte("v"),
	}
	if n := testing.AllocsPerRun(100, func() { recordOf(d, "work", 0) }); n > 2 {
		t.Errorf("%v allocations, want one for the headers and one for their values", n)
	}
}

// badRecords lists records for a queue that would close a channel or the connection,
// under what the refusal must mention.
func badRecords(queue string) map[string]driver.Outgoing {
	long := strings.Repeat("s", 300)
	with := func(headers ...hearken.Header) driver.Outgoing {
		return driver.Outgoing{Topic: queue, Headers: headers}
	}
	return map[string]driver.Outgoing{
		"correlation-id": with(Properties{CorrelationID: long}.Headers()...),
		"expiration":     with(Properties{TTL: 2 * maxTTL}.Headers()...),
		"priority":       with(hearken.Header{Key: priorityHeader, Value: []byte("256")}),
		"amqp:prio\"":    with(hearken.Header{Key: "amqp:prio"}),
		"\"huge\"":       with(hearken.Header{Key: "small"}, hearken.Header{Key: "huge", Value: make([]byte, 1<<20)}),
		"header \"sss":   with(hearken.Header{Key: long}),
		"its Topic":      {Topic: long},
		"its Exchange":   {Exchange: long},
		"routing key":    {Exchange: "amq.direct", Key: []byte(long)},
		"neither":        {},
		"both":           {Topic: queue, Exchange: "amq.direct"},
		"Partition":      {Topic: queue, Partition: new(int32(1))},
	}
}

func wantRefusal(t testing.TB, err error, mention string) {
	t.Helper()
	if !errors.Is(err, driver.ErrRefused) || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v, want a refusal that mentions %s", err, mention)
	}
}

func TestBadRecordsAreRefusedByName(t *testing.T) {
	for mention, out := range badRecords("work") {
		m, err := messageOf(&driver.Write{Outgoing: out})
		if err == nil {
			err = m.fit(128 << 10)
		}
		wantRefusal(t, err, mention)
	}
}

func TestReturnIsCreditedToItsOwnMessage(t *testing.T) {
	flightOf := func() (messages []*message) {
		for _, region := range []string{"north", "south", "south"} {
			m := mustMessage(t, driver.Write{Outgoing: driver.Outgoing{Exchange: "by-header", Body: []byte("v"), Headers: Typed("region", region)}})
			m.err, messages = nil, append(messages, m)
		}
		return messages
	}
	failed := func(headers amqp.Table) (got []bool) {
		messages := flightOf()
		creditReturns(messages, []amqp.Return{{Exchange: "by-header", Body: []byte("v"), Headers: headers}})
		for _, m := range messages {
			got = append(got, errors.Is(m.err, errUnroutable))
		}
		return got
	}
	wantSame(t, "as sent", failed(amqp.Table{"region": "south"}), []bool{false, true, false})
	wantSame(t, "altered", failed(amqp.Table{"region": "south", "x-routed-by": "node"}), []bool{true, true, true})
}
