package wire

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Chain is the way from one source topic through a group's retry topics to the
// dead-letter topic.
type Chain struct {
	Group, Topic string
	Delays       []time.Duration

	// Spring selects the names and headers of Spring's retry topics. Nil means our own.
	Spring *SpringNames
}

// A RetryTopic is where records wait for one delay.
type RetryTopic struct {
	Name string

	// Group reads it: the chain's own, or under Spring's names that plus the topic's suffix.
	Group string

	// Delay is in whole milliseconds. It is zero for a stray topic with one of Spring's
	// names, which may hold an index as well as a delay.
	Delay time.Duration

	// The first and last stages that it serves, from 1. Both are zero for a stray topic.
	first, last int
}

// Topics lists the chain's retry topics, each once, in the order of their first use.
func (c Chain) Topics() []RetryTopic {
	var topics []RetryTopic
	for i := range c.Delays {
		topic := c.topicFor(i)
		at := slices.IndexFunc(topics, func(t RetryTopic) bool { return t.Name == topic.Name })
		if at < 0 {
			at, topic.first = len(topics), i+1
			topics = append(topics, topic)
		}
		topics[at].last = i + 1
	}
	return topics
}

// topicFor names the topic of Delays[i].
func (c Chain) topicFor(i int) RetryTopic {
	ms := millis(c.Delays[i])
	if c.Spring != nil {
		return c.springTopic(c.Spring.suffixFor(c.Delays, i), ms)
	}
	return c.ownTopic(ms)
}

// Stray recognises a retry topic that this chain would have with other Delays, and
// does not have with these. Spring's names hold no group, so under them the topic may
// be another group's.
func (c Chain) Stray(name string) (RetryTopic, bool) {
	topic, ok := c.parseTopic(name)
	if !ok || slices.ContainsFunc(c.Topics(), func(t RetryTopic) bool { return t.Name == name }) {
		return RetryTopic{}, false
	}
	return topic, true
}

func (c Chain) parseTopic(name string) (RetryTopic, bool) {
	if c.Spring != nil {
		suffix, ok := strings.CutPrefix(name, c.Topic)
		return c.springTopic(suffix, 0), ok && c.Spring.isRetrySuffix(suffix) && name != c.DeadLetterTopic()
	}
	ms, ok := parseNumber(name[strings.LastIndexByte(name, '.')+1:])
	if !ok {
		return RetryTopic{}, false
	}
	topic := c.ownTopic(ms)
	return topic, topic.Name == name
}

// DeadLetterTopic is where the chain ends.
func (c Chain) DeadLetterTopic() string {
	if c.Spring != nil && c.Spring.DeadLetterSuffix != "" {
		return c.Topic + c.Spring.DeadLetterSuffix
	}
	return DeadLetterTopic(c.Topic)
}

func (c Chain) ownTopic(ms int64) RetryTopic {
	return RetryTopic{Name: c.stem() + retryInfix + strconv.FormatInt(ms, 10), Group: c.Group, Delay: time.Duration(ms) * time.Millisecond}
}

func (c Chain) springTopic(suffix string, ms int64) RetryTopic {
	return RetryTopic{Name: c.Topic + suffix, Group: c.Group + suffix, Delay: time.Duration(ms) * time.Millisecond}
}

const (
	retryInfix = ".retry."
	maxMillis  = int64(math.MaxInt64 / time.Millisecond)

	// maxStem leaves room, in the 249 characters of a topic's name, for the 13 digits of maxMillis.
	maxStem = 249 - len(retryInfix) - 13
)

// stem is the start of our own topics' names. If it had to be altered to be legal, or a
// dot in the group hides where the topic begins, a digest keeps it apart from others.
func (c Chain) stem() string {
	wanted := c.Group + "." + c.Topic
	legal := strings.Map(legalInTopic, wanted)
	if legal == wanted && len(legal) <= maxStem && !strings.Contains(c.Group, ".") {
		return legal
	}
	digest := sha256.Sum256([]byte(c.Group + "\x00" + c.Topic))
	mark := fmt.Sprintf("-%x", digest[:6])
	return legal[:min(len(legal), maxStem-len(mark))] + mark
}

func legalInTopic(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '.' || r == '_' {
		return r
	}
	return '-'
}

// millis rounds up, so that no wait is cut short.
func millis(d time.Duration) int64 {
	ms := d.Milliseconds()
	if d%time.Millisecond > 0 {
		ms++
	}
	return min(ms, maxMillis)
}

// parseNumber reads a delay or an index, in the one form that a name gives it.
func parseNumber(s string) (int64, bool) {
	n, err := strconv.ParseInt(s, 10, 64)
	return n, err == nil && 0 <= n && n <= maxMillis && strconv.FormatInt(n, 10) == s
}
