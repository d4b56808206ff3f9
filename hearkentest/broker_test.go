package hearkentest_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/hearkentest"
)

func TestPublishStoresACopy(t *testing.T) {
	b := new(hearkentest.Broker)
	value := []byte("v")
	stored := b.Publish(
		hearken.Outgoing{Topic: "t", Key: value, Body: value, Headers: []hearken.Header{{Key: "h", Value: value}}},
		hearken.Outgoing{Topic: "t", Body: []byte{}},
		hearken.Outgoing{Topic: "t"},
	)
	value[0] = '!'

	got := b.Records("t")
	if !reflect.DeepEqual(got, stored) || got[2].Offset != 2 {
		t.Fatalf("Records = %+v, and Publish returned %+v", got, stored)
	}
	if text := string(got[0].Key) + string(got[0].Body) + string(got[0].Header("h")); text != "vvv" {
		t.Errorf("the record shares memory with its publisher: %q", text)
	}
	if got[1].Body == nil || got[2].Body != nil {
		t.Error("an empty body and a tombstone were confused")
	}
	if b.Records("other") != nil || b.Committed("g", "t", 0) != -1 || b.Committed("g", "other", 3) != -1 {
		t.Error("what was never used is not empty")
	}
}

func TestKeysKeepTheirPartition(t *testing.T) {
	b := &hearkentest.Broker{Partitions: 4}
	first, second := b.Publish(numbered(101)...), b.Publish(numbered(101)...)
	used := map[int32]bool{}
	for i, rec := range first {
		used[rec.Partition] = true
		if second[i].Partition != rec.Partition {
			t.Errorf("key %s moved from partition %d to %d", rec.Key, rec.Partition, second[i].Partition)
		}
	}
	if len(used) != 4 {
		t.Errorf("the keys use %d partitions of 4", len(used))
	}
}

func TestBrokerRefusesWhatKafkaWould(t *testing.T) {
	publisher, err := hearken.NewPublisher(t.Context(), &hearkentest.Broker{MaxRecordBytes: 10})
	if err != nil {
		t.Fatal(err)
	}
	defer publisher.Close()
	for name, out := range map[string]hearken.Outgoing{
		"an illegal name":     {Topic: "my topic"},
		"a missing partition": {Topic: "t", Partition: new(int32(1))},
		"too many bytes":      {Topic: "t", Body: make([]byte, 11)},
		"an exchange":         {Exchange: "x"},
	} {
		if err := publisher.Publish(t.Context(), out); !errors.Is(err, hearken.ErrRefused) {
			t.Errorf("%s: got %v, want ErrRefused", name, err)
		}
	}
}

func TestFailPublishHoldsARecordUntilHealed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &hearkentest.Broker{MaxRecordBytes: 10} // the dead letter needs its extra room
		b.FailPublish("orders-dlt", errBoom)
		run := b.Start(t, billing(func(context.Context, message) error { return hearken.Permanent(errBoom) }))
		b.Publish(orders("bad")...)

		time.Sleep(time.Minute)
		if len(b.Unfinished("billing", "orders")) != 1 || countEvents(run, hearken.EventWriteFailed) == 0 {
			t.Errorf("the record did not wait for its dead letter: %+v", run.Events())
		}

		b.FailPublish("orders-dlt", nil)
		time.Sleep(time.Minute)
		if dead, offset := len(b.Records("orders-dlt")), b.Committed("billing", "orders", 0); dead != 1 || offset != 1 {
			t.Errorf("%d dead letters and offset %d, want 1 and 1", dead, offset)
		}
	})
}

type idleSink struct{ driver.Sink }

func (idleSink) Assign([]*driver.Assignment) {}

func TestFetchesAreBoundedAndFair(t *testing.T) {
	for name, sub := range map[string]driver.Subscription{
		"by records": {BufferRecords: 8},
		"by bytes":   {BufferBytes: 800},
	} {
		b := &hearkentest.Broker{Partitions: 6}
		b.Publish(slices.Repeat([]hearken.Outgoing{{Topic: "t", Body: make([]byte, 100)}}, 60)...)
		sub.Group, sub.Topics = "g", []string{"t"}
		consumer, err := b.Subscribe(t.Context(), sub)
		if err == nil {
			err = consumer.Start(idleSink{})
		}
		if err != nil {
			t.Fatal(err)
		}

		var counts [6]int
		for range 3 {
			fetched, err := consumer.Fetch(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			for _, f := range fetched {
				counts[f.Assignment.Partition] += f.Records.Len()
			}
		}
		if counts != [6]int{1, 1, 1, 1, 1, 1} {
			t.Errorf("%s: three fetches read %v, want one record of each partition", name, counts)
		}
		if err := consumer.Close(t.Context()); err != nil {
			t.Error(err)
		}
	}
}
