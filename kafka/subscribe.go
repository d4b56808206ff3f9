package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hearken-go/hearken/driver"
)

// subscribe opens a member for each group that the subscription is read in.
func subscribe(ctx context.Context, set *settings, sub driver.Subscription) (driver.Consumer, error) {
	if sub.Report == nil {
		sub.Report = func(driver.Event) {}
	}
	if sub.Fail == nil {
		sub.Fail = func(error) {}
	}
	lead, err := newConsumer(set, sub)
	if err != nil {
		return nil, err
	}
	t := &team{members: []*consumer{lead}}
	c, err := t.open(ctx)
	if err != nil {
		for _, member := range t.members {
			member.drop()
		}
		return nil, err
	}
	return c, nil
}

func (t *team) open(ctx context.Context) (driver.Consumer, error) {
	lead := t.lead()
	if err := lead.conn.greet(ctx); err != nil {
		return nil, err
	}
	if err := t.prepare(ctx); err != nil {
		return nil, err
	}
	var c driver.Consumer = t
	if len(t.members) == 1 {
		c = lead
	}
	if lead.sub.ExactlyOnce {
		return newTransactor(ctx, c, t.members, lead.set.stopWhenFenced)
	}
	return c, nil
}

// prepare checks and creates the topics, and gives each to the member that reads it.
func (t *team) prepare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, setupPatience)
	defer cancel()
	lead := t.lead()
	var (
		asking      sync.WaitGroup
		groupErr    error
		strays      []*retryTopic
		strayTopics map[string]*topicInfo
	)
	asking.Go(func() { groupErr = lead.admin.probeGroup(ctx, lead.sub.Group) })
	asking.Go(func() { strays, strayTopics = findStrays(ctx, lead.admin, lead.set.spring, lead.sub) })
	topics, err := provision(ctx, lead.admin, lead.set, lead.sub)
	asking.Wait()

	lead.patrol = &patrol{lead: lead, read: map[string]*topicInfo{}}
	problems := []error{err, groupErr}
	for _, retry := range slices.Concat(lead.set.spring.retryTopics(lead.sub), strays) {
		member, memberErr := t.memberOf(ctx, lead.set.spring.groupOf(retry))
		switch {
		case memberErr != nil:
			problems = append(problems, memberErr)
		case retry.stray:
			member.read(strayTopics[retry.Name], retry)
			lead.patrol.read[retry.Name] = strayTopics[retry.Name]
		case err == nil:
			member.read(topics[retry.Name], retry)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	for _, name := range lead.sub.Topics {
		lead.read(topics[name], nil)
	}
	return nil
}

// memberOf returns the team's member of the group, which it adds if there is none.
func (t *team) memberOf(ctx context.Context, group string) (*consumer, error) {
	if i := slices.IndexFunc(t.members, func(c *consumer) bool { return c.sub.Group == group }); i >= 0 {
		return t.members[i], nil
	}
	lead := t.lead()
	sub := lead.sub
	sub.Group, sub.Topics = group, nil
	// Together, the others fetch about as much at a time as the lead does.
	others := max(len(sub.Later), 1)
	sub.BufferRecords, sub.BufferBytes = (sub.BufferRecords+others-1)/others, (sub.BufferBytes+others-1)/others
	member, err := newConsumer(lead.set, sub)
	if err != nil {
		return nil, err
	}
	t.members = append(t.members, member)
	return member, lead.admin.probeGroup(ctx, group)
}
