package pulsar

import (
	"context"
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// anyPartition leaves the choice to the client's router.
const anyPartition = -1

// A destination is all that one of the client's producers is made for.
type destination struct {
	topic     string
	partition int32
	forwarded bool // the partition is only a preference
	kept      bool // the topic needs the keeper's subscription
	batched   bool
}

func destinationOf(w *driver.Write) (destination, error) {
	// A retry topic has the group's subscription, and nothing there is worth keeping longer.
	to := destination{topic: w.Topic, partition: anyPartition, forwarded: isForwarded(w), kept: isForwarded(w) && dueOf(w).IsZero()}
	switch {
	case w.Exchange != "":
		return to, fmt.Errorf("%w: Pulsar has no exchanges, so leave Exchange empty", driver.ErrRefused)
	case w.Topic == "":
		return to, fmt.Errorf("%w: the record has no Topic", driver.ErrRefused)
	case w.Partition == nil:
	case *w.Partition >= 0:
		to.partition = *w.Partition
	case !to.forwarded:
		return to, fmt.Errorf("%w: there is no partition %d", driver.ErrRefused, *w.Partition)
	}
	return to, nil
}

// open makes the destination's producer. configure is [Broker.Producer].
func (d destination) open(ctx context.Context, client pulsar.Client, configure func(*pulsar.ProducerOptions)) (pulsar.Producer, error) {
	if d.kept {
		if err := keep(ctx, client, d.topic); err != nil {
			return nil, err
		}
	}
	name, err := d.resolve(ctx, client)
	if err != nil {
		return nil, err
	}
	// The client's own time-out takes a goroutine that outlives Close, so a flight keeps the time.
	options := pulsar.ProducerOptions{Topic: d.topic, SendTimeout: -1, BatcherBuilderType: pulsar.KeyBasedBatchBuilder}
	if configure != nil {
		configure(&options)
	}
	options.Topic = name
	options.DisableBatching = options.DisableBatching || options.EnableChunking || !d.batched
	return acquire(ctx, func() (pulsar.Producer, error) { return client.CreateProducer(options) }, pulsar.Producer.Close)
}

// resolve names the topic, or the one partition of it that is meant.
func (d destination) resolve(ctx context.Context, client pulsar.Client) (string, error) {
	if d.partition == anyPartition {
		return d.topic, nil
	}
	partitions, err := partitionsOf(ctx, client, d.topic)
	switch {
	case err != nil:
		return "", err
	case int(d.partition) < len(partitions):
		return partitions[d.partition], nil
	case d.forwarded:
		return d.topic, nil
	}
	return "", fmt.Errorf("%w: there is no partition %d, as the topic has %d", driver.ErrRefused, d.partition, len(partitions))
}
