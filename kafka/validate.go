package kafka

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hearken-go/hearken/driver"
)

// parseSeeds accepts addresses as they are written in other clients' settings.
func parseSeeds(entries []string) ([]string, error) {
	var seeds []string
	for i, entry := range entries {
		if strings.Contains(entry, "@") {
			return nil, fmt.Errorf("entry %d of Broker.Seeds holds credentials: give host:port alone, and kgo.SASL in Broker.Options", i)
		}
		for seed := range strings.FieldsFuncSeq(entry, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			if _, address, ok := strings.Cut(seed, "://"); ok {
				seed = address
			}
			seeds = append(seeds, strings.TrimSuffix(seed, "/"))
		}
	}
	if len(seeds) == 0 || slices.Contains(seeds, "") {
		return nil, errors.New(`no address in Broker.Seeds: name a broker, such as "localhost:9092"`)
	}
	return seeds, nil
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

func checkTopicName(name string) error {
	if !topicName.MatchString(name) || len(name) > 249 || name == "." || name == ".." {
		return fmt.Errorf("%q is not a topic name: use 1 to 249 letters, digits, dots, hyphens and underscores", name)
	}
	return nil
}

func checkDeclarations(topics []Topic) error {
	var problems []error
	for i, topic := range topics {
		problem := func(err error) { problems = append(problems, fmt.Errorf("in Broker.Topics[%d]: %w", i, err)) }
		if err := checkTopicName(topic.Name); err != nil {
			problem(err)
		}
		if topic.Partitions < 0 || topic.Partitions > math.MaxInt32 {
			problem(fmt.Errorf("%d is out of range for Partitions: use 0 for the cluster's default", topic.Partitions))
		}
		if topic.Replication < 0 || topic.Replication > math.MaxInt16 {
			problem(fmt.Errorf("%d is out of range for Replication: use 0 for the cluster's default", topic.Replication))
		}
		if slices.ContainsFunc(topics[:i], func(t Topic) bool { return t.Name == topic.Name }) {
			problem(fmt.Errorf("%q is declared twice: keep one", topic.Name))
		}
	}
	return errors.Join(problems...)
}

func checkReplyTopic(name string) error {
	if err := checkTopicName(name); name != "" && err != nil {
		return fmt.Errorf("in Broker.ReplyTopic: %w", err)
	}
	return nil
}

// checkSubscription takes nil settings when they are wrong themselves.
func checkSubscription(sub driver.Subscription, set *settings) error {
	var problems []error
	var spring *SpringRetry
	if set != nil {
		spring = set.spring
	}
	if sub.Group == "" {
		problems = append(problems, errors.New("no consumer group: set Listener.Name"))
	}
	if sub = withFixedTopics(sub); len(sub.Topics) == 0 && sub.Pattern == nil {
		problems = append(problems, errors.New("no topic to read: set Listener.Topics, Pattern or Partitions"))
	}
	fixed := len(sub.Partitions) > 0
	if fixed && sub.ExactlyOnce {
		problems = append(problems, fmt.Errorf("with Partitions there is no group to fence a second process that reads them, "+
			"which ExactlyOnce rests on: use Listener.Topics: %w", errors.ErrUnsupported))
	}
	for _, topic := range sub.Topics {
		if err := checkTopicName(topic); err != nil {
			problems = append(problems, fmt.Errorf("in Listener.Topics: %w", err))
		} else if sub.DeadLetter == "" && !sub.NoDeadLetter && checkTopicName(spring.chain(sub, topic).DeadLetterTopic()) != nil {
			problems = append(problems, fmt.Errorf("the dead-letter name of topic %q would be too long or invalid: set Policy.DeadLetter", topic))
		}
	}
	if sub.DeadLetter != "" && !sub.NoDeadLetter {
		if err := checkTopicName(sub.DeadLetter); err != nil {
			problems = append(problems, fmt.Errorf("in Policy.DeadLetter: %w", err))
		} else if slices.Contains(sub.Topics, sub.DeadLetter) {
			problems = append(problems, fmt.Errorf("the listener reads %q, so dead letters there would loop: name another topic in Policy.DeadLetter", sub.DeadLetter))
		}
	}
	if len(problems) == 0 {
		problems = checkRetryTopics(sub, spring)
	}
	if set != nil && !fixed && sub.Grace > set.rebalanceTimeout {
		problems = append(problems, fmt.Errorf("a Grace of %v is above the rebalance timeout of %v, so the group would evict a draining member: "+
			"lower Listener.Grace or raise kgo.RebalanceTimeout in Broker.Options", sub.Grace, set.rebalanceTimeout))
	}
	return errors.Join(problems...)
}

func checkRetryTopics(sub driver.Subscription, spring *SpringRetry) []error {
	var problems []error
	deadLetters := deadLetterSources(sub, spring)
	for _, topic := range spring.retryTopics(sub) {
		if err := checkTopicName(topic.Name); err != nil {
			problems = append(problems, fmt.Errorf("a retry topic is named after Listener.Name or Broker.SpringRetry, and its source: %w", err))
		} else if slices.Contains(sub.Topics, topic.Name) || deadLetters[topic.Name] != nil {
			problems = append(problems, fmt.Errorf("%q is a retry topic of the listener, which reads it unasked: take it out of Listener.Topics and Policy.DeadLetter", topic.Name))
		}
	}
	return problems
}
