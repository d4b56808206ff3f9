package kafka

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A source is a topic that the consumer reads.
type source struct {
	name    string
	id      topicID
	leaders map[int32]int32

	// Both are nil for one of the listener's own topics.
	retry   *retryTopic
	redrive *wire.Chain // whose dead letters return through it

	optional bool // its deletion does not end the listener
	late     bool // it appeared after the group began, so no start position applies

	partitions    atomic.Int64
	timestampType atomic.Int32 // of the last record fetched
}

func newSource(topic *topicInfo, retry *retryTopic) *source {
	s := &source{name: topic.name, id: topic.id, leaders: topic.leaders, retry: retry, optional: retry != nil && retry.stray}
	s.partitions.Store(int64(topic.partitions))
	return s
}

// internal reports whether the topic holds records that have come back.
func (s *source) internal() bool { return s.retry != nil || s.redrive != nil }

// origin is the topic on which its records were first received.
func (s *source) origin() string {
	switch {
	case s.retry != nil:
		return s.retry.chain.Topic
	case s.redrive != nil:
		return s.redrive.Topic
	}
	return s.name
}

// sources are the topics that a consumer reads now.
type sources struct {
	// leaving is held until the client has forgotten a topic, so that its namesake is not forgotten too.
	leaving longLock

	mu     sync.RWMutex
	byName map[string]*source
}

// named is nil for a topic that is not read, or no longer.
func (ss *sources) named(topic string) *source {
	ss.mu.RLock()
	defer ss.mu.RUnlock()
	return ss.byName[topic]
}

func (ss *sources) all() []*source {
	ss.mu.RLock()
	defer ss.mu.RUnlock()
	return slices.Collect(maps.Values(ss.byName))
}

// add reports false if the topic is read already.
func (ss *sources) add(s *source) bool {
	ss.leaving.Lock()
	defer ss.leaving.Unlock()
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.byName[s.name] != nil {
		return false
	}
	ss.byName[s.name] = s
	return true
}

func (ss *sources) remove(topic string) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	delete(ss.byName, topic)
}

// leaders counts the brokers that lead the sources' partitions.
func (ss *sources) leaders() int {
	leaders := map[int32]bool{}
	for _, s := range ss.all() {
		for _, leader := range s.leaders {
			leaders[leader] = true
		}
	}
	return len(leaders)
}

func sourceNames(sources []*source) []string {
	names := make([]string, len(sources))
	for i, s := range sources {
		names[i] = s.name
	}
	return names
}

// begin has the client read sources that have been added.
func (c *consumer) begin(ctx context.Context, added []*source) {
	if c.fixed() {
		c.beginFixed(ctx, added)
		return
	}
	c.conn.AddConsumeTopics(sourceNames(added)...)
}

// abandon stops reading an optional source that has been deleted, or a dispensable one that is denied.
func (c *consumer) abandon(s *source) {
	if !s.internal() {
		const message = "a topic that the pattern matched was deleted, with any records left in it; the listener goes on without it"
		defer c.sub.Report(driver.NewEvent(driver.RiskySetting, message, nil).At(s.name, -1, -1))
	}
	c.sources.leaving.Lock()
	defer c.sources.leaving.Unlock()

	c.member.mu.Lock()
	c.sources.remove(s.name)
	held := slices.AppendSeq(c.claims.partitions(), maps.Keys(c.member.suspended))
	held = slices.DeleteFunc(held, func(tp topicPartition) bool { return tp.topic != s.name })
	c.lose(c.claims.among(held))
	c.unsuspend(held)
	c.member.mu.Unlock()
	c.conn.PurgeTopicsFromConsuming(s.name)
}

// readerOf returns the member that would read the source, or nil if the team has none in its group.
func (t *team) readerOf(s *source) *consumer {
	if s.retry == nil {
		return t.lead()
	}
	return t.memberIn(t.lead().set.spring.groupOf(s.retry))
}

// add gives each source to its reader, and returns those that were new to each.
func (t *team) add(sources []*source) map[*consumer][]*source {
	added := map[*consumer][]*source{}
	for _, s := range sources {
		if reader := t.readerOf(s); reader.sources.add(s) {
			added[reader] = append(added[reader], s)
		}
	}
	return added
}

// extend has a running team read more sources, each of which must have a reader. Every
// topic that is found after the start comes in this way.
func (t *team) extend(ctx context.Context, sources ...*source) {
	for reader, added := range t.add(sources) {
		reader.begin(ctx, added)
	}
}

func (t *team) reads(topic string) bool {
	return slices.ContainsFunc(t.members, func(c *consumer) bool { return c.sources.named(topic) != nil })
}

// subscription is the listener's, with the topics that it reads now.
func (t *team) subscription() driver.Subscription {
	lead := t.lead()
	return withTopics(lead.sub, sourceNames(slices.DeleteFunc(lead.sources.all(), (*source).internal))...)
}

func withTopics(sub driver.Subscription, topics ...string) driver.Subscription {
	sub.Topics = topics
	return sub
}
