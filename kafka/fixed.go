package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
)

// fixed reports whether the consumer reads the partitions that it was told to, as no group's member.
func (c *consumer) fixed() bool { return len(c.sub.Partitions) > 0 }

// withFixedTopics fills in the topics of a subscription to fixed partitions.
func withFixedTopics(sub driver.Subscription) driver.Subscription {
	if len(sub.Partitions) == 0 {
		return sub
	}
	topics := make([]string, len(sub.Partitions))
	for i, p := range sub.Partitions {
		topics[i] = p.Topic
	}
	slices.Sort(topics)
	return withTopics(sub, slices.Compact(topics)...)
}

// withoutGroup leaves out the options for a group, some of which a client in none refuses.
func withoutGroup(opts []kgo.Opt) []kgo.Opt {
	return slices.DeleteFunc(slices.Clone(opts), func(opt kgo.Opt) bool {
		_, isGroup := opt.(kgo.GroupOpt)
		return isGroup
	})
}

// fixedIn lists the source's partitions that are to be read, and those of them that it lacks.
// A record waits in the retry or redrive partition with the number of its own.
func (c *consumer) fixedIn(s *source) (present []topicPartition, absent []int32) {
	for _, p := range c.sub.Partitions {
		switch tp := (topicPartition{s.name, p.ID}); {
		case p.Topic != s.origin(), slices.Contains(present, tp):
		case int64(p.ID) < s.partitions.Load():
			present = append(present, tp)
		default:
			absent = append(absent, p.ID)
		}
	}
	return present, absent
}

// checkFixed names the fixed partitions that do not exist.
func (c *consumer) checkFixed(sources []*source) error {
	var problems []error
	for _, s := range sources {
		fix := "correct Listener.Partitions, or add it"
		if s.internal() {
			fix = "add it, for the retries of that partition"
		}
		_, absent := c.fixedIn(s)
		for _, id := range absent {
			problems = append(problems, fmt.Errorf("topic %q has no partition %d: %s", s.name, id, fix))
		}
	}
	return errors.Join(problems...)
}

// beginFixed does for fixed partitions what a group's assignment does. It keeps trying until ctx ends.
func (c *consumer) beginFixed(ctx context.Context, added []*source) {
	var partitions []topicPartition
	for _, s := range added {
		present, _ := c.fixedIn(s)
		partitions = append(partitions, present...)
	}
	positions, err := c.storedPositions(ctx, partitions)
	if err != nil {
		if ctx.Err() == nil {
			c.fail(err)
		}
		return
	}
	c.reportPositions(positions)

	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	made, to := c.claimAll(positions)
	for tp := range to {
		c.conn.PauseFetchPartitions(tp.asMap()) // until the engine knows it
	}
	c.fixCursors(to) // first, so that a seek comes after
	c.assign(made)
	for tp := range to {
		c.claims.resumeUnlessPaused(tp)
	}
}

func (c *consumer) storedPositions(ctx context.Context, partitions []topicPartition) (map[topicPartition]position, error) {
	var stored map[topicPartition]storedOffset
	if err := c.insist(ctx, func(ctx context.Context) (err error) {
		stored, err = c.fetchStable(ctx, partitions)
		return err
	}); err != nil {
		return nil, err
	}
	return c.position(ctx, partitions, stored)
}

// fixCursors takes the partitions on anew. Outside a group, SetOffsets would skip in
// silence one whose metadata the client is still loading.
func (c *consumer) fixCursors(to cursors) {
	partitions := map[string][]int32{}
	for tp := range to {
		partitions[tp.topic] = append(partitions[tp.topic], tp.partition)
	}
	c.conn.RemoveConsumePartitions(partitions)
	c.conn.AddConsumePartitions(to.offsets())
}

// commitFixed stores offsets as no member, which Kafka allows while the group has none.
func (c *consumer) commitFixed(ctx context.Context, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group = c.sub.Group
	for _, entry := range entries {
		source := entry.claim.source
		i := slices.IndexFunc(req.Topics, func(t kmsg.OffsetCommitRequestTopic) bool { return t.Topic == source.name })
		if i < 0 {
			i = len(req.Topics)
			req.Topics = append(req.Topics, kmsg.OffsetCommitRequestTopic{Topic: source.name, TopicID: source.id})
		}
		partition := kmsg.NewOffsetCommitRequestTopicPartition()
		partition.Partition, partition.Metadata = entry.claim.Partition, &entry.text
		partition.Offset, partition.LeaderEpoch = entry.at.Offset, entry.at.Epoch
		req.Topics[i].Partitions = append(req.Topics[i].Partitions, partition)
	}
	resp, err := req.RequestWith(ctx, c.conn.Client)
	if err != nil {
		return explain(err)
	}
	err = c.commitError(resp)
	if isAny(err, kerr.UnknownMemberID, kerr.IllegalGeneration) {
		return refused(fmt.Errorf("group %q has members, so fixed partitions cannot be stored under it: stop them, or change Listener.Name: %w", c.sub.Group, err))
	}
	return err
}
