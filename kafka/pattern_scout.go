package kafka

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
	"github.com/hearken-go/hearken/internal/wire"
)

// scoutInterval is the longest time between searches for the topics of a pattern.
const scoutInterval = 5 * time.Second

// A scout has a team read the topics that its pattern matches.
type scout struct {
	team    *team
	pattern *wire.Pattern
	unready map[string]bool // topics that could not be provisioned, which has been reported
}

func newScout(t *team) *scout {
	return &scout{team: t, pattern: wire.NewPattern(t.lead().sub, t.lead().set.spring.names()), unready: map[string]bool{}}
}

func (s *scout) matching(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, setupPatience)
	defer cancel()
	topics, err := s.team.lead().admin.list(ctx)
	slices.Sort(topics)
	return slices.DeleteFunc(topics, func(topic string) bool { return !s.pattern.Adds(topic) }), err
}

// markLate marks the matched sources that came after the group began. Another member may
// have seen one appear, and this one must not start it anywhere else than that would.
func (s *scout) markLate(ctx context.Context, sources []*source) error {
	lead := s.team.lead()
	if lead.set.start == (landing{at: earliest}) {
		return nil
	}
	stored, err := lead.admin.offsetsOf(ctx, lead.sub.Group)
	for _, source := range sources {
		source.late = source.optional && len(stored) > 0 && len(stored[source.name]) == 0
	}
	return err
}

func (s *scout) run(ctx context.Context) {
	for pause.For(ctx, min(scoutInterval, option[time.Duration](s.team.lead().conn.Client, kgo.MetadataMaxAge))) {
		s.search(ctx)
	}
}

func (s *scout) search(ctx context.Context) {
	topics, err := s.matching(ctx)
	if err != nil {
		return // the watch reports outages
	}
	maps.DeleteFunc(s.unready, func(topic string, _ bool) bool { return !slices.Contains(topics, topic) })
	lead := s.team.lead()
	var found []*source // added together, for one rebalance
	for _, topic := range topics {
		needed := append(namesOf(lead.set.spring.retryTopics(withTopics(lead.sub, topic))), topic)
		if !slices.ContainsFunc(needed, func(name string) bool { return !s.team.reads(name) }) {
			continue
		}
		sources, err := s.provision(ctx, topic)
		if err != nil && !s.unready[topic] && ctx.Err() == nil {
			const message = "a topic that the pattern matches is left unread until this is put right"
			lead.sub.Report(driver.NewEvent(driver.RiskySetting, message, err).At(topic, -1, -1))
		}
		s.unready[topic] = err != nil
		found = append(found, sources...)
	}
	s.team.extend(ctx, found...)
}

// provision makes one topic ready to be read, so that its problems hold up no other.
func (s *scout) provision(ctx context.Context, topic string) ([]*source, error) {
	ctx, cancel := context.WithTimeout(ctx, setupPatience)
	defer cancel()
	lead := s.team.lead()
	set, admin, sub := *lead.set, *lead.admin, withTopics(lead.sub, topic)
	set.declared = nil // or one that was deleted would come back
	admin.report = func(event driver.Event) {
		if event.Kind != driver.RiskySetting || !s.unready[topic] {
			lead.sub.Report(event)
		}
	}
	topics, err := provision(ctx, &admin, &set, sub)
	if err != nil {
		return nil, err
	}
	sources := s.team.sourcesOf(sub, topics)
	for _, source := range sources {
		source.late = true
	}
	return sources, nil
}
