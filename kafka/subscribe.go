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
	if sub.NoteEnd == nil {
		sub.NoteEnd = func(*driver.Assignment, int64) {}
	}
	if sub.Start.Kind != driver.Unset {
		set.start = landingAt(sub.Start)
	}
	if len(sub.Partitions) > 0 {
		sub, set.options = withFixedTopics(sub), withoutGroup(set.options)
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
	var c seekingConsumer = t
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
	lead.searches = append(lead.searches, patrol{t}.run, newLookout(t).run)
	if lead.sub.Pattern == nil {
		return t.prepareTopics(ctx, lead.sub)
	}
	scout := newScout(t)
	lead.searches = append(lead.searches, scout.run)
	matched, err := scout.matching(ctx)
	if err != nil {
		return err
	}
	if err := t.prepareTopics(ctx, withTopics(lead.sub, slices.Concat(lead.sub.Topics, matched)...)); err != nil {
		return err
	}
	return scout.markLate(ctx, lead.sources.all())
}

func (t *team) prepareTopics(ctx context.Context, sub driver.Subscription) error {
	lead := t.lead()
	var (
		asking      sync.WaitGroup
		groupErr    error
		strays      []*retryTopic
		strayTopics map[string]*topicInfo
	)
	asking.Go(func() { groupErr = lead.admin.probeGroup(ctx, sub.Group) })
	asking.Go(func() { strays, strayTopics = findStrays(ctx, lead.admin, lead.set.spring, sub) })
	topics, err := provision(ctx, lead.admin, lead.set, sub)
	asking.Wait()

	problems := []error{err, groupErr}
	// The groups of the delays are the same for every topic, those yet to be matched included.
	for _, retry := range slices.Concat(lead.set.spring.retryTopics(withTopics(sub, "")), strays) {
		problems = append(problems, t.enlist(ctx, lead.set.spring.groupOf(retry)))
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	sources := t.sourcesOf(sub, topics)
	if err := lead.checkFixed(sources); err != nil {
		return err
	}
	for _, stray := range strays {
		sources = append(sources, newSource(strayTopics[stray.Name], stray))
	}
	t.add(sources)
	return nil
}

// sourcesOf lists the topics of sub and their retry topics, which have been provisioned.
func (t *team) sourcesOf(sub driver.Subscription, topics map[string]*topicInfo) []*source {
	lead := t.lead()
	var sources []*source
	add := func(topic, origin string, retry *retryTopic) {
		source := newSource(topics[topic], retry)
		source.optional = !slices.Contains(lead.sub.Topics, origin) // a pattern matched it
		sources = append(sources, source)
	}
	for _, topic := range sub.Topics {
		add(topic, topic, nil)
	}
	for _, retry := range lead.set.spring.retryTopics(sub) {
		add(retry.Name, retry.chain.Topic, retry)
	}
	return sources
}

// memberIn is nil if the team has no member in the group.
func (t *team) memberIn(group string) *consumer {
	if i := slices.IndexFunc(t.members, func(c *consumer) bool { return c.sub.Group == group }); i >= 0 {
		return t.members[i]
	}
	return nil
}

// enlist gives a team that has not started a member in the group, if it has none.
func (t *team) enlist(ctx context.Context, group string) error {
	if t.memberIn(group) != nil {
		return nil
	}
	lead := t.lead()
	sub := lead.sub
	sub.Group, sub.Topics = group, nil
	// Together, the others fetch about as much at a time as the lead does.
	others := max(len(sub.Later), 1)
	sub.BufferRecords, sub.BufferBytes = (sub.BufferRecords+others-1)/others, (sub.BufferBytes+others-1)/others
	member, err := newConsumer(lead.set, sub)
	if err != nil {
		return err
	}
	t.members = append(t.members, member)
	return lead.admin.probeGroup(ctx, group)
}
