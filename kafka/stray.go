package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
)

// strayPatience bounds the search for strays, so that a slow one cannot fail the start.
const strayPatience = 5 * time.Second

// findStrays returns the retry topics that earlier delays left, and their descriptions.
// It reports what it cannot see or read, since the current delays work without.
func findStrays(ctx context.Context, a *admin, spring *SpringRetry, sub driver.Subscription) ([]*retryTopic, map[string]*topicInfo) {
	bounded, cancel := context.WithTimeout(ctx, strayPatience)
	defer cancel()
	names, err := a.list(bounded)
	strays := straysAmong(names, spring, sub)
	var topics map[string]*topicInfo
	if err == nil {
		topics, err = a.locate(bounded, false, namesOf(strays)...)
	}
	if err != nil {
		if ctx.Err() == nil {
			a.report(driver.NewEvent(driver.RiskySetting, "the search for the retry topics of removed delays failed, so any records there wait until the next start", err))
		}
		return nil, nil
	}
	return slices.DeleteFunc(strays, func(stray *retryTopic) bool {
		topic := topics[stray.Name]
		err := topic.check("retry topic", kmsg.ACLOperationRead)
		if err == nil && spring != nil {
			err = a.checkHasRead(bounded, spring.groupOf(stray), stray.Name)
		}
		if err != nil && !topic.missing() {
			a.report(driver.NewEvent(driver.RiskySetting, "what may be the retry topic of a removed delay is left unread", err).At(stray.Name, -1, -1))
		}
		return err != nil
	}), topics
}

// checkHasRead tells a group's own stray from another group's retry topic, which
// Spring's names do not.
func (a *admin) checkHasRead(ctx context.Context, group, topic string) error {
	offsets, err := kadm.NewClient(a.client).FetchOffsets(ctx, group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("read the offsets of group %q: %w", group, err)
	}
	if len(offsets[topic]) == 0 {
		return fmt.Errorf("group %q has no offset there, so it seems to be another listener's: store one to have it read", group)
	}
	return nil
}

func straysAmong(names []string, spring *SpringRetry, sub driver.Subscription) []*retryTopic {
	taken := slices.Concat(sub.Topics, namesOf(spring.retryTopics(sub)), []string{sub.DeadLetter})
	var strays []*retryTopic
	for _, source := range sub.Topics {
		chain := spring.chain(sub, source)
		for _, name := range names {
			if topic, ok := chain.Stray(name); ok && !slices.Contains(taken, name) {
				taken = append(taken, name)
				strays = append(strays, &retryTopic{RetryTopic: topic, chain: chain, stray: true})
			}
		}
	}
	return strays
}

func namesOf(topics []*retryTopic) []string {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = topic.Name
	}
	return names
}

// abandon stops reading a stray that has been deleted, which is how one is retired.
func (c *consumer) abandon(topic string) {
	c.member.mu.Lock()
	c.lose(c.claims.among(slices.DeleteFunc(c.claims.partitions(), func(tp topicPartition) bool { return tp.topic != topic })))
	c.member.mu.Unlock()
	c.conn.PurgeTopicsFromConsuming(topic)
}
