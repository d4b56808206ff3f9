package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// strayPatience bounds the search for strays, so that a slow one cannot fail the start.
const strayPatience = 5 * time.Second

// findStrays returns the retry topics that earlier settings left, and their descriptions.
// It reports what it cannot see or read, since the current delays work without.
func findStrays(ctx context.Context, a *admin, spring *SpringRetry, sub driver.Subscription) ([]*retryTopic, map[string]*topicInfo) {
	bounded, cancel := context.WithTimeout(ctx, strayPatience)
	defer cancel()
	strays, topics, err := a.listStrays(bounded, spring, sub)
	if err != nil {
		if ctx.Err() == nil {
			a.report(driver.NewEvent(driver.RiskySetting, "the search for the retry topics of removed delays failed, so any records there wait until the next start", err))
		}
		return nil, nil
	}
	return slices.DeleteFunc(strays, func(stray *retryTopic) bool {
		topic := topics[stray.Name]
		err := topic.check("retry topic", kmsg.ACLOperationRead)
		if err == nil {
			err = a.findReader(bounded, stray)
		}
		if err != nil && !topic.missing() {
			a.report(driver.NewEvent(driver.RiskySetting, "what may be a retry topic from earlier settings is left unread", err).At(stray.Name, -1, -1))
		}
		return err != nil
	}), topics
}

// listStrays returns the topics that are named like strays, and their descriptions.
func (a *admin) listStrays(ctx context.Context, spring *SpringRetry, sub driver.Subscription) ([]*retryTopic, map[string]*topicInfo, error) {
	names, err := a.list(ctx)
	if err != nil {
		return nil, nil, err
	}
	strays := straysAmong(names, spring, sub)
	topics, err := a.locate(ctx, false, namesOf(strays)...)
	return strays, topics, err
}

// findReader sets the group that a stray is read in. Spring's names hold no group, so
// only a stored offset tells the listener's own stray from another's retry topic.
func (a *admin) findReader(ctx context.Context, stray *retryTopic) error {
	if stray.chain.Spring == nil {
		return nil
	}
	var failed error
	for _, group := range []string{stray.Group, stray.chain.Group} { // the second under OneGroup
		offsets, err := a.offsetsOf(ctx, group)
		if len(offsets[stray.Name]) > 0 {
			stray.Group = group
			return nil
		}
		failed = errors.Join(failed, err)
	}
	return errors.Join(failed, fmt.Errorf("neither group %q nor %q shows an offset there, so it seems to be another listener's: store one to have it read",
		stray.Group, stray.chain.Group))
}

func (a *admin) offsetsOf(ctx context.Context, group string) (kadm.OffsetResponses, error) {
	offsets, err := kadm.NewClient(a.client).FetchOffsets(ctx, group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("read the offsets of group %q: %w", group, err)
	}
	return offsets, nil
}

// straysAmong looks under Hearken's names and Spring's, as SpringRetry may have been added or dropped.
func straysAmong(names []string, spring *SpringRetry, sub driver.Subscription) []*retryTopic {
	taken := slices.Concat(sub.Topics, namesOf(spring.retryTopics(sub)), slices.Collect(maps.Keys(deadLetterSources(sub, spring))))
	var strays []*retryTopic
	for _, source := range sub.Topics {
		for _, scheme := range []*SpringRetry{nil, spring, {}} {
			chain := scheme.chain(sub, source)
			for _, topic := range topicsAmong(names, chain) {
				if !slices.Contains(taken, topic.Name) {
					taken = append(taken, topic.Name)
					strays = append(strays, &retryTopic{RetryTopic: topic, chain: chain, stray: true})
				}
			}
		}
	}
	return strays
}

// topicsAmong returns the named topics that the chain has, or would have with other delays.
func topicsAmong(names []string, chain *wire.Chain) []wire.RetryTopic {
	topics := slices.DeleteFunc(chain.Topics(), func(topic wire.RetryTopic) bool { return !slices.Contains(names, topic.Name) })
	for _, name := range names {
		if topic, ok := chain.Stray(name); ok {
			topics = append(topics, topic)
		}
	}
	return topics
}

func namesOf(topics []*retryTopic) []string {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = topic.Name
	}
	return names
}
