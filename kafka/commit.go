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
	"github.com/hearken-go/hearken/internal/checkpoint"
)

// Commit implements [driver.Consumer].
func (c *consumer) Commit(ctx context.Context, commits []driver.Commit) error {
	limit := c.metadataLimit
	longest, err := c.commit(ctx, commits)
	for errors.Is(err, kerr.OffsetMetadataTooLarge) && longest > 0 {
		c.metadataLimit = longest * 3 / 4
		longest, err = c.commit(ctx, commits)
	}
	if c.metadataLimit != limit {
		c.sub.Report(driver.NewEvent(driver.RiskySetting, fmt.Sprintf("the broker refused a checkpoint, so they are now cut to %d bytes and more "+
			"may run again after a restart: raise its offset.metadata.max.bytes to %d", c.metadataLimit, checkpoint.DefaultLimit), nil))
	}
	switch {
	case err == nil:
		return nil
	case isDenied(err):
		return fmt.Errorf("kafka: commit %w: grant READ on group %q and its topics: %w", driver.ErrRefused, c.sub.Group, err)
	}
	return fmt.Errorf("kafka: commit: %w", err)
}

// commit makes one request, and also returns the length of its longest checkpoint.
func (c *consumer) commit(ctx context.Context, commits []driver.Commit) (longest int, err error) {
	offsets := map[string]map[int32]kgo.EpochOffset{}
	notes := make(map[topicPartition]note, len(commits))
	for _, commit := range commits {
		claim := c.claims.of(commit.Assignment)
		if claim == nil {
			continue
		}
		if offsets[claim.Topic] == nil {
			offsets[claim.Topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[claim.Topic][claim.Partition] = claim.finish(commit.Offset)
		text := checkpoint.Encode(commit.Progress, c.sources[claim.Topic].id, c.metadataLimit)
		notes[partitionOf(claim.Assignment)] = note{claim.Assignment, text}
		longest = max(longest, len(text))
	}

	ctx = kgo.PreCommitFnContext(ctx, func(req *kmsg.OffsetCommitRequest) error {
		c.annotate(req, notes)
		return nil
	})
	c.conn.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, reqErr error) {
		if err = reqErr; err == nil {
			err = commitError(resp)
		}
	})
	return longest, err
}

// A note is the checkpoint to store beside an assignment's offset.
type note struct {
	assignment *driver.Assignment
	text       string
}

// annotate adds the checkpoints to a request that is about to go. It may have
// waited through a rejoin, and would carry the new generation: so it also drops
// the partitions whose assignment has ended since.
func (c *consumer) annotate(req *kmsg.OffsetCommitRequest, notes map[topicPartition]note) {
	for i := range req.Topics {
		topic := &req.Topics[i]
		live := topic.Partitions[:0]
		for _, partition := range topic.Partitions {
			if note := notes[topicPartition{topic.Topic, partition.Partition}]; c.claims.of(note.assignment) != nil {
				partition.Metadata = &note.text
				live = append(live, partition)
			}
		}
		topic.Partitions = live
	}
	req.Topics = slices.DeleteFunc(req.Topics, func(t kmsg.OffsetCommitRequestTopic) bool { return len(t.Partitions) == 0 })
}

// commitError joins the distinct codes of a response's partitions.
func commitError(resp *kmsg.OffsetCommitResponse) error {
	var errs []error
	for _, topic := range resp.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil && !slices.Contains(errs, err) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}
