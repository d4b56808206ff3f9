package kafkatest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Topic creates a topic with a unique name. Each config is "key=value". The topic
// and its default dead-letter topic are deleted when the test ends.
func (c *Cluster) Topic(t testing.TB, partitions int32, configs ...string) string {
	t.Helper()
	topic := Name("topic")
	c.Create(t, topic, partitions, configs...)
	c.DeleteLater(t, topic+"-dlt")
	return topic
}

// Create is [Cluster.Topic] for a given name. It returns once the topic can be read.
func (c *Cluster) Create(t testing.TB, topic string, partitions int32, configs ...string) {
	t.Helper()
	values := map[string]*string{}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		values[key] = &value
	}
	if _, err := c.Admin.CreateTopic(t.Context(), partitions, -1, values, topic); err != nil {
		t.Fatalf("create topic %s: %v", topic, err)
	}
	c.DeleteLater(t, topic)
	c.ends(t, topic)
}

// DeleteLater deletes the topics, if they exist, when the test ends.
func (c *Cluster) DeleteLater(t testing.TB, topics ...string) {
	t.Cleanup(func() {
		if c.Fake != nil {
			return
		}
		ctx, cancel := bounded()
		defer cancel()
		if _, err := c.Admin.DeleteTopics(ctx, topics...); err != nil {
			t.Errorf("delete topics %v: %v", topics, err)
		}
	})
}

// Produce writes the records, each to the partition that it names.
func (c *Cluster) Produce(t testing.TB, records ...*kgo.Record) {
	t.Helper()
	ctx, cancel := bounded()
	defer cancel()
	if err := c.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		t.Fatalf("produce: %v", err)
	}
}

// Fill writes n records to a partition. Their keys and values count from "0".
func (c *Cluster) Fill(t testing.TB, topic string, partition int32, n int) {
	t.Helper()
	records := make([]*kgo.Record, n)
	for i := range records {
		text := []byte(strconv.Itoa(i))
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Key: text, Value: text}
	}
	c.Produce(t, records...)
}

// ReadAll returns the committed records that the topic holds now, each partition's in order.
func (c *Cluster) ReadAll(t testing.TB, topic string) []*kgo.Record {
	t.Helper()
	ctx, cancel := bounded()
	defer cancel()
	ends := c.ends(t, topic)
	starts, err := c.Admin.ListStartOffsets(ctx, topic)
	if err != nil {
		t.Fatalf("list the start of %s: %v", topic, err)
	}
	unread := map[int32]int64{}
	for partition, end := range ends {
		if end.Offset > starts[topic][partition].Offset {
			unread[partition] = end.Offset
		}
	}

	reader := c.Client(t, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer reader.Close()
	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("read %s: %v", topic, err)
		}
		for record := range fetches.RecordsAll() {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= unread[record.Partition] {
				delete(unread, record.Partition)
			}
		}
	}
	return records
}

// ends waits until every partition of the topic has a leader that answers.
func (c *Cluster) ends(t testing.TB, topic string) map[int32]kadm.ListedOffset {
	t.Helper()
	var ends kadm.ListedOffsets
	Eventually(t, "the partitions of "+topic, func() bool {
		var err error
		ends, err = c.Admin.ListCommittedOffsets(t.Context(), topic)
		return err == nil && ends.Error() == nil && len(ends[topic]) > 0
	})
	return ends[topic]
}

// Truncate deletes a partition's records below the offset, as retention does.
func (c *Cluster) Truncate(t testing.TB, topic string, partition int32, below int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, partition, below, -1)
	deleted, err := c.Admin.DeleteRecords(t.Context(), offsets)
	if err = errors.Join(err, deleted.Error()); err != nil {
		t.Fatalf("delete records of %s: %v", topic, err)
	}
}

// Committed returns the group's stored offset, or -1, and its metadata.
func (c *Cluster) Committed(t testing.TB, group, topic string, partition int32) (offset int64, metadata string) {
	t.Helper()
	var offsets kadm.OffsetResponses
	var err error
	Eventually(t, "the coordinator of "+group, func() bool { // a new cluster has none at first
		offsets, err = c.Admin.FetchOffsets(t.Context(), group)
		return !kerr.IsRetriable(err)
	})
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		t.Fatalf("fetch the offsets of %s: %v", group, err)
	}
	if stored, ok := offsets.Lookup(topic, partition); ok {
		return stored.At, stored.Metadata
	}
	return -1, ""
}

// AwaitCommitted waits until the group's stored offset is the one given.
func (c *Cluster) AwaitCommitted(t testing.TB, group, topic string, partition int32, want int64) {
	t.Helper()
	Eventually(t, fmt.Sprintf("a commit of %d on partition %d", want, partition), func() bool {
		got, _ := c.Committed(t, group, topic, partition)
		return got == want
	})
}
