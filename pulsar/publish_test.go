//go:build brokers

package pulsar_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	native "github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
	"github.com/hearken-go/hearken/pulsar"
)

func openProducer(t *testing.T, c *cluster) driver.Producer {
	t.Helper()
	producer, err := (&pulsar.Broker{URL: c.url}).NewProducer(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { producer.Close() })
	return producer
}

func TestPublishKeepsOrderAndBytes(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	producer := openProducer(t, c)
	for name, keys := range map[string][]string{
		"batched":     {"a", "a", "\xff\x00", "\xff\x00", "b", "b"},
		"interleaved": {"a", "\xff\x00", "a", "b", "\xff\x00", "a"},
	} {
		topic, bodies := c.newTopic(2), [][]byte{nil, {}, []byte("body")}
		var sent []driver.Outgoing
		for i, key := range keys {
			sent = append(sent, driver.Outgoing{Topic: topic, Partition: new(int32(1)), Key: []byte(key), Body: bodies[i%len(bodies)]})
		}
		if errs := producer.Publish(t.Context(), sent); errs != nil {
			t.Fatalf("%s: %v", name, errs)
		}
		stored := c.readAll(topic)
		if len(stored) != len(sent) {
			t.Fatalf("%s: %d of %d records were stored", name, len(stored), len(sent))
		}
		for i, got := range stored {
			if want := sent[i]; got.Partition != 1 || !bytes.Equal(got.Key, want.Key) || !bytes.Equal(got.Body, want.Body) || (got.Body == nil) != (want.Body == nil) {
				t.Errorf("%s: record %d is %#v, want %#v", name, i, got, want)
			}
		}
	}
}

func TestPublishRefusesOnlyTheRecordAtFault(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	topic := c.newTopic(1)
	cases := []struct {
		record driver.Outgoing
		says   string // empty if it is accepted
	}{
		{driver.Outgoing{Topic: topic}, ""},
		{driver.Outgoing{Topic: topic, Body: make([]byte, defaultMessageLimit+1)}, "MaxMessageSize"},
		{driver.Outgoing{Topic: topic, Body: make([]byte, defaultMessageLimit-1)}, "MaxMessageSize"},
		{driver.Outgoing{Topic: topic, Headers: []driver.Header{{Key: "twice"}, {Key: "twice"}}}, `"twice"`},
		{driver.Outgoing{Topic: topic, Headers: []driver.Header{{Key: "binary", Value: []byte{0xff}}}}, `"binary"`},
		{driver.Outgoing{Topic: topic, Headers: []driver.Header{{Key: pulsar.EventTimeHeader, Value: []byte("noon")}}}, "Unix milliseconds"},
		{driver.Outgoing{Topic: topic, Partition: new(int32(1))}, "no partition 1"},
		{driver.Outgoing{Topic: topic, Exchange: "events"}, "no exchanges"},
		{driver.Outgoing{Topic: "two/parts"}, "two/parts"},
		{driver.Outgoing{Topic: topic}, ""},
	}
	var records []driver.Outgoing
	for _, c := range cases {
		records = append(records, c.record)
	}
	errs := openProducer(t, c).Publish(t.Context(), records)
	if len(errs) != len(cases) {
		t.Fatalf("got the results %v", errs)
	}
	for i, err := range errs {
		if says := cases[i].says; says == "" && err != nil || says != "" && (!errors.Is(err, driver.ErrRefused) || !strings.Contains(fmt.Sprint(err), says)) {
			t.Errorf("record %d: got %v, want it to say %q", i, err, says)
		}
	}
}

func TestDeadLetterIsCutToFit(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	dlt := c.newTopic(1)
	rec := driver.Record{Topic: "orders", Body: make([]byte, defaultMessageLimit-2000)}
	fault := driver.Fault{Group: "billing", Class: "class", Cause: "cause", Message: "declined", Trace: strings.Repeat("frame\n", 1000)}
	writer := openProducer(t, c).(interface {
		Write(context.Context, []driver.Write) []error
	})
	if errs := writer.Write(t.Context(), []driver.Write{{Outgoing: wire.PulsarDeadLetter(dlt, &rec, &fault, time.Now()), Source: rec.Topic}}); errs != nil {
		t.Fatal(errs)
	}
	letter := c.readAll(dlt)[0]
	info, _ := letter.DeadLetter()
	if len(letter.Body) != len(rec.Body) || info.Message != fault.Message || !strings.HasPrefix(info.Trace, "frame") || !strings.HasSuffix(info.Trace, "[cut]") {
		t.Errorf("the letter has %d bytes, and says %+v", len(letter.Body), info)
	}
}

func TestCloseEndsARequest(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t)
	topic, producer := c.newTopic(1), openProducer(t, c)
	reader, err := c.client.CreateReader(native.ReaderOptions{Topic: topic, StartMessageID: native.EarliestMessageID()})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	ended := make(chan error, 1)
	go func() {
		_, err := producer.Request(t.Context(), driver.Outgoing{Topic: topic})
		ended <- err
	}()
	if _, err := reader.Next(t.Context()); err != nil {
		t.Fatal(err)
	}
	producer.Close()
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("the request ended with %v", err)
	}
}
