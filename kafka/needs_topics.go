package kafka

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A topicUse is one thing that a subscription does with a topic. provision acts on
// it, and [Broker.Needs] lists it.
type topicUse struct {
	name, role string
	operations []kmsg.ACLOperation

	// spec says how to create the topic, given its sources. It is nil for one that is never created.
	spec    func(sources []*topicInfo) Topic
	sources []string // whose records it takes
	grows   bool     // missing partitions are added

	// provide checks the topic, and creates it if it may.
	provide func(context.Context, *provisioner) error
}

// topicUses lists what the subscription does with topics, each after its sources.
func topicUses(set *settings, sub driver.Subscription) []topicUse {
	var uses []topicUse
	for _, spec := range set.declared {
		uses = append(uses, declaredUse(spec))
	}
	for _, name := range sub.Topics {
		uses = append(uses, sourceUse(name))
	}
	deadLetters := deadLetterSources(sub, set.spring)
	for _, name := range slices.Sorted(maps.Keys(deadLetters)) {
		uses = append(uses, deadLetterUse(name, deadLetters[name]))
	}
	for _, retry := range set.spring.retryTopics(sub) {
		uses = append(uses, retryUse(retry))
	}
	return uses
}

func declaredUse(spec Topic) topicUse {
	return topicUse{
		name: spec.Name, role: "declared topic",
		operations: []kmsg.ACLOperation{kmsg.ACLOperationDescribe},
		spec:       func([]*topicInfo) Topic { return spec },
		grows:      spec.Partitions > 1,
		provide:    func(ctx context.Context, p *provisioner) error { return p.declare(ctx, spec) },
	}
}

func sourceUse(name string) topicUse {
	return topicUse{
		name: name, role: "topic",
		operations: []kmsg.ACLOperation{kmsg.ACLOperationRead},
		provide:    func(ctx context.Context, p *provisioner) error { return p.checkSource(ctx, name) },
	}
}

func deadLetterUse(name string, sources []string) topicUse {
	return topicUse{
		name: name, role: "dead-letter topic",
		operations: []kmsg.ACLOperation{kmsg.ACLOperationWrite},
		spec:       func(sources []*topicInfo) Topic { return deadLetterSpec(name, sources...) },
		sources:    sources,
		provide:    func(ctx context.Context, p *provisioner) error { return p.ensureDeadLetter(ctx, name, sources) },
	}
}

func retryUse(retry *retryTopic) topicUse {
	return topicUse{
		name: retry.Name, role: "retry topic",
		operations: []kmsg.ACLOperation{kmsg.ACLOperationRead, kmsg.ACLOperationWrite},
		spec:       func(sources []*topicInfo) Topic { return retrySpec(retry, sources[0]) },
		sources:    []string{retry.chain.Topic},
		provide:    func(ctx context.Context, p *provisioner) error { return p.ensureRetry(ctx, retry) },
	}
}

// redriveUses are not for provision, since the listener starts without them: a [lookout] provides them.
func redriveUses(sub driver.Subscription) []topicUse {
	if sub.NoDeadLetter {
		return nil
	}
	var uses []topicUse
	for _, source := range sub.Topics {
		uses = append(uses, topicUse{
			name: wire.RedriveTopic(sub.Group, source), role: "optional " + redriveRole,
			operations: []kmsg.ACLOperation{kmsg.ACLOperationRead, kmsg.ACLOperationWrite},
			spec:       func(sources []*topicInfo) Topic { return redriveSpec(sub, sources[0]) },
			sources:    []string{source},
		})
	}
	return uses
}
