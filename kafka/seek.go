package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
)

// A seekingConsumer is what a member, a team and a transactor all are.
type seekingConsumer interface {
	driver.Consumer
	driver.Seeker
}

// Locate implements [driver.Seeker].
func (c *consumer) Locate(ctx context.Context, assignments []*driver.Assignment, to driver.Position) ([]int64, error) {
	return (&team{members: []*consumer{c}}).Locate(ctx, assignments, to)
}

// Locate implements [driver.Seeker].
func (t *team) Locate(ctx context.Context, assignments []*driver.Assignment, to driver.Position) ([]int64, error) {
	partitions := make([]topicPartition, len(assignments))
	for i, a := range assignments {
		partitions[i] = partitionOf(a)
	}
	found, err := t.lead().locate(ctx, partitions, landingAt(to))
	if err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	offsets := make([]int64, len(assignments))
	for i, a := range assignments {
		offsets[i] = found[partitions[i]]
		for _, member := range t.members {
			if claim := member.claims.of(a); claim != nil {
				claim.expectSeek(offsets[i])
			}
		}
	}
	return offsets, nil
}

func (c *consumer) locate(ctx context.Context, partitions []topicPartition, to landing) (map[topicPartition]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, leaderPatience)
	defer cancel()
	var logs map[topicPartition]bounds
	if err := persist(ctx, func() (err error) { // a leader may just have moved
		logs, err = listBounds(ctx, c.conn.Client, partitions)
		return err
	}); err != nil {
		return nil, err
	}
	for tp, log := range logs {
		if to.exact && (to.at < log.start || to.at > log.end) {
			return nil, fmt.Errorf("offset %d is outside topic %q, partition %d, which runs from %d to %d", to.at, tp.topic, tp.partition, log.start, log.end)
		}
	}
	return to.resolve(ctx, c.conn.Client, logs, c.set.isolation)
}

// Rewind implements [driver.Consumer].
func (c *consumer) Rewind(offsets map[*driver.Assignment]int64) {
	c.gate.enter(context.Background())
	defer c.gate.leave()
	to := cursors{}
	for a, offset := range offsets {
		if claim := c.claims.of(a); claim != nil {
			claim.moveTo(offset)
			to[partitionOf(a)] = kgo.EpochOffset{Epoch: claim.epochAt(offset), Offset: offset} // with none, the client would miss a cut
		}
	}
	c.moveCursors(to)
	c.slabs.collect() // the client has dropped what it had fetched
}

// cursors are where the client fetches partitions from.
type cursors map[topicPartition]kgo.EpochOffset

func (c *consumer) moveCursors(to cursors) {
	if c.fixed() {
		c.fixCursors(to)
		return
	}
	// In a group, the client keeps the offset of a partition that it is still taking on.
	c.conn.SetOffsets(to.epochOffsets())
}

func (cs cursors) epochOffsets() map[string]map[int32]kgo.EpochOffset {
	return nest(cs, func(at kgo.EpochOffset) kgo.EpochOffset { return at })
}

func (cs cursors) offsets() map[string]map[int32]kgo.Offset {
	return nest(cs, func(at kgo.EpochOffset) kgo.Offset { return kgo.NewOffset().At(at.Offset).WithEpoch(at.Epoch) })
}

func nest[T any](from cursors, convert func(kgo.EpochOffset) T) map[string]map[int32]T {
	topics := map[string]map[int32]T{}
	for tp, at := range from {
		if topics[tp.topic] == nil {
			topics[tp.topic] = map[int32]T{}
		}
		topics[tp.topic][tp.partition] = convert(at)
	}
	return topics
}

// recentSeeks is how many seeks of one partition may be under way at once.
const recentSeeks = 16

// expectSeek notes an offset that Locate has found. A seek shows only as a Rewind to
// it and a commit of it, in either order. To take another for one costs little: a
// leader epoch is forgotten.
func (c *claim) expectSeek(offset int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.located = append(c.located[max(len(c.located)+1-recentSeeks, 0):], offset)
}

// moveTo is for the fetching goroutine. After a seek, nothing that was known of the old position holds.
func (c *claim) moveTo(offset int64) {
	c.next = offset
	c.mu.Lock()
	sought := slices.Contains(c.located, offset)
	if sought {
		c.done, c.inherited, c.moved = min(c.done, offset), 0, true
	}
	c.mu.Unlock()
	if sought {
		c.unchecked = false
		c.enterEpoch(offset, noEpoch)
	}
}

// landsSeek reports whether the progress is that of a seek, with nothing done since. It needs c.mu.
func (c *claim) landsSeek(p driver.Progress) bool {
	return p.Horizon == p.Offset && slices.Contains(c.located, p.Offset)
}

// floor is what a transaction may not fall behind when it stores p. A seek is meant to.
func (c *claim) floor(p driver.Progress) driver.Progress {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.moved || c.landsSeek(p) {
		c.published, c.moved = driver.Progress{}, false
	}
	return c.published
}
