package pulsar

import (
	"context"
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar"
)

// keeperName is the subscription that nobody reads. Pulsar deletes the messages that no
// subscription is waiting for, so without it a dead letter would last until the next trim.
const keeperName = "hearken-keep"

// keep gives a topic the keeper's subscription, and creates the topic if the broker allows.
func keep(ctx context.Context, client pulsar.Client, topic string) error {
	keeper, err := acquire(ctx, func() (pulsar.Consumer, error) {
		return client.Subscribe(pulsar.ConsumerOptions{
			Topic: topic, SubscriptionName: keeperName, Type: pulsar.Shared,
			SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest, ReceiverQueueSize: 1,
		})
	}, pulsar.Consumer.Close)
	if err != nil {
		return fmt.Errorf("subscribing to %s as %s, which keeps its messages (the topic must exist or be creatable, and the role must have the right to consume it): %w", topic, keeperName, err)
	}
	closeWithin(ctx, keeper.Close)
	return nil
}

// partitionsOf names a topic's partitions. A topic that is not partitioned is its own only one.
func partitionsOf(ctx context.Context, client pulsar.Client, topic string) ([]string, error) {
	return acquire(ctx, func() ([]string, error) { return client.TopicPartitions(topic) }, nil)
}
