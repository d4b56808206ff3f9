package kafka

import (
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// SpringRetry mirrors the settings of Spring's @RetryableTopic that decide names.
// The zero value is the annotation's defaults.
type SpringRetry struct {
	// ByIndex is TopicSuffixingStrategy.SUFFIX_WITH_INDEX_VALUE.
	ByIndex bool

	// MultipleTopics is SameIntervalTopicReuseStrategy.MULTIPLE_TOPICS.
	MultipleTopics bool

	// RetrySuffix and DeadLetterSuffix are "-retry" and "-dlt" if empty.
	RetrySuffix, DeadLetterSuffix string

	// OneGroup reads the retry topics in the listener's own group, as Spring does
	// when only its consumer factory names the group. Otherwise each is read in a
	// group named after the listener and the topic's suffix.
	OneGroup bool
}

// chain is the way of a topic's failed records. s is nil for Hearken's own names.
func (s *SpringRetry) chain(sub driver.Subscription, topic string) *wire.Chain {
	return &wire.Chain{Group: sub.Group, Topic: topic, Delays: sub.Later, Spring: s.names()}
}

func (s *SpringRetry) names() *wire.SpringNames {
	if s == nil {
		return nil
	}
	return &wire.SpringNames{ByIndex: s.ByIndex, MultipleTopics: s.MultipleTopics, RetrySuffix: s.RetrySuffix, DeadLetterSuffix: s.DeadLetterSuffix}
}

// A retryTopic is where the records of a chain wait out one delay.
type retryTopic struct {
	wire.RetryTopic
	chain *wire.Chain
	stray bool // left by earlier settings; its Group is the one that has read it
}

// retryTopics lists the topics of the subscription's delays, each once.
func (s *SpringRetry) retryTopics(sub driver.Subscription) []*retryTopic {
	var topics []*retryTopic
	listed := map[string]bool{}
	for _, source := range sub.Topics {
		chain := s.chain(sub, source)
		for _, topic := range chain.Topics() {
			if !listed[topic.Name] {
				listed[topic.Name] = true
				topics = append(topics, &retryTopic{RetryTopic: topic, chain: chain})
			}
		}
	}
	return topics
}

// groupOf is the group in which the topic is read.
func (s *SpringRetry) groupOf(topic *retryTopic) string {
	if !topic.stray && s != nil && s.OneGroup {
		return topic.chain.Group
	}
	return topic.Group
}

// Retry implements [driver.Dialect].
func (c *consumer) Retry(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	return c.set.spring.chain(c.sub, rec.Topic).Retry(rec, fault, c.timestampType(rec.Topic))
}
