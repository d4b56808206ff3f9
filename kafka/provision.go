package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A provisioner brings the cluster to what a listener needs. It carries on past
// a problem, so that one error can name them all.
type provisioner struct {
	*admin
	topics   map[string]*topicInfo
	named    map[string]bool // topics that already have a problem
	problems []error
}

// provision declares the topics, and checks and completes what sub reads and
// writes. It returns all of those topics.
func provision(ctx context.Context, a *admin, set *settings, sub driver.Subscription) (map[string]*topicInfo, error) {
	uses := topicUses(set, sub)
	names := make([]string, len(uses))
	for i, use := range uses {
		names[i] = use.name
	}
	topics, err := a.describe(ctx, false, names...)
	if err != nil {
		return nil, err
	}

	p := provisioner{admin: a, topics: topics, named: map[string]bool{}}
	for _, use := range uses {
		if !p.named[use.name] {
			problem := use.provide(ctx, &p)
			p.note(use.name, cmp.Or(topics[use.name].denial(use.role, operationsOn(use.name, uses)...), problem))
		}
	}
	if sub.ExactlyOnce {
		p.problems = append(p.problems, a.probeTransactions(ctx, sub.Group))
	}
	return topics, errors.Join(p.problems...)
}

// operationsOn gathers what all the uses of a topic do with it.
func operationsOn(topic string, uses []topicUse) []kmsg.ACLOperation {
	var operations []kmsg.ACLOperation
	for _, use := range uses {
		if use.name == topic {
			operations = append(operations, use.operations...)
		}
	}
	return operations
}

// deadLetterSources maps each dead-letter topic to the topics that feed it.
func deadLetterSources(sub driver.Subscription, spring *SpringRetry) map[string][]string {
	if sub.NoDeadLetter {
		return nil
	}
	sources := map[string][]string{}
	for _, topic := range sub.Topics {
		name := cmp.Or(sub.DeadLetter, spring.chain(sub, topic).DeadLetterTopic())
		sources[name] = append(sources[name], topic)
	}
	return sources
}

func (p *provisioner) note(topic string, problem error) {
	if problem != nil && !p.named[topic] {
		p.named[topic] = true
		p.problems = append(p.problems, problem)
	}
}

// keep remembers the newer description of a topic.
func (p *provisioner) keep(topic *topicInfo, err error) error {
	if err == nil {
		p.topics[topic.name] = topic
	}
	return err
}

func (p *provisioner) declare(ctx context.Context, spec Topic) error {
	if p.topics[spec.Name].missing() {
		if err := p.keep(p.create(ctx, spec, "declared topic")); err != nil {
			return err
		}
	}
	topic := p.topics[spec.Name]
	if err := topic.check("declared topic", kmsg.ACLOperationDescribe); err != nil || topic.partitions >= spec.Partitions {
		return err
	}
	return p.keep(p.grow(ctx, topic, spec.Partitions))
}

func (p *provisioner) checkSource(ctx context.Context, name string) error {
	if kerr.IsRetriable(p.topics[name].err) && !p.named[name] {
		if err := p.keep(p.await(ctx, name, 1, false, newTopicPatience)); err != nil {
			return err
		}
	}
	if p.topics[name].missing() {
		return fmt.Errorf("topic %q does not exist: check the name, create it, or declare it in Broker.Topics", name)
	}
	return p.topics[name].check("topic", kmsg.ACLOperationRead)
}

func (p *provisioner) ensureDeadLetter(ctx context.Context, name string, sourceNames []string) error {
	const role = "dead-letter topic"
	var sources []*topicInfo
	for _, source := range sourceNames {
		sources = append(sources, p.topics[source])
	}
	topic, err := p.ensure(ctx, role, deadLetterSpec(name, sources...), sources...)
	if topic != nil {
		p.warn(role, topic, risks(topic, "dead letters", []string{"retention.ms", "retention.bytes"}, sources...))
	}
	return err
}

// ensure returns a topic that failed records of the sources can be written to, or nil.
func (p *provisioner) ensure(ctx context.Context, role string, spec Topic, sources ...*topicInfo) (*topicInfo, error) {
	if p.topics[spec.Name].missing() {
		if !p.noCreate && slices.ContainsFunc(sources, func(source *topicInfo) bool { return p.named[source.name] }) {
			return nil, nil // a misspelt source should leave no topic behind
		}
		if err := p.keep(p.create(ctx, spec, role)); err != nil {
			return nil, err
		}
	}
	topic := p.topics[spec.Name]
	if err := topic.check(role, kmsg.ACLOperationWrite); err != nil {
		return nil, err
	}
	if strings.Contains(topic.configs["cleanup.policy"], "compact") {
		return nil, fmt.Errorf("%s %q is compacted, so one record would erase another of its key: set its cleanup.policy to delete", role, topic.name)
	}
	return topic, nil
}

func (p *provisioner) warn(role string, topic *topicInfo, risks []string) {
	for _, risk := range risks {
		p.report(driver.NewEvent(driver.RiskySetting, fmt.Sprintf("%s %q %s", role, topic.name, risk), nil).At(topic.name, -1, -1))
	}
}

// check says why the topic cannot be used for the operation, if it cannot.
func (t *topicInfo) check(role string, op kmsg.ACLOperation) error {
	switch {
	case t.denies(op):
		return t.denial(role, op)
	case t.missing():
		return fmt.Errorf("%s %q does not exist: check the name, or create it: %w", role, t.name, t.err)
	case t.err != nil:
		return fmt.Errorf("%s %q: %w", role, t.name, t.err)
	}
	return nil
}

// denial names those of the operations that the broker refuses. It is nil if there are none.
func (t *topicInfo) denial(role string, operations ...kmsg.ACLOperation) error {
	denied := slices.DeleteFunc(slices.Clone(operations), func(op kmsg.ACLOperation) bool { return !t.denies(op) })
	if len(denied) == 0 {
		return nil
	}
	grants := strings.Join(fewest(operationNames(denied...)), " and ")
	return fmt.Errorf("%s %q is denied: grant %s on it: %w", role, t.name, grants, kerr.TopicAuthorizationFailed)
}

// deadLetterSpec is a topic that can hold any record of the sources, for ever.
func deadLetterSpec(name string, sources ...*topicInfo) Topic {
	// A source that hides its limit may admit as much as a broker takes in a request.
	const largestRequest = 100 << 20
	var partitions int
	var limit int64
	for _, source := range sources {
		partitions = max(partitions, source.partitions)
		limit = max(limit, int64(cmp.Or(source.limit(), largestRequest)))
	}
	// The extra quarter is for a record that its producer compressed better than we do.
	limit = min(limit+limit/4+int64(wire.HeaderBudget), math.MaxInt32)
	configs := keptForever()
	configs["max.message.bytes"] = strconv.FormatInt(limit, 10)
	return Topic{Name: name, Partitions: partitions, Configs: configs}
}

// keptForever returns the configs of a topic that loses no record.
func keptForever() map[string]string {
	return map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
}

// risks says how the topic may lose its contents. The unlimited configs should be -1.
func risks(topic *topicInfo, contents string, unlimited []string, sources ...*topicInfo) []string {
	if topic.configs == nil {
		return []string{"may be compacted or may expire records: grant DESCRIBE_CONFIGS on it to have that checked"}
	}
	var risks []string
	for _, key := range unlimited {
		if value := topic.configs[key]; value != "" && value != "-1" {
			risks = append(risks, fmt.Sprintf("has %s=%s, so %s expire: set it to -1 to keep them", key, value, contents))
		}
	}
	for _, source := range sources {
		if limit := topic.limit(); limit > 0 && limit < source.limit() {
			risks = append(risks, fmt.Sprintf("has max.message.bytes=%d, below the %d of %q, so a large record would stop the listener: raise it",
				limit, source.limit(), source.name))
		}
	}
	return risks
}
