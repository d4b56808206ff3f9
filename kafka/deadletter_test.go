package kafka_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/internal/wire"
	"github.com/hearken-go/hearken/kafka"
)

func headerOf(r *kgo.Record, key string) string {
	for _, header := range r.Headers {
		if header.Key == key {
			return string(header.Value)
		}
	}
	return ""
}

func onlyRecord(t *testing.T, c *cluster, topic string) *kgo.Record {
	t.Helper()
	records := c.ReadAll(t, topic)
	if len(records) != 1 {
		t.Fatalf("%s has %d records, want 1", topic, len(records))
	}
	return records[0]
}

func wordy(context.Context, message) error {
	return hearken.Permanent(errors.New(hex.EncodeToString(noise(50_000))))
}

func TestDeadLetterFunctionMatchesTheListener(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 3, "message.timestamp.type=LogAppendTime"), newGroup()
		c.Produce(t, &kgo.Record{Topic: topic, Partition: 2, Key: []byte{}, Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t-1")}}})
		newMember(t, group, topic, poison).start(brokerOf(c))
		c.AwaitCommitted(t, group, topic, 2, 1)

		got, want := onlyRecord(t, c, topic+"-dlt"), kafka.DeadLetter(onlyRecord(t, c, topic), group, errBad)
		if got.Topic != want.Topic || got.Partition != 2 || want.Partition != 2 || got.Key == nil || got.Value != nil || len(got.Headers) != len(want.Headers) {
			t.Fatalf("the listener wrote %+v, and DeadLetter built %+v", got, want)
		}
		for _, header := range want.Headers {
			if value := headerOf(got, header.Key); value != string(header.Value) {
				t.Errorf("%s is %q from the listener and %q from DeadLetter", header.Key, value, header.Value)
			}
		}
		// kfake does not mark the records that it stamps.
		if stamp := headerOf(got, wire.OriginalTimestampType); c.Fake == nil && stamp != wire.LogAppendTime {
			t.Errorf("timestamp type %q", stamp)
		}
	})
}

// wideZstd finds repeats that are far apart, as Java's producer does.
type wideZstd struct{}

func (wideZstd) Compress(_ *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	encoder, _ := zstd.NewWriter(nil) // only an option can fail
	return encoder.EncodeAll(src, nil), kgo.CodecZstd
}

func TestLargestRecordBecomesADeadLetter(t *testing.T) {
	t.Parallel()
	const defaultLimit = 1048588
	plain := kgo.ProducerBatchCompression(kgo.NoCompression())
	tests := map[string]struct {
		configs []string
		codec   kgo.Opt
		value   []byte
	}{
		"default limit": {nil, plain, noise(defaultLimit - 80)},
		"raised limit":  {[]string{"max.message.bytes=5000000"}, plain, noise(5_000_000 - 80)},
		"lowered limit": {[]string{"max.message.bytes=2000"}, plain, noise(2000 - 80)},
		"gzipped text":  {nil, kgo.ProducerBatchCompression(kgo.GzipCompression()), []byte(hex.EncodeToString(noise(880_000)))}, // which snappy cannot shrink
		"twenty to one": {nil, kgo.WithCompressor(wideZstd{}), bytes.Repeat(noise(500_000), 20)},
	}
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		for name, tt := range tests {
			t.Run(name, func(t *testing.T) {
				topic, group := c.Topic(t, 1, tt.configs...), newGroup()
				writer := c.Client(t, tt.codec)
				for _, value := range [][]byte{[]byte("before"), tt.value, []byte("after")} {
					must(t, writer.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: value}).FirstErr())
				}
				newMember(t, group, topic, wordy).start(brokerOf(c))
				c.AwaitCommitted(t, group, topic, 0, 3)
				if got := c.ReadAll(t, topic+"-dlt"); len(got) != 3 || !bytes.Equal(got[1].Value, tt.value) {
					t.Errorf("%d dead letters, want 3 with the large one intact between the others", len(got))
				}
			})
		}
	})
}

func TestDeadLetterFitsASmallerTopic(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 3), newGroup()
		c.Create(t, topic+"-dlt", 1, "max.message.bytes=4000")
		value := noise(2500)
		c.Produce(t, &kgo.Record{Topic: topic, Partition: 2, Value: value})
		newMember(t, group, topic, wordy).start(brokerOf(c))
		c.AwaitCommitted(t, group, topic, 2, 1)
		if got := onlyRecord(t, c, topic+"-dlt"); !bytes.Equal(got.Value, value) || headerOf(got, wire.ExceptionMessage) == "" {
			t.Errorf("the dead letter lost its value or its message")
		}
	}
	kafkatest.Each(t, test)
	t.Run("limit hidden", func(t *testing.T) { test(t, hidingConfigs(t)) })
}

func hidingConfigs(t *testing.T) *cluster {
	c := kafkatest.Fake(t)
	c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	return c
}

func TestDeadLetterThatCannotFitEndsRun(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 1), newGroup()
		c.Create(t, topic+"-dlt", 1, "max.message.bytes=2000")
		c.Produce(t, &kgo.Record{Topic: topic, Value: noise(5000)})
		wantError(t, newMember(t, group, topic, poison).start(brokerOf(c)).wait(), topic+"-dlt", "max.message.bytes")
		if offset, _ := c.Committed(t, group, topic, 0); offset > 0 {
			t.Errorf("committed %d past a record with no dead letter", offset)
		}
	})
}

func poisonEven(ctx context.Context, msg message) error {
	if msg.Offset%2 == 0 {
		return poison(ctx, msg)
	}
	return nil
}

// deleteUsedDeadLetterTopic runs a member that fails every other record, and
// deletes its dead-letter topic after the first.
func deleteUsedDeadLetterTopic(t *testing.T, c *cluster, topic, group string, broker *kafka.Broker) *member {
	c.Create(t, topic+"-dlt", 1)
	m := newMember(t, group, topic, poisonEven).start(broker)
	c.Fill(t, topic, 0, 1)
	c.AwaitCommitted(t, group, topic, 0, 1)
	_, err := c.Admin.DeleteTopic(t.Context(), topic+"-dlt")
	must(t, err)
	kafkatest.Eventually(t, "the topic to go", func() bool {
		topics, err := c.Admin.ListTopics(t.Context(), topic+"-dlt")
		return err == nil && !topics.Has(topic+"-dlt")
	})
	c.Fill(t, topic, 0, 3)
	return m
}

func TestDeletedDeadLetterTopicIsWaitedFor(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group, broker := c.Topic(t, 1), newGroup(), brokerOf(c)
		broker.NoCreate = true
		m := deleteUsedDeadLetterTopic(t, c, topic, group, broker)
		wantError(t, m.awaitEvent(hearken.EventWriteFailed).Err, topic+"-dlt", "does not exist")
		c.AwaitCommitted(t, group, topic, 0, 2)

		c.Create(t, topic+"-dlt", 1)
		c.AwaitCommitted(t, group, topic, 0, 4)
		onlyRecord(t, c, topic+"-dlt")
		m.wantOffsets(0, span(0, 4))
	})
}

func TestDeletedDeadLetterTopicIsCreatedAgain(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, group := c.Topic(t, 1), newGroup()
		deleteUsedDeadLetterTopic(t, c, topic, group, brokerOf(c)).awaitEvent(hearken.EventTopicCreated)
		c.AwaitCommitted(t, group, topic, 0, 4)
		onlyRecord(t, c, topic+"-dlt")
	})
}

func TestDecideNamesANewTopicWhoseCreationIsDeniedAtFirst(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	topic, group := c.Topic(t, 2), newGroup()
	m := newMember(t, group, topic, poison)
	m.Policy.Decide = func(context.Context, hearken.Failure) hearken.Action { return hearken.DeadLetter("parked") }
	m.start(brokerOf(c)).awaitEvent(hearken.EventStarted)
	denial := c.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	c.Fill(t, topic, 1, 1)
	if err := m.awaitEvent(hearken.EventWriteFailed).Err; !strings.Contains(err.Error(), "grant CREATE") {
		t.Errorf("reported %v", err)
	}

	denial.Remove()
	c.AwaitCommitted(t, group, topic, 1, 1)
	if got := onlyRecord(t, c, "parked").Partition; got != 1 {
		t.Errorf("written to partition %d, want the source's", got)
	}
}
