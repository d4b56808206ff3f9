package kafka

import (
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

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
	chain := &wire.Chain{Group: sub.Group, Topic: topic, Delays: sub.Later}
	if s != nil {
		chain.Spring = &wire.SpringNames{
			ByIndex:          s.ByIndex,
			MultipleTopics:   s.MultipleTopics,
			RetrySuffix:      s.RetrySuffix,
			DeadLetterSuffix: s.DeadLetterSuffix,
		}
	}
	return chain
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

// A returnedRun is [driver.Records] as they were first received.
type returnedRun struct {
	driver.Slice
	offsets []int64 // in the retry topic
}

func (r *returnedRun) Offset(i int) int64 { return r.offsets[i] }

// restore puts the records into fetched as they were first received. It copies them:
// they may wait for days, and would keep alive the failure headers, which no buffer counts.
func (t *retryTopic) restore(fetched *driver.Fetched, records []*kgo.Record) {
	returned := &returnedRun{make(driver.Slice, len(records)), make([]int64, len(records))}
	fetched.Records, fetched.Histories, fetched.Bytes = returned, make([]driver.History, len(records)), 0
	now := time.Now()
	for i, record := range records {
		rec := &returned.Slice[i]
		readRecord(record, rec)
		returned.offsets[i] = record.Offset
		fetched.Histories[i] = t.chain.Restore(rec, t.RetryTopic, now)
		detach(rec)
		fetched.Bytes += rec.Size()
	}
}

// detach makes a record share no memory with its fetch.
func detach(rec *driver.Record) {
	bytes := make(arena, 0, rec.Size())
	rec.Key, rec.Body = bytes.clone(rec.Key), bytes.clone(rec.Body)
	var headers []driver.Header
	if len(rec.Headers) > 0 {
		headers = make([]driver.Header, len(rec.Headers))
	}
	for i, header := range rec.Headers {
		headers[i] = driver.Header{Key: strings.Clone(header.Key), Value: bytes.clone(header.Value)}
	}
	rec.Headers = headers
}
