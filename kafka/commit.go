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
	for {
		entries := c.entries(commits)
		err := c.commit(ctx, entries)
		if err == nil {
			return nil
		}
		if !c.shrinkCheckpoints(err, entries) {
			return fmt.Errorf("kafka: %w", c.explainCommit(err))
		}
	}
}

// An entry is what a commit stores for one claim.
type entry struct {
	claim    *claim
	progress driver.Progress
	at       kgo.EpochOffset
	text     string // the checkpoint
}

// entries has one for each commit whose assignment is live, and this member's.
func (c *consumer) entries(commits []driver.Commit) []entry {
	var entries []entry
	for _, commit := range commits {
		claim := c.claims.of(commit.Assignment)
		if claim == nil {
			continue
		}
		progress, limit := commit.Progress, c.metadataLimit
		if c.member.transactional() {
			progress, limit = keepHorizon(progress, claim.floor(progress), limit)
		}
		entries = append(entries, entry{claim, progress, claim.finish(progress), claim.checkpoint(progress, limit)})
	}
	return entries
}

// shrinkCheckpoints lowers the limit if err asks for that, and reports whether it has.
func (c *consumer) shrinkCheckpoints(err error, entries []entry) bool {
	longest := 0
	for _, entry := range entries {
		longest = max(longest, len(entry.text))
	}
	var fix string
	switch {
	case longest == 0:
		return false
	case errors.Is(err, kerr.OffsetMetadataTooLarge):
		fix = fmt.Sprintf("raise its offset.metadata.max.bytes to %d", checkpoint.DefaultLimit)
	case errors.Is(err, kerr.InvalidCommitOffsetSize): // a commit is one batch
		fix = "raise the max.message.bytes of __consumer_offsets, or add members"
	default:
		return false
	}
	c.metadataLimit = min(c.metadataLimit, longest) * 3 / 4
	c.member.shrunk.Do(func() {
		c.sub.Report(driver.NewEvent(driver.RiskySetting, fmt.Sprintf("the broker refused a checkpoint of %d bytes, so they are now cut and more "+
			"may run again after a restart: %s", longest, fix), nil))
	})
	return true
}

func (c *consumer) explainCommit(err error) error {
	if isDenied(err) {
		return fmt.Errorf("commit %w: grant READ on group %q and its topics: %w", driver.ErrRefused, c.sub.Group, err)
	}
	return fmt.Errorf("commit: %w", err)
}

// commit makes one request.
func (c *consumer) commit(ctx context.Context, entries []entry) (err error) {
	if c.fixed() {
		return c.commitFixed(ctx, entries)
	}
	reached := cursors{}
	byPartition := make(map[topicPartition]*entry, len(entries))
	for i, entry := range entries {
		tp := partitionOf(entry.claim.Assignment)
		reached[tp], byPartition[tp] = entry.at, &entries[i]
	}

	ctx = kgo.PreCommitFnContext(ctx, func(req *kmsg.OffsetCommitRequest) error {
		c.annotate(req, byPartition)
		return nil
	})
	c.conn.CommitOffsetsSync(ctx, reached.epochOffsets(), func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, reqErr error) {
		if err = reqErr; err == nil {
			err = c.commitError(resp)
		}
	})
	return err
}

// annotate adds the checkpoints to a request that is about to go. It may have
// waited through a rejoin, and would carry the new generation: so it also drops
// the partitions whose assignment has ended since.
func (c *consumer) annotate(req *kmsg.OffsetCommitRequest, entries map[topicPartition]*entry) {
	for i := range req.Topics {
		topic := &req.Topics[i]
		live := topic.Partitions[:0]
		for _, partition := range topic.Partitions {
			entry := entries[topicPartition{topic.Topic, partition.Partition}]
			if c.claims.of(entry.claim.Assignment) == nil {
				continue
			}
			partition.Metadata = &entry.text
			live = append(live, partition)
		}
		topic.Partitions = live
	}
	req.Topics = slices.DeleteFunc(req.Topics, func(t kmsg.OffsetCommitRequestTopic) bool { return len(t.Partitions) == 0 })
}

func (c *consumer) commitError(resp *kmsg.OffsetCommitResponse) error {
	var codes distinctCodes
	for _, topic := range resp.Topics {
		dispensable := func(s *source) bool {
			return s.dispensable() && (s.name == topic.Topic || topic.Topic == "" && s.id == topic.TopicID)
		}
		for _, partition := range topic.Partitions {
			if partition.ErrorCode != kerr.TopicAuthorizationFailed.Code || !slices.ContainsFunc(c.sources.all(), dispensable) {
				codes.add(partition.ErrorCode)
			}
		}
	}
	return errors.Join(codes...)
}

// distinctCodes are the errors of a response's partitions, each once.
type distinctCodes []error

func (d *distinctCodes) add(code int16) {
	if err := kerr.ErrorForCode(code); err != nil && !slices.Contains(*d, err) {
		*d = append(*d, err)
	}
}
