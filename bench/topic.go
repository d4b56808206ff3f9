package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	partitions = 8
	batchBytes = 64 << 10
	// flushEvery is so many records that nearly every batch is full when it is sent.
	flushEvery = 200_000
)

// An orderTopic is a Kafka topic full of orders, which runs read and never change.
type orderTopic struct {
	name    string
	brokers []string
	keep    bool
	records []int64 // in each partition
	groups  []string

	client *kgo.Client
	admin  *kadm.Client
}

// orderTopic returns the topic that the workloads share, filled on first use.
func (b *bench) orderTopic(ctx context.Context) (*orderTopic, error) {
	if b.orders != nil {
		return b.orders, nil
	}
	t := &orderTopic{name: cmp.Or(b.topic, uniqueName()), brokers: b.brokers, keep: b.topic != ""}
	var err error
	t.client, err = kgo.NewClient(
		kgo.SeedBrokers(b.brokers...),
		kgo.DefaultProduceTopic(t.name),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(batchBytes),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(flushEvery),
	)
	if err != nil {
		return nil, err
	}
	t.admin = kadm.NewClient(t.client)

	_, err = t.admin.CreateTopic(ctx, partitions, -1, map[string]*string{"retention.ms": new("-1")}, t.name)
	reused := errors.Is(err, kerr.TopicAlreadyExists)
	if err != nil && !reused {
		t.client.Close()
		return nil, fmt.Errorf("create topic %s: %w", t.name, err)
	}
	b.orders = t
	if !reused {
		fmt.Fprintf(b.progress, "filling %s with %d orders\n", t.name, b.records)
		if err := t.fill(ctx, b.records); err != nil {
			return nil, fmt.Errorf("fill topic %s: %w", t.name, err)
		}
	}
	return t, t.count(ctx, b.records)
}

func uniqueName() string { return "hearken-bench-" + strings.ToLower(rand.Text()[:10]) }

func (t *orderTopic) fill(ctx context.Context, records int64) error {
	promise := kgo.AbortingFirstErrPromise(t.client)
	var buffered int64
	for order := range randomOrders(records) {
		body, err := json.Marshal(order)
		if err != nil {
			return err
		}
		t.client.Produce(ctx, &kgo.Record{Key: []byte(order.Customer), Value: body}, promise.Promise())
		if buffered++; buffered%flushEvery == 0 || buffered == records {
			if err := t.client.Flush(ctx); err != nil {
				return err
			}
		}
	}
	return promise.Err()
}

// count learns the size of each partition, which must add up to want.
func (t *orderTopic) count(ctx context.Context, want int64) error {
	ends, err := t.admin.ListEndOffsets(ctx, t.name)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return fmt.Errorf("list the offsets of %s: %w", t.name, err)
	}
	t.records = make([]int64, len(ends[t.name]))
	var total int64
	for p, end := range ends[t.name] {
		t.records[p] = end.Offset
		total += end.Offset
	}
	if total != want || len(t.records) != partitions {
		return fmt.Errorf("topic %s has %d records in %d partitions, not %d in %d: change -records or -topic",
			t.name, total, len(t.records), want, partitions)
	}
	return nil
}

// read calls visit with the body of every record.
func (t *orderTopic) read(ctx context.Context, visit func(body []byte) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(t.brokers...), kgo.ConsumeTopics(t.name))
	if err != nil {
		return err
	}
	defer client.Close()

	var unread int64
	for _, n := range t.records {
		unread += n
	}
	for unread > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			if err := visit(r.Value); err != nil {
				return err
			}
			unread--
		}
	}
	return nil
}

// newGroup returns a consumer group that has read nothing, which close deletes.
func (t *orderTopic) newGroup() string {
	group := uniqueName()
	t.groups = append(t.groups, group)
	return group
}

// checkCommitted returns an error unless the group has committed every record.
func (t *orderTopic) checkCommitted(ctx context.Context, group string) error {
	offsets, err := t.admin.FetchOffsets(ctx, group)
	if err = cmp.Or(err, offsets.Error()); err != nil {
		return fmt.Errorf("fetch the offsets of %s: %w", group, err)
	}
	for p, records := range t.records {
		if committed, _ := offsets.Lookup(t.name, int32(p)); committed.At != records {
			return fmt.Errorf("partition %d is committed to offset %d, not %d", p, committed.At, records)
		}
	}
	return nil
}

// close deletes the groups, and unless the topic is to be kept, it and its dead
// letters. Which of them exist depends on the runs, so only a failed request is an error.
func (t *orderTopic) close(ctx context.Context) error {
	defer t.client.Close()
	_, err := t.admin.DeleteGroups(ctx, t.groups...)
	if err == nil && !t.keep {
		_, err = t.admin.DeleteTopics(ctx, t.name, t.name+"-dlt")
	}
	if err != nil {
		return fmt.Errorf("clean up after topic %s: %w", t.name, err)
	}
	return nil
}
