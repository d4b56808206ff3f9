package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
	"github.com/hearken-go/hearken/internal/wire"
)

// lookoutInterval is how long a redrive may wait to be noticed.
const lookoutInterval = time.Second

// A lookout creates a team's redrive topics, and has it read each once that holds unfinished
// records. Until then the topic takes no part in the group's balancing.
//
// It passes over what it cannot learn: the watch reports outages, and the next look asks again.
type lookout struct {
	team     *team
	posts    map[string]*post // by the name of the redrive topic
	surveyed time.Time
}

// A post is what is known of one redrive topic.
type post struct {
	origin  string
	topic   *topicInfo // nil until it has been looked up
	settled bool       // it has existed, or creating it was refused
	warned  bool
	idleAt  int64 // the sum of its ends when it last had nothing to read
}

func newLookout(t *team) *lookout { return &lookout{team: t, posts: map[string]*post{}} }

func (l *lookout) run(ctx context.Context) {
	for awake := true; awake; awake = pause.For(ctx, lookoutInterval) {
		if l.assignPosts() || time.Since(l.surveyed) > calmInterval {
			l.survey(ctx)
		}
		l.team.extend(ctx, l.search(ctx)...)
	}
}

// assignPosts follows the topics that the team reads, and reports whether one is yet to be looked up.
func (l *lookout) assignPosts() (unknown bool) {
	sub := l.team.subscription()
	posts := make(map[string]*post, len(sub.Topics))
	for _, origin := range sub.Topics {
		name := wire.RedriveTopic(sub.Group, origin)
		if posts[name] = l.posts[name]; posts[name] == nil {
			posts[name] = &post{origin: origin}
		}
		unknown = unknown || posts[name].topic == nil
	}
	l.posts = posts
	return unknown
}

// survey looks the topics up, creates those that never existed, and lets go of those that are now denied.
func (l *lookout) survey(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, setupPatience)
	defer cancel()
	c := l.team.lead()
	topics, err := c.admin.locate(ctx, false, slices.Collect(maps.Keys(l.posts))...)
	if err != nil {
		return
	}
	l.surveyed = time.Now()
	for name, p := range l.posts {
		p.topic, p.idleAt = topics[name], 0
		if p.settled = p.settled || p.topic.err == nil; !p.settled && p.topic.missing() && !c.set.noCreate && !c.sub.NoDeadLetter {
			l.create(ctx, p)
		}
		if source := c.sources.named(name); source != nil && p.topic.denies(kmsg.ACLOperationRead) {
			c.abandon(source)
		}
	}
}

func (l *lookout) create(ctx context.Context, p *post) {
	c := l.team.lead()
	origins, err := c.admin.describe(ctx, false, p.origin)
	if err != nil || origins[p.origin].err != nil {
		return
	}
	topic, err := c.admin.create(ctx, redriveSpec(c.sub, origins[p.origin]), redriveRole)
	if err == nil {
		p.topic = topic
	}
	code, answered := errors.AsType[*kerr.Error](err)
	p.settled = err == nil || answered && !code.Retriable
}

// search returns the topics that have come to hold unfinished records. As a rule it costs one request.
func (l *lookout) search(ctx context.Context) (found []*source) {
	ctx, cancel := context.WithTimeout(ctx, setupPatience)
	defer cancel()
	c := l.team.lead()
	var partitions []topicPartition
	for name, p := range l.posts {
		if p.topic != nil && !l.team.reads(name) {
			partitions = append(partitions, p.topic.allPartitions()...)
		}
	}
	ends, _ := listOffsets(ctx, c.conn.Client, partitions, latest, readUncommitted)
	sums := map[*post]int64{}
	for tp, end := range ends {
		sums[l.posts[tp.topic]] += end
	}
	for p, sum := range sums {
		if sum == p.idleAt {
			continue
		}
		waiting, err := c.admin.hasUnread(ctx, c.sub.Group, p.topic)
		if err != nil {
			continue
		}
		if p.idleAt = sum; waiting {
			found = append(found, l.admit(p)...)
		}
	}
	return found
}

// admit returns the post's source, unless it may not be read.
func (l *lookout) admit(p *post) []*source {
	c := l.team.lead()
	if denial := p.topic.check(redriveRole, kmsg.ACLOperationRead); denial != nil {
		l.warn(p, "redriven records wait in a topic that this listener may not read", denial)
		return nil
	}
	s := newSource(p.topic, nil)
	s.redrive, s.optional = c.set.spring.chain(c.sub, p.origin), true
	if _, absent := c.fixedIn(s); len(absent) > 0 {
		l.warn(p, fmt.Sprintf("the redrive topic has no partitions %v, so their redriven records go to whoever reads another: add them", absent), nil)
	}
	return []*source{s}
}

func (l *lookout) warn(p *post, message string, err error) {
	if !p.warned {
		p.warned = true
		l.team.lead().sub.Report(driver.NewEvent(driver.RiskySetting, message, err).At(p.topic.name, -1, -1))
	}
}
