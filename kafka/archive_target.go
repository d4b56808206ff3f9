package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// Target implements [driver.Archive].
func (a *archive) Target(ctx context.Context, route driver.Route, toSource bool) (driver.Target, error) {
	topic, err := a.wayBack(ctx, route, toSource)
	if err != nil {
		return driver.Target{}, fmt.Errorf("kafka: %w", err)
	}
	target := driver.Target{Topic: topic.name}
	if toSource {
		groups, err := a.admin.readersOf(ctx, topic.name)
		if err != nil {
			return driver.Target{}, fmt.Errorf("kafka: find the groups that read topic %q: %w", topic.name, explain(err))
		}
		target.OtherGroups = slices.DeleteFunc(groups, func(group string) bool { return group == route.Group })
	}
	return target, nil
}

// wayBack finds the topic that a route's letters go to. What needs putting right is [driver.ErrRefused].
func (a *archive) wayBack(ctx context.Context, route driver.Route, toSource bool) (*topicInfo, error) {
	name := wire.RedriveTopic(route.Group, route.Topic)
	switch {
	case checkTopicName(route.Topic) != nil:
		return nil, obstacle{errors.New("the letters' headers name no topic that they came from: export them, and publish them where they belong")}
	case toSource:
		name = route.Topic
	case route.Group == "":
		return nil, obstacle{fmt.Errorf("the letters' headers name no group that failed on them: send them to the source topic %q", route.Topic)}
	}
	topics, err := a.admin.locate(ctx, false, name)
	if err != nil {
		return nil, err
	}
	switch topic := topics[name]; {
	case toSource:
		err = topic.check("source topic", kmsg.ACLOperationWrite)
	case topic.missing():
		err = fmt.Errorf("redrive topic %q does not exist: if %q is a Hearken listener, create it with one partition, retention.ms=-1 and "+
			"the max.message.bytes of the dead-letter topic, and grant the listener READ and WRITE on it; a Spring group reads no "+
			"redrive topic, so send its letters to the source topic %q", name, route.Group, route.Topic)
	default:
		if err = topic.checkReadWrite(redriveRole); isDenied(err) {
			err = fmt.Errorf("%w; a Spring group has no redrive topic, so send its letters to the source topic %q", err, route.Topic)
		}
	}
	if err != nil {
		return nil, obstacle{err}
	}
	return topics[name], nil
}

// CheckEntries implements [driver.EntriesChecker].
func (a *archive) CheckEntries(ctx context.Context, name string, route driver.Route) error {
	names := []string{wire.LedgerTopic(name)}
	if route.Group != "" {
		names = append(names, wire.RedriveTopic(route.Group, route.Topic))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return checkTopicName(name) != nil })
	topics, err := a.admin.locate(ctx, false, names...)
	if err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	for _, name := range names {
		if err := topics[name].denial("topic", kmsg.ACLOperationRead); err != nil {
			return obstacle{fmt.Errorf("kafka: letters that were sent or dismissed may look open, since %w", err)}
		}
	}
	return nil
}

// An obstacle is [driver.ErrRefused] with no words added, for it is shown as advice.
type obstacle struct{ error }

func (o obstacle) Unwrap() []error { return []error{o.error, driver.ErrRefused} }

// checkReadWrite is for a topic of entries. Whoever could write but not read them would send letters twice.
func (t *topicInfo) checkReadWrite(role string) error {
	return cmp.Or(t.denial(role, kmsg.ACLOperationRead, kmsg.ACLOperationWrite), t.check(role, kmsg.ACLOperationWrite))
}

// readersOf lists, of the groups that the client may describe, those that have offsets in the topic or are assigned some of it.
func (a *admin) readersOf(ctx context.Context, topic string) ([]string, error) {
	client := kadm.NewClient(a.client)
	listed, err := client.ListGroups(ctx)
	if isDenied(err) || err == nil && len(listed) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	groups := listed.Groups()
	stored := client.FetchManyOffsets(ctx, groups...)
	// Each protocol has its own request, which fails for the groups of the other.
	classic, _ := client.DescribeGroups(ctx, groups...)
	modern, _ := client.DescribeConsumerGroups(ctx, groups...)
	return slices.DeleteFunc(groups, func(group string) bool {
		inClassic, inModern := classic[group], modern[group]
		return len(stored[group].Fetched[topic])+len(inClassic.AssignedPartitions()[topic])+len(inModern.AssignedPartitions()[topic]) == 0
	}), ctx.Err()
}
