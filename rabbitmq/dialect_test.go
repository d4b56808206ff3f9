package rabbitmq

import (
	"errors"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

func boomFault() *driver.Fault {
	return &driver.Fault{Group: "billing", Class: "*fmt.wrapError", Cause: "*net.OpError", Message: "boom", Trace: "trace", Attempts: 3, Since: newYear}
}

func mustDialect(t testing.TB, b Broker, sub driver.Subscription) *dialect {
	t.Helper()
	d, err := newDialect(&settings{Broker: b}, sub, false)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func forwardOf(t testing.TB, out driver.Outgoing) *message {
	t.Helper()
	return mustMessage(t, driver.Write{Outgoing: out, Source: "work"})
}

func failingDelivery() *amqp.Delivery {
	return &amqp.Delivery{
		Exchange: "app", RoutingKey: "some.key", Expiration: "600000", Priority: 3, Timestamp: newYear, Body: []byte("v"),
		Headers: amqp.Table{"n": int32(1), "CC": []any{"audit"}, "x-last-death-queue": "earlier", "x-delivery-count": int64(2)},
	}
}

// Messages outlive releases: what these two tests pin may be added to, but never changed.
func TestDeadLetterFormatVersion1(t *testing.T) {
	rec, _ := recordOf(failingDelivery(), "work", 9)
	m := forwardOf(t, mustDialect(t, Broker{}, driver.Subscription{}).DeadLetter(&rec, boomFault()))
	if ticket := textIn(m.Headers, "hearken_failure"); !regexp.MustCompile(`^v1 attempts=3 since=1767225600000 failed=\d{13}$`).MatchString(ticket) {
		t.Errorf("hearken_failure is %q", ticket)
	}
	delete(m.Headers, "hearken_failure")
	wantSame(t, "the dead letter", m.parcel, parcel{route: route{key: "work-dlt"}, mandatory: true, Publishing: amqp.Publishing{
		Priority: 3, Timestamp: newYear, DeliveryMode: amqp.Transient, Body: []byte("v"),
		Headers: amqp.Table{
			"n": int32(1), "hearken_held_CC": []any{"audit"}, "x-last-death-queue": "earlier", "hearken_key": "some.key",
			"x-exception-message": "boom", "x-exception-stacktrace": "trace", "x-original-exchange": "app", "x-original-routingKey": "some.key",
			"hearken_queue": "work", "hearken_listener": "billing", "hearken_exception_class": "*fmt.wrapError", "hearken_exception_cause": "*net.OpError",
		},
	}})
}

func TestRetryFormatVersion1(t *testing.T) {
	rec, _ := recordOf(failingDelivery(), "work", 9)
	m := forwardOf(t, mustDialect(t, Broker{}, driver.Subscription{Later: []time.Duration{time.Minute}}).Retry(&rec, boomFault()))
	wantSame(t, "the retry", m.parcel, parcel{route: route{key: "work.retry.60000"}, mandatory: true, Publishing: amqp.Publishing{
		Priority: 3, Timestamp: newYear, DeliveryMode: amqp.Transient, Body: []byte("v"),
		Headers: amqp.Table{
			"n": int32(1), "hearken_held_CC": []any{"audit"}, "hearken_held_x-last-death-queue": "earlier", "hearken_key": "some.key",
			"hearken_retry": "v1 attempts=3 stage=1 since=1767225600000",
			"hearken_first": amqp.Table{"queue": "work", "exchange": "app", "routing-key": "some.key", "expiration": "600000"},
		},
	}})

	back := deliveryOf(m)
	maps.Copy(back.Headers, amqp.Table{"x-death": []any{amqp.Table{"count": int64(99)}}, "x-last-death-queue": m.key})
	returned, history := recordOf(back, "work", 9)
	wantSame(t, "the record that returns", returned, rec)
	wantSame(t, "its history", history, driver.History{Attempts: 3, Stage: 1, Since: newYear})

	again, history := recordOf(deliveryOf(mustMessage(t, requeued(back, "work", 7))), "work", 9)
	wantSame(t, "the record that is requeued", again, rec)
	wantSame(t, "its history", history, driver.History{Attempts: 7, Stage: 1, Since: newYear})

	_, history = recordOf(back, "elsewhere", 0)
	wantSame(t, "the history on another queue", history, driver.History{})
}

func TestDeadLetterExplainsItself(t *testing.T) {
	rec, _ := recordOf(failingDelivery(), "work", 9)
	fault := boomFault()
	fault.Key = true
	letter, _ := recordOf(deliveryOf(forwardOf(t, mustDialect(t, Broker{}, driver.Subscription{}).DeadLetter(&rec, fault))), "work-dlt", 0)
	got, _ := hearken.Record(letter).DeadLetter()
	wantSame(t, "the explanation", got, hearken.DeadLetterInfo{
		Topic: "work", Partition: -1, Offset: -1, Time: newYear, Group: "billing",
		Class: "*fmt.wrapError", Cause: "*net.OpError", Message: "boom", Trace: "trace", KeyAtFault: true,
	})
}

func TestDeadLetterDestinations(t *testing.T) {
	rec, _ := recordOf(failingDelivery(), "work", 9)
	for want, d := range map[route]*dialect{
		{key: "work-dlt"}: mustDialect(t, Broker{}, driver.Subscription{}),
		{exchange: "errors", key: "error.some.key"}: mustDialect(t, Broker{DeadLetterExchange: "errors"}, driver.Subscription{}),
		{key: "mine"}: mustDialect(t, Broker{DeadLetterExchange: "errors"}, driver.Subscription{DeadLetter: "mine"}),
	} {
		m := forwardOf(t, d.DeadLetter(&rec, boomFault()))
		letter, _ := recordOf(deliveryOf(m), "any", 0)
		wantSame(t, "the route", m.route, want)
		wantSame(t, "the key", string(letter.Key), "some.key")
	}
}

func TestRejectionYieldsToAnotherDestination(t *testing.T) {
	rec, _ := recordOf(failingDelivery(), "work", 9)
	d := &dialect{settings: &settings{Broker: Broker{RejectToDLX: true}}}
	w := driver.Write{Outgoing: d.DeadLetter(&rec, boomFault()), Source: "work"}
	if offset, ok := rejectedOffset(&w); !ok || offset != 9 {
		t.Errorf("got %d, %v, want the rejection of offset 9", offset, ok)
	}
	w.Topic = "elsewhere"
	if _, ok := rejectedOffset(&w); ok {
		t.Error("a redirected dead letter is still a rejection")
	}
	wantSame(t, "its reason", textIn(mustMessage(t, w).Headers, "x-exception-message"), "boom")
}

func TestFailureTextsAreCutTraceFirst(t *testing.T) {
	rec, _ := recordOf(failingDelivery(), "work", 9)
	fault := boomFault()
	fault.Message, fault.Trace = strings.Repeat("é", 1<<20), strings.Repeat("t", 1<<20)
	out := mustDialect(t, Broker{}, driver.Subscription{}).DeadLetter(&rec, fault)
	for frameMax, want := range map[int][2]bool{128 << 10: {true, true}, 8192: {true, false}, 3000: {false, false}} {
		m := forwardOf(t, out)
		if err := m.fit(frameMax); err != nil {
			t.Fatal(err)
		}
		whole := [2]bool{len(textIn(m.Headers, "x-exception-message")) > 2000, len(textIn(m.Headers, "x-exception-stacktrace")) > 8000}
		if size, _, _ := m.measure(); whole != want || size > frameMax-brokerRoom {
			t.Errorf("in a frame of %d: %d bytes, message and trace at their bounds %v, want %v", frameMax, size, whole, want)
		}
	}
}

func TestReplyAddresses(t *testing.T) {
	for replyTo, want := range map[string]route{
		"":                     {key: "own"},
		"queue":                {key: "queue"},
		"/queue":               {key: "queue"},
		"exchange/a/b":         {exchange: "exchange", key: "a/b"},
		directReplyTo + ".a/b": {key: directReplyTo + ".a/b"},
	} {
		request, _ := recordOf(&amqp.Delivery{ReplyTo: replyTo, MessageId: "m1"}, "work", 0)
		reply := driver.Outgoing{Topic: "own"}
		new(dialect).Reply(&request, &reply)
		m := mustMessage(t, driver.Write{Outgoing: reply})
		wantSame(t, "the route for "+replyTo, m.route, want)
		wantSame(t, "mandatory for "+replyTo, m.mandatory, replyTo == "")
		wantSame(t, "the correlation id", m.CorrelationId, "m1")
	}
}

func TestDialectRefusesWhatCannotWork(t *testing.T) {
	later := []time.Duration{time.Second}
	if _, err := newDialect(&settings{}, driver.Subscription{Later: later}, true); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Later on Qpid: got %v, want ErrUnsupported", err)
	}
	if _, err := newDialect(&settings{Broker: Broker{RejectToDLX: true}}, driver.Subscription{}, true); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("RejectToDLX on Qpid: got %v, want ErrUnsupported", err)
	}
	for mention, sub := range map[string]driver.Subscription{
		"Policy.Later[0]": {Later: []time.Duration{2 * maxTTL}},
		"at most 255":     {Topics: []string{strings.Repeat("q", 250)}, Later: later},
	} {
		if _, err := newDialect(&settings{}, sub, false); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want an error that mentions %s", err, mention)
		}
	}
}
