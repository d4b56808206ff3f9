package kafka

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
)

var _ driver.Planner = (*Broker)(nil)

// Needs implements [driver.Planner]. Programs call Listener.Needs instead.
//
// The kinds are "topic", "group" and "transactional-id", and the operations are spelt as
// in "READ". One that another implies is left out. A topic's Purpose says how many
// partitions to give it, and begins with "optional" if the listener runs without it.
func (b *Broker) Needs(sub driver.Subscription) ([]driver.Need, error) {
	set, err := b.settings()
	if err = errors.Join(err, checkSubscription(sub, set)); err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	needs := set.needs(withFixedTopics(sub))
	if sub.Pattern != nil {
		needs = append(needs, set.patternNeeds(sub)...)
	}
	return merge(needs), nil
}

// needs lists what the subscription needs in order to read its Topics, with repeats.
func (s *settings) needs(sub driver.Subscription) []driver.Need {
	var needs []driver.Need
	for _, use := range append(topicUses(s, sub), redriveUses(sub)...) {
		needs = append(needs, s.topicNeed(use))
	}
	needs = append(needs, groupNeed(sub.Group, "consumer group"))
	for _, retry := range s.spring.retryTopics(sub) {
		if group := s.spring.groupOf(retry); group != sub.Group {
			needs = append(needs, groupNeed(group, "consumer group of retry topics"))
		}
	}
	if sub.ExactlyOnce {
		needs = append(needs, driver.Need{
			Kind: "transactional-id", Name: transactionalID(sub.Group, ""), Prefix: true,
			Operations: operationNames(kmsg.ACLOperationWrite), Purpose: "transactions of ExactlyOnce",
		})
	}
	return needs
}

func groupNeed(name, purpose string) driver.Need {
	return driver.Need{Kind: "group", Name: name, Operations: operationNames(kmsg.ACLOperationRead), Purpose: purpose}
}

func (s *settings) topicNeed(use topicUse) driver.Need {
	need := driver.Need{Kind: "topic", Name: use.name, Operations: operationNames(use.operations...), Purpose: use.role}
	if use.spec == nil {
		need.Purpose = "source topic"
		return need
	}
	if !s.noCreate {
		need.Operations = append(need.Operations, kmsg.ACLOperationCreate.String())
		if use.grows {
			need.Operations = append(need.Operations, kmsg.ACLOperationAlter.String())
		}
	}
	sources := make([]*topicInfo, len(use.sources))
	for i, name := range use.sources {
		sources[i] = s.asDeclared(name)
	}
	spec := use.spec(sources)
	need.Configs = maps.Clone(spec.Configs)
	need.Purpose += layout(spec, sources)
	return need
}

// asDeclared is all that is known of a topic without asking the cluster.
func (s *settings) asDeclared(name string) *topicInfo {
	topic := &topicInfo{name: name}
	if i := slices.IndexFunc(s.declared, func(spec Topic) bool { return spec.Name == name }); i >= 0 {
		topic.partitions, topic.configs = s.declared[i].Partitions, s.declared[i].Configs
	}
	return topic
}

// layoutMark sets a topic's layout apart from its role, in a Purpose.
const layoutMark = ", with "

// layout says how a topic is to be partitioned and replicated, unless the cluster's defaults do.
func layout(spec Topic, sources []*topicInfo) string {
	var text string
	switch unknown := slices.ContainsFunc(sources, func(source *topicInfo) bool { return source.partitions == 0 }); {
	case unknown && len(sources) == 1 && spec.Partitions == 0:
		text = layoutMark + "as many partitions as " + sources[0].name
	case unknown && len(sources) > 1:
		text = layoutMark + "as many partitions as the widest source topic"
	case spec.Partitions > 0:
		text = fmt.Sprintf("%spartitions=%d", layoutMark, spec.Partitions)
	}
	if spec.Replication > 0 {
		text += fmt.Sprintf("%sreplication=%d", layoutMark, spec.Replication)
	}
	return text
}

// merge leaves one need for each resource. The first to give configs wins, as the first to create does.
func merge(needs []driver.Need) []driver.Need {
	var merged []driver.Need
	for _, need := range needs {
		i := slices.IndexFunc(merged, func(n driver.Need) bool { return n.Kind == need.Kind && n.Name == need.Name && n.Prefix == need.Prefix })
		if i < 0 {
			merged = append(merged, need)
			continue
		}
		merged[i].Operations = append(merged[i].Operations, need.Operations...)
		if !strings.Contains(merged[i].Purpose, need.Purpose) {
			merged[i].Purpose += "; " + need.Purpose
		}
	}
	for i := range merged {
		merged[i].Operations = fewest(merged[i].Operations)
	}
	return merged
}

// fewest sorts operations, and drops those that are repeated or implied.
func fewest(operations []string) []string {
	operations = slices.Compact(slices.Sorted(slices.Values(operations)))
	implyDescribe := operationNames(kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationAlter)
	if !slices.ContainsFunc(operations, func(op string) bool { return slices.Contains(implyDescribe, op) }) {
		return operations
	}
	return slices.DeleteFunc(operations, func(op string) bool { return op == kmsg.ACLOperationDescribe.String() })
}

func operationNames(operations ...kmsg.ACLOperation) []string {
	names := make([]string, len(operations))
	for i, op := range operations {
		names[i] = op.String()
	}
	return names
}
