package hearken_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func ExampleRecord_DeadLetter() {
	billing := &hearken.Listener{
		Name:   "billing",
		Topics: []string{"orders"},
		Handler: hearken.Each(hearken.String, func(context.Context, hearken.Message[string]) error {
			return hearken.Permanent(errors.New("the card has expired"))
		}),
	}

	for _, record := range runOn(billing, "tea").Records("orders-dlt") {
		if info, ok := record.DeadLetter(); ok {
			fmt.Printf("%s failed on %s at offset %d: %s\n", info.Group, info.Topic, info.Offset, info.Message)
		}
	}
	// Output: billing failed on orders at offset 0: the card has expired
}

func TestAListenerOnDeadLettersSeesTheSameFailureAfterADelay(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		b.Partitions = 2
		b.Publish(onPartition(1, records("first")...)...)
		source := b.Start(t, failing(hearken.BadKey(errBoom))).Deliver(onPartition(1, records("a")...)...)[0]

		var seen journal[hearken.DeadLetterInfo]
		triage := each(func(_ context.Context, m message) error {
			if info, ok := m.DeadLetter(); ok && m.Value == "a" {
				seen.add(info)
				return errors.New("no triage today")
			}
			return nil
		})
		triage.Name, triage.Topics = "triage", []string{dlt}
		triage.Policy = hearken.Policy{Attempts: 1, Later: []time.Duration{time.Minute}}
		b.Start(t, triage)
		elapse(time.Hour)

		letter := b.Records(dlt)[1]
		want := hearken.DeadLetterInfo{
			Topic: topic, Partition: 1, Offset: 1, Time: time.UnixMilli(source.Time.UnixMilli()), Group: group,
			Class: string(letter.Header("kafka_dlt-key-exception-fqcn")), Cause: "*errors.errorString", Message: "boom",
			Trace: string(letter.Header("kafka_dlt-key-exception-stacktrace")), KeyAtFault: true,
		}
		equal(t, "failures", seen.all(), []hearken.DeadLetterInfo{want, want})

		latest, _ := b.Records(dlt + "-dlt")[0].DeadLetter()
		equal(t, "the latest failure", fmt.Sprintln(latest.Topic, latest.Group, latest.Message, latest.KeyAtFault), "orders-dlt triage no triage today false\n")
	})
}

func TestDeadLetterOfOddHeaders(t *testing.T) {
	if info, ok := (hearken.Record{Headers: []hearken.Header{{Key: "app"}}}).DeadLetter(); ok {
		t.Errorf("an ordinary record gave %+v", info)
	}
	info, ok := hearken.Record{Headers: []hearken.Header{
		{Key: "kafka_original-topic", Value: []byte(topic)},
		{Key: "kafka_original-partition", Value: []byte("1")},
		{Key: "kafka_original-offset"},
		{Key: "kafka_original-timestamp", Value: make([]byte, 9)},
	}}.DeadLetter()
	equal(t, "ok", ok, true)
	equal(t, "damaged numbers", info, hearken.DeadLetterInfo{Topic: topic, Partition: -1, Offset: -1})
}
