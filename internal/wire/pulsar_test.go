package wire

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken/driver"
)

var pulsarNow = time.UnixMilli(1767225600000)

func pulsarFailure() (*driver.Record, *driver.Fault) {
	return &driver.Record{
			Topic: "orders", Partition: 2, Offset: 41, Key: []byte("k"), Body: []byte("v"), Time: pulsarNow.Add(-time.Minute),
			Headers: []driver.Header{{Key: "kind", Value: []byte("card")}, {Key: PulsarMessageID, Value: []byte("7:3:2:0")}},
		}, &driver.Fault{
			Group: "billing", Class: "*app.Error", Cause: "*net.OpError", Message: "declined", Trace: "declined: timeout",
			Attempts: 3, Since: pulsarNow.Add(-time.Second),
		}
}

func printPulsar(topic string, headers []driver.Header) string {
	lines := []string{topic}
	for _, h := range headers {
		lines = append(lines, fmt.Sprintf("%s: %s", h.Key, h.Value))
	}
	return strings.Join(lines, "\n")
}

// Messages in this form wait on brokers, so later releases must go on reading it.
func TestPulsarVersion1(t *testing.T) {
	rec, fault := pulsarFailure()
	dead := PulsarDeadLetter(PulsarDeadLetterTopic(rec.Topic), rec, fault, pulsarNow)
	letter := &driver.Letter{ID: driver.LetterID{Offset: 9}, Route: driver.Route{Group: "billing", Topic: "orders"}, Record: driver.Record{Headers: dead.Headers}}
	for want, out := range map[string]driver.Outgoing{
		`orders-dlt
kind: card
REAL_TOPIC: persistent://public/default/orders
REAL_SUBSCRIPTION: billing
ORIGIN_MESSAGE_ID: 7:3:2:0
ORIGIN_MESSAGE_IDY_TIME: 7:3:2:0
hearken_failure: v1 attempts=3 since=1767225599000 failed=1767225600000 partition=2 offset=41 time=1767225540000
hearken_topic: orders
hearken_exception_class: *app.Error
hearken_exception_cause: *net.OpError
hearken_exception_message: declined
hearken_exception_trace: declined: timeout`: dead,

		`billing.orders.retry.5000
kind: card
hearken_retry: v1 attempts=3 stage=1 due=1767225605000 delay=5000 since=1767225599000 partition=2 offset=41 time=1767225540000
hearken_message_id: 7:3:2:0`: PulsarRetry(rec, fault, 5*time.Second, pulsarNow),

		`billing.orders.redrive
kind: card
hearken_redrive: v1 letter=0:9 origin=2:41 time=1767225540000 dlt=orders-dlt
hearken_message_id: 7:3:2:0`: PulsarRedrive("orders-dlt", letter),

		"orders\nkind: card": PulsarToSource(letter),
	} {
		if got := printPulsar(out.Topic, out.Headers); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}

	want := Explanation{
		Topic: "orders", Partition: 2, Offset: 41, Time: rec.Time, Group: "billing",
		Class: fault.Class, Cause: fault.Cause, Message: fault.Message, Trace: fault.Trace,
	}
	if got, ok := ExplainPulsar(dead.Headers); !ok || got != want {
		t.Errorf("explained as %+v, %t; want %+v", got, ok, want)
	}
}

func TestPulsarRetryComesBackAsFirstReceived(t *testing.T) {
	rec, fault := pulsarFailure()
	out := PulsarRetry(rec, fault, 5*time.Second, pulsarNow)
	back := driver.Record{Topic: out.Topic, Offset: 1, Key: out.Key, Body: out.Body, Time: pulsarNow}
	back.Headers = append(back.Headers, out.Headers...)
	back.Headers = append(back.Headers, driver.Header{Key: PulsarMessageID, Value: []byte("8:0:0:0")})

	history, ok := PulsarReturn{Group: "billing", Source: "orders"}.Restore(&back, pulsarNow.Add(4*time.Second))
	if got, want := fmt.Sprint(back), fmt.Sprint(*rec); !ok || got != want {
		t.Errorf("restored %s, %t; want %s", got, ok, want)
	}
	if history.Attempts != 3 || history.Stage != 1 || !history.Since.Equal(fault.Since) || !history.Due.Equal(pulsarNow.Add(5*time.Second)) {
		t.Errorf("history is %+v", history)
	}
}

func TestExplainPulsarReadsOtherWriters(t *testing.T) {
	for _, c := range []struct {
		key, value string
		want       Explanation
	}{
		{"REAL_TOPIC", "persistent://a/b/orders-partition-3", Explanation{Topic: "persistent://a/b/orders", Partition: 3, Offset: -1}},
		{"exception-thrown-cause", "declined", Explanation{Message: "declined", Partition: -1, Offset: -1}},
	} {
		if got, ok := ExplainPulsar([]driver.Header{{Key: c.key, Value: []byte(c.value)}}); !ok || got != c.want {
			t.Errorf("%s: got %+v, %t; want %+v", c.key, got, ok, c.want)
		}
	}
}

func TestPulsarNames(t *testing.T) {
	for got, want := range map[string]string{
		PulsarDeadLetterTopic("a/b/orders-partition-3"):         "a/b/orders-dlt",
		PulsarDeadLetterTopic("non-persistent://a/b/orders"):    "persistent://a/b/orders-dlt",
		PulsarRedriveTopic("billing", "persistent://a/b/sales"): "persistent://a/b/billing.sales.redrive",
		PulsarRetryTopic("g", "t-partition-3", time.Second):     "g.t-partition_3.retry.1000",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
