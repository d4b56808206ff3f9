package kafka

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

// A patrol finds strays that appear after the start, as when a canary with another delay is withdrawn.
type patrol struct{ team *team }

func (p patrol) run(ctx context.Context) {
	for pause.For(ctx, option[time.Duration](p.team.lead().conn.Client, kgo.MetadataMaxAge)) {
		p.team.extend(ctx, p.search(ctx)...)
	}
}

// search returns the new strays that the team can read, and reports the others if records wait there.
// It passes over what it cannot learn: the watch reports outages, and the next search asks again.
func (p patrol) search(ctx context.Context) (found []*source) {
	ctx, cancel := context.WithTimeout(ctx, strayPatience)
	defer cancel()
	c := p.team.lead()
	strays, topics, err := c.admin.listStrays(ctx, c.set.spring, p.team.subscription())
	if err != nil {
		return nil
	}
	for _, stray := range strays {
		if p.team.reads(stray.Name) || c.admin.findReader(ctx, stray) != nil {
			continue
		}
		topic := topics[stray.Name]
		source, denial := newSource(topic, stray), topic.check("retry topic", kmsg.ACLOperationRead)
		if denial == nil && p.team.readerOf(source) != nil {
			found = append(found, source)
		} else if waiting, err := c.admin.hasUnread(ctx, stray.Group, topic); err == nil && waiting {
			c.sub.Report(driver.NewEvent(driver.RiskySetting, "records wait in a retry topic that this listener does not read: "+
				"unless another member has its delay, restart the listener", denial).At(stray.Name, -1, -1))
		}
	}
	return found
}

// hasUnread reports whether the topic holds records past the group's offsets.
func (a *admin) hasUnread(ctx context.Context, group string, topic *topicInfo) (bool, error) {
	partitions := topic.allPartitions()
	starts, err := listOffsets(ctx, a.client, partitions, earliest, readUncommitted)
	if err != nil {
		return false, err
	}
	ends, err := listOffsets(ctx, a.client, partitions, latest, readUncommitted)
	if err != nil {
		return false, err
	}
	stored, err := a.offsetsOf(ctx, group)
	if err != nil {
		return false, err
	}
	for tp, end := range ends {
		if end > max(starts[tp], stored[tp.topic][tp.partition].At) {
			return true, nil
		}
	}
	return false, nil
}
