package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/goccy/go-json"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	batchBytes = 64 << 10
	// flushEvery is so many records that nearly every batch is full when it is sent.
	flushEvery = 200_000
)

// A dataset describes a topic full of orders, which runs read and never change.
type dataset struct {
	suffix    string // of the topic's name, under -topic
	divisor   int64  // of -records, so that a run takes a few seconds
	customers int
}

var (
	large   = dataset{"", 1, 100_000}
	medium  = dataset{"-medium", 4, 100_000}
	small   = dataset{"-small", 25, 100_000}
	tiny    = dataset{"-tiny", 500, 100_000}
	fewKeys = dataset{"-few-keys", 25, 10_000}
)

func (s settings) size(d dataset) int64 { return max(s.records/d.divisor, minRecords) }

// An orderTopic is a dataset on the broker.
type orderTopic struct {
	name    string
	records []int64 // in each partition
}

// orderTopic returns a dataset's topic, which is filled on first use.
func (b *bench) orderTopic(ctx context.Context, d dataset) (orderTopic, error) {
	if t, ok := b.topics[d]; ok {
		return t, nil
	}
	name, want := b.topic+d.suffix, b.size(d)
	if b.topic == "" {
		name = b.cluster.newName()
	}
	switch err := b.cluster.createTopic(ctx, name); {
	case err == nil:
		fmt.Fprintf(b.progress, "filling %s with %d orders\n", name, want)
		if err := b.fill(ctx, name, want, d.customers); err != nil {
			return orderTopic{}, fmt.Errorf("fill topic %s: %w", name, err)
		}
	case !errors.Is(err, kerr.TopicAlreadyExists):
		return orderTopic{}, err
	}

	records, err := b.cluster.sizes(ctx, name)
	if err != nil {
		return orderTopic{}, err
	}
	if sum(records) != want || len(records) != partitions {
		return orderTopic{}, fmt.Errorf("topic %s has %d records in %d partitions, not %d in %d: change -records or -topic",
			name, sum(records), len(records), want, partitions)
	}
	b.topics[d] = orderTopic{name, records}
	return b.topics[d], nil
}

func (b *bench) fill(ctx context.Context, topic string, records int64, customers int) error {
	client, err := kgo.NewClient(
		kgo.SeedBrokers(b.brokers...),
		kgo.DefaultProduceTopic(topic),
		kgo.UnknownTopicRetries(100),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(batchBytes),
		kgo.ManualFlushing(),
		kgo.MaxBufferedRecords(flushEvery),
		kgo.MetadataMinAge(metadataMinAge),
	)
	if err != nil {
		return err
	}
	defer client.Close()

	promise := kgo.AbortingFirstErrPromise(client)
	var buffered int64
	for order := range randomOrders(records, customers) {
		body, err := json.Marshal(order)
		if err != nil {
			return err
		}
		client.Produce(ctx, &kgo.Record{Key: []byte(order.Customer), Value: body}, promise.Promise())
		if buffered++; buffered%flushEvery == 0 || buffered == records {
			if err := client.Flush(ctx); err != nil {
				return err
			}
		}
	}
	return promise.Err()
}
