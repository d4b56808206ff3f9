package pulsar

import (
	"errors"
	"fmt"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"

	"github.com/hearken-go/hearken/driver"
)

// A window is how much of one partition may wait in the ledger, outside the engine. The client's
// queue is sized from it too.
type window struct{ records, bytes int }

const windowsPerBuffer = 8

func windowOf(sub driver.Subscription, partitions int) window {
	const clientDefault = 1000
	parts := windowsPerBuffer * max(partitions, 1)
	return window{min(max(sub.BufferRecords/parts, 1), clientDefault), max(sub.BufferBytes/parts, 1)}
}

// consumerOptions completes the options of a consumer, and lets the user edit them.
func (s *settings) consumerOptions(ours pulsar.ConsumerOptions) (pulsar.ConsumerOptions, error) {
	ours.AckWithResponse = true
	ours.EnableBatchIndexAcknowledgment = true
	ours.AckGroupingOptions = &pulsar.AckGroupingOptions{} // a commit is a group already
	o := ours
	if s.Consumer != nil {
		s.Consumer(&o)
	}

	var errs []error
	for _, rule := range []struct {
		broken     bool
		field, why string
	}{
		{o.Topic != ours.Topic || o.Topics != nil || o.TopicsPattern != "", "the topics", "set the listener's Topics"},
		{o.SubscriptionName != ours.SubscriptionName, "SubscriptionName", "set the listener's Name"},
		{o.Type != ours.Type || o.KeySharedPolicy != nil, "Type or KeySharedPolicy", "set the listener's Order"},
		{o.SubscriptionInitialPosition != ours.SubscriptionInitialPosition, "SubscriptionInitialPosition", "set the listener's Start"},
		{o.DLQ != nil || o.RetryEnable, "DLQ or RetryEnable", "set the listener's Policy"},
		{o.SubscriptionMode != pulsar.Durable, "SubscriptionMode", "unfinished messages would be lost"},
		{o.AutoAckIncompleteChunk, "AutoAckIncompleteChunk", "it acknowledges messages that no handler has seen"},
		{o.Decryption != nil && o.Decryption.ConsumerCryptoFailureAction == crypto.ConsumerCryptoFailureActionDiscard, "ConsumerCryptoFailureAction to Discard", "it acknowledges messages that no handler has seen"},
		{!o.AckWithResponse, "AckWithResponse", "a commit must be confirmed"},
		{!o.EnableBatchIndexAcknowledgment, "EnableBatchIndexAcknowledgment", "finished messages of a batch would come back"},
		{o.MessageChannel != nil, "MessageChannel", "the listener reads the messages"},
		{o.EnableZeroQueueConsumer, "EnableZeroQueueConsumer", "it cannot read batches; set ReceiverQueueSize to 1"},
		{o.MaxReconnectToBroker != nil || o.BackOffPolicyFunc != nil, "MaxReconnectToBroker or BackOffPolicyFunc", "the listener reconnects by itself, until it is stopped"},
	} {
		if rule.broken {
			errs = append(errs, fmt.Errorf("pulsar: Broker.Consumer must not change %s: %s", rule.field, rule.why))
		}
	}
	return o, errors.Join(errs...)
}

// checkConsumer tries the user's edits on the first topic, so that a mistake is named once
// and before anything is created.
func (s *settings) checkConsumer(sub driver.Subscription) error {
	sources := sourcesOf(sub, nil)
	if len(sources) == 0 {
		return nil
	}
	_, err := s.consumerOptions(pulsar.ConsumerOptions{
		Topic:                       sources[0].topic,
		SubscriptionName:            sub.Group,
		Type:                        sources[0].linkType(),
		SubscriptionInitialPosition: sources[0].start,
	})
	return err
}
