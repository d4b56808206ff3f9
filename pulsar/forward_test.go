//go:build brokers

package pulsar_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	native "github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/pulsar"
)

// startDeclining runs a listener that fails on every record, until stop is called or the test
// ends. await returns the next record that has an outcome.
func startDeclining(t *testing.T, c *cluster, topic string, later ...time.Duration) (await func(hearken.Outcome) hearken.Result, stop func()) {
	t.Helper()
	results, stopped := make(chan hearken.Result, 16), make(chan struct{})
	listener := &hearken.Listener{
		Name: "billing", Topics: []string{topic}, Logger: slog.New(slog.DiscardHandler),
		Policy:   hearken.Policy{Attempts: 1, Later: later, Breaker: hearken.Breaker{After: hearken.Never}},
		Observer: hearken.Observer{Finished: func(r hearken.Result) { results <- r }},
		Handler:  hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error { return errors.New("declined") }),
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer close(stopped)
		if err := listener.Run(ctx, &pulsar.Broker{URL: c.url}); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-stopped }
	t.Cleanup(stop)
	return func(outcome hearken.Outcome) hearken.Result {
		t.Helper()
		for {
			select {
			case r := <-results:
				if r.Outcome == outcome {
					return r
				}
			case <-stopped:
				t.FailNow()
			case <-time.After(clusterTimeout):
				t.Fatalf("no record was %s", outcome)
			}
		}
	}, stop
}

func TestEachDelayHasItsOwnTopic(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	topic := c.newTopic(1)
	short, long := "billing."+topic+".retry.1", "billing."+topic+".retry.3600000"
	c.partition(long, 2)
	if errs := openProducer(t, c).Publish(t.Context(), []driver.Outgoing{{Topic: topic, Body: []byte("a")}}); errs != nil {
		t.Fatal(errs)
	}
	await, stop := startDeclining(t, c, topic, time.Millisecond, time.Millisecond, time.Hour)
	for range 3 {
		await(hearken.Delayed)
	}
	stop()
	for name, want := range map[string]int{short: 2, long: 1} {
		if got := len(c.readAll(name)); got != want {
			t.Errorf("%s holds %d records, want %d", name, got, want)
		}
	}
}

func TestLeftoverRetryTopicIsRead(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	topic := c.newTopic(1)
	leftover := "billing." + topic + ".retry.250"
	c.partition(leftover, 2)
	c.request(http.MethodPut, leftover+"/subscription/billing", "", nil)
	if errs := openProducer(t, c).Publish(t.Context(), []driver.Outgoing{{Topic: leftover, Partition: new(int32(1)), Body: []byte("a")}}); errs != nil {
		t.Fatal(errs)
	}
	await, _ := startDeclining(t, c, "public/default/"+topic)
	if got := await(hearken.DeadLettered); string(got.Body) != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestForwardingKeepsAMessagesFields(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	topic := c.newTopic(1)
	producer, err := c.client.CreateProducer(native.ProducerOptions{Topic: topic, Schema: native.NewStringSchema(nil), SendTimeout: -1})
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	sent := native.ProducerMessage{Key: "key", OrderingKey: "\xff\x00order", EventTime: time.UnixMilli(1_600_000_000_123), Value: "a"}
	if _, err := producer.Send(t.Context(), &sent); err != nil {
		t.Fatal(err)
	}

	await, _ := startDeclining(t, c, topic, time.Millisecond)
	await(hearken.DeadLettered)
	for _, toSource := range []bool{false, true} {
		plan, err := loadLetters(t, c, topic+"-dlt").PlanRedrive(t.Context(), deadletter.Filter{}, deadletter.RedriveOptions{ToSource: toSource})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := plan.Run(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		await(hearken.DeadLettered)
	}

	source := c.readPartition(topic)
	if len(source) != 2 {
		t.Fatalf("the source has %d messages, want the original and its redrive", len(source))
	}
	version := fmt.Sprintf("%x", source[0].SchemaVersion())
	for name, m := range map[string]native.Message{
		"retry":             c.readPartition("billing." + topic + ".retry.1")[0],
		"dead letter":       c.readPartition(topic + "-dlt")[0],
		"redrive":           c.readPartition("billing." + topic + ".redrive")[0],
		"redrive to source": source[1],
	} {
		got := m.Properties()[pulsar.SchemaVersionHeader]
		if m.Key() != sent.Key || m.OrderingKey() != sent.OrderingKey || !m.EventTime().Equal(sent.EventTime) || got == "" || got != version {
			t.Errorf("the %s has the key %q, ordering key %q, event time %v and schema version %q", name, m.Key(), m.OrderingKey(), m.EventTime(), got)
		}
	}
}

func TestLookingCreatesNoTopic(t *testing.T) {
	c := sharedCluster(t)
	topic := c.newTopic(1)
	letter := driver.Outgoing{Topic: topic, Headers: []driver.Header{
		{Key: "REAL_TOPIC", Value: []byte(topic)}, {Key: "REAL_SUBSCRIPTION", Value: []byte("billing")},
	}}
	if errs := openProducer(t, c).Publish(t.Context(), []driver.Outgoing{letter}); errs != nil {
		t.Fatal(errs)
	}
	expectLetters(t, loadLetters(t, c, topic), deadletter.StateOpen, 1)

	client, err := deadletter.Open(t.Context(), &pulsar.Broker{URL: c.url})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for _, misspelt := range []string{topic + "x", topic[:len(topic)-1], topic[1:], topic[:len(topic)-1] + "."} {
		if _, err := client.Load(t.Context(), misspelt); err == nil || !strings.Contains(err.Error(), misspelt+": the topic does not exist") {
			t.Errorf("loading %s: got %v", misspelt, err)
		}
	}

	var topics []string
	c.request(http.MethodGet, "", "", &topics)
	if topics = slices.DeleteFunc(topics, func(name string) bool { return !strings.Contains(name, topic[1:len(topic)-1]) }); len(topics) != 1 {
		t.Errorf("the topics are %q, want only %s", topics, topic)
	}
}

// A closeUnderSend closes a producer once, after the client has checked that it is open.
type closeUnderSend struct{ once sync.Once }

func (c *closeUnderSend) BeforeSend(p native.Producer, _ *native.ProducerMessage) { c.once.Do(p.Close) }

func (*closeUnderSend) OnSendAcknowledgement(native.Producer, *native.ProducerMessage, native.MessageID) {
}

func TestProducerClosedUnderASendIsReplaced(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	topic, closer := c.newTopic(1), new(closeUnderSend)
	broker := &pulsar.Broker{URL: c.url, Producer: func(o *native.ProducerOptions) { o.Interceptors = native.ProducerInterceptors{closer} }}
	producer, err := broker.NewProducer(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	records := []driver.Outgoing{{Topic: topic, Body: []byte("a")}}
	if err := errors.Join(producer.Publish(t.Context(), records)...); !errors.Is(err, native.ErrProducerClosed) || errors.Is(err, driver.ErrRefused) {
		t.Fatalf("got %v, want an error that may pass", err)
	}
	if errs := producer.Publish(t.Context(), records); errs != nil {
		t.Fatal(errs)
	}
	if n := len(c.readAll(topic)); n != len(records) {
		t.Errorf("%d records were stored, want %d", n, len(records))
	}
}
