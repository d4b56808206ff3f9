package pulsar

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/internal/wire"
)

var errNoTopic = errors.New("the topic does not exist")

// findTopics names a namespace's topics whose local names match a pattern, with the namespace
// spelt as it is given. The client lists topics only for a pattern subscription, which is also
// its one way to look at a topic without creating it. This one leaves no cursor behind.
func findTopics(ctx context.Context, client pulsar.Client, namespace, pattern string) ([]string, error) {
	ends, err := acquire(ctx, func() ([]pulsar.TopicMessageID, error) {
		finder, err := client.Subscribe(pulsar.ConsumerOptions{
			TopicsPattern:    wire.PulsarFullName(namespace + pattern + "$"),
			SubscriptionName: "hearken-" + rand.Text(), SubscriptionMode: pulsar.NonDurable, ReceiverQueueSize: 1,
		})
		if err != nil {
			return nil, err
		}
		defer finder.Close()
		return finder.GetLastMessageIDs()
	}, nil)
	if err != nil {
		return nil, fmt.Errorf("listing the namespace's topics (it must exist, and the role must have the right to consume in it): %w", err)
	}
	names := make([]string, len(ends))
	for i, end := range ends {
		_, local := wire.PulsarNamespace(wire.PulsarWholeTopic(end.Topic()))
		names[i] = namespace + local
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// checkExists returns errNoTopic for a topic that is missing, and does not create it.
func checkExists(ctx context.Context, client pulsar.Client, topic string) error {
	namespace, local := wire.PulsarNamespace(wire.PulsarWholeTopic(topic))
	found, err := findTopics(ctx, client, namespace, regexp.QuoteMeta(local))
	if err == nil && len(found) == 0 {
		return errNoTopic
	}
	return err
}
