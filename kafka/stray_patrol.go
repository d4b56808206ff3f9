package kafka

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
)

// A patrol reports strays that appear after the start, as when a canary with another
// delay is withdrawn. It cannot read them: a consumer's topics are fixed once it is open.
type patrol struct {
	lead *consumer
	read map[string]*topicInfo // the strays that were found at the start
}

func (p *patrol) run(ctx context.Context) {
	for sleep(ctx, option[time.Duration](p.lead.conn.Client, kgo.MetadataMaxAge)) {
		p.search(ctx)
	}
}

// search passes over what it cannot learn: the watch reports outages, and the next search asks again.
func (p *patrol) search(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, strayPatience)
	defer cancel()
	c := p.lead
	strays, topics, err := c.admin.listStrays(ctx, c.set.spring, c.sub)
	if err != nil {
		return
	}
	for _, stray := range strays {
		topic := topics[stray.Name]
		if old := p.read[stray.Name]; old != nil && old.id == topic.id || c.admin.findReader(ctx, stray) != nil {
			continue
		}
		if waiting, err := c.admin.hasUnread(ctx, stray.Group, topic); err == nil && waiting {
			c.sub.Report(driver.NewEvent(driver.RiskySetting, "records wait in a retry topic that this listener does not read: "+
				"unless another member has its delay, restart the listener", nil).At(stray.Name, -1, -1))
		}
	}
}

// hasUnread reports whether the topic holds records past the group's offsets.
func (a *admin) hasUnread(ctx context.Context, group string, topic *topicInfo) (bool, error) {
	partitions := make([]topicPartition, topic.partitions)
	for i := range partitions {
		partitions[i] = topicPartition{topic.name, int32(i)}
	}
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
