package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

// A topicID is zero on a cluster that gives none, as before Kafka 2.8.
type topicID [16]byte

func (id topicID) known() bool { return id != topicID{} }

// replaces reports whether a topic has been created again. An upgrade gives one its first id.
func (id topicID) replaces(old topicID) bool { return id != old && id.known() && old.known() }

// A topicInfo is what the cluster says of a topic.
type topicInfo struct {
	name       string
	err        error // the broker's code, if it has no such topic or will not say
	id         topicID
	partitions int
	leaders    map[int32]int32   // by partition
	operations int32             // a bit for each one that is allowed
	configs    map[string]string // nil if they may not be read
}

func (t *topicInfo) missing() bool { return errors.Is(t.err, kerr.UnknownTopicOrPartition) }

// denies reports whether the broker is known to refuse the operation.
func (t *topicInfo) denies(op kmsg.ACLOperation) bool {
	if errors.Is(t.err, kerr.TopicAuthorizationFailed) {
		return true
	}
	const notReported = math.MinInt32
	return t.err == nil && t.operations != notReported && t.operations != 0 && t.operations&(1<<op) == 0
}

// limit is the size of the largest batch that the topic admits, or 0 if unknown.
func (t *topicInfo) limit() int {
	limit, _ := strconv.Atoi(t.configs["max.message.bytes"])
	return limit
}

// An admin looks topics up and creates them.
type admin struct {
	client   *kgo.Client
	noCreate bool
	report   func(driver.Event)
}

// locate has an entry for each name, without configs. It avoids kadm, which
// caches and fails as a whole if one topic is denied.
func (a *admin) locate(ctx context.Context, autoCreate bool, names ...string) (map[string]*topicInfo, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.AllowAutoTopicCreation = autoCreate
	req.IncludeTopicAuthorizedOperations = true
	topics := make(map[string]*topicInfo, len(names))
	for _, name := range names {
		if topics[name] == nil {
			topics[name] = &topicInfo{name: name, err: kerr.UnknownTopicOrPartition}
			req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
		}
	}
	if len(topics) == 0 {
		return topics, nil // an empty request would ask for every topic
	}
	resp, err := req.RequestWith(ctx, a.client)
	if err != nil {
		return nil, fmt.Errorf("look up topics: %w", explain(err))
	}
	for _, found := range resp.Topics {
		if found.Topic == nil || topics[*found.Topic] == nil {
			continue
		}
		topic := topics[*found.Topic]
		topic.err = kerr.ErrorForCode(found.ErrorCode)
		topic.id, topic.partitions, topic.operations = found.TopicID, len(found.Partitions), found.AuthorizedOperations
		topic.leaders = map[int32]int32{}
		for _, partition := range found.Partitions {
			topic.leaders[partition.Partition] = partition.Leader
		}
	}
	return topics, nil
}

// list names the topics that the client may describe.
func (a *admin) list(ctx context.Context) ([]string, error) {
	resp, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, a.client)
	if err != nil {
		return nil, fmt.Errorf("list topics: %w", explain(err))
	}
	var names []string
	for _, topic := range resp.Topics {
		if topic.Topic != nil {
			names = append(names, *topic.Topic)
		}
	}
	return names, nil
}

// configRetries gives a broker about a second to learn of a topic that another has shown.
const configRetries = 6

// describe is locate with the configs of those topics that allow it.
func (a *admin) describe(ctx context.Context, autoCreate bool, names ...string) (map[string]*topicInfo, error) {
	topics, err := a.locate(ctx, autoCreate, names...)
	if err != nil {
		return nil, err
	}
	for failures := 0; ; failures++ {
		early, err := a.readConfigs(ctx, topics)
		if err != nil {
			return nil, fmt.Errorf("read the configs of topics: %w", explain(err))
		}
		if !early || failures == configRetries {
			return topics, nil
		}
		pause.For(ctx, backoff(failures)) // the next request tells if ctx has ended
	}
}

// readConfigs fills in the configs that are lacking. It is early if it has asked a broker that is yet to learn of a topic.
func (a *admin) readConfigs(ctx context.Context, topics map[string]*topicInfo) (early bool, err error) {
	req := kmsg.NewPtrDescribeConfigsRequest()
	for name, topic := range topics {
		if topic.err == nil && topic.configs == nil {
			req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{
				ResourceType: kmsg.ConfigResourceTypeTopic,
				ResourceName: name,
				ConfigNames:  []string{"max.message.bytes", "cleanup.policy", "retention.ms", "retention.bytes"},
			})
		}
	}
	if len(req.Resources) == 0 {
		return false, nil
	}
	resp, err := req.RequestWith(ctx, a.client)
	if err != nil {
		return false, err
	}
	for _, resource := range resp.Resources {
		early = early || kerr.IsRetriable(kerr.ErrorForCode(resource.ErrorCode))
		topic := topics[resource.ResourceName]
		if topic == nil || resource.ErrorCode != 0 {
			continue
		}
		topic.configs = map[string]string{}
		for _, config := range resource.Configs {
			if config.Value != nil {
				topic.configs[config.Name] = *config.Value
			}
		}
	}
	return early, nil
}

// await describes a topic once it has the partitions, or as it is when patience
// runs out. News of a topic takes a moment to reach every broker.
func (a *admin) await(ctx context.Context, name string, partitions int, autoCreate bool, patience time.Duration) (*topicInfo, error) {
	deadline := time.Now().Add(patience)
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, 100*time.Millisecond) {
		topics, err := a.describe(ctx, autoCreate, name)
		if err != nil {
			return nil, err
		}
		topic := topics[name]
		early := kerr.IsRetriable(topic.err) || topic.err == nil && topic.partitions < partitions
		if !early || time.Now().After(deadline) {
			return topic, nil
		}
		if !pause.For(ctx, wait) {
			return nil, fmt.Errorf("wait for topic %q: %w", name, ctx.Err())
		}
	}
}

// probeGroup asks the group's coordinator for no offsets, to see that it answers. On
// a new cluster the first question is what brings a coordinator into being.
func (a *admin) probeGroup(ctx context.Context, group string) error {
	req := kmsg.NewPtrOffsetFetchRequest()
	asked := kmsg.NewOffsetFetchRequestGroup()
	asked.Group, asked.Topics = group, []kmsg.OffsetFetchRequestGroupTopic{}
	req.Groups = append(req.Groups, asked)
	for failures := 0; ; failures++ {
		resp, err := req.RequestWith(ctx, a.client)
		if err == nil {
			err = kerr.ErrorForCode(resp.ErrorCode)
		}
		switch {
		case err == nil, errors.Is(err, kerr.GroupIDNotFound):
			return nil
		case isDenied(err):
			return groupDenied(group, err)
		case !kerr.IsRetriable(err) || !pause.For(ctx, backoff(failures)):
			return fmt.Errorf("reach the coordinator of group %q: %w", group, explain(err))
		}
	}
}

// probeTransactions finds out early that the group's transactional ids are denied, so that one
// error can name that with the rest. The first transaction's start reports any other problem.
func (a *admin) probeTransactions(ctx context.Context, group string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // a denial is prompt, unlike a new cluster's coordinator
	defer cancel()
	id := transactionalID(group, option[string](a.client, kgo.InstanceID))
	if err := kadm.NewClient(a.client).FindTxnCoordinators(ctx, id)[id].Err; errors.Is(err, kerr.TransactionalIDAuthorizationFailed) {
		return idDenied(id, err)
	}
	return nil
}

func groupDenied(group string, err error) error {
	return fmt.Errorf("group %q is denied: grant READ on it: %w", group, err)
}

func isDenied(err error) bool {
	return isAny(err, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed)
}

func isAny(err error, codes ...*kerr.Error) bool {
	for _, code := range codes {
		if errors.Is(err, code) {
			return true
		}
	}
	return false
}
