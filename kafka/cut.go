package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

// An epochEnd is a leader's word on an epoch: the latest one that its log has up
// to that, and the offset after it. Both are negative if it cannot tell.
type epochEnd kgo.EpochOffset

// cuts reports whether the log ends the epoch below offset.
func (e epochEnd) cuts(offset int64) bool { return e.Offset >= 0 && e.Offset < offset }

func findEpochEnd(ctx context.Context, client *kgo.Client, tp topicPartition, epoch int32) (epochEnd, error) {
	unknown := epochEnd{Epoch: noEpoch, Offset: -1}
	if epoch < 0 {
		return unknown, nil
	}
	asked := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
	asked.Partition, asked.LeaderEpoch = tp.partition, epoch
	req := kmsg.NewPtrOffsetForLeaderEpochRequest()
	req.ReplicaID = -1
	req.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: tp.topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{asked}}}

	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	resp, err := req.RequestWith(ctx, client)
	if err == nil && len(resp.Topics) == 1 && len(resp.Topics[0].Partitions) == 1 {
		answer := resp.Topics[0].Partitions[0]
		if err = kerr.ErrorForCode(answer.ErrorCode); err == nil {
			return epochEnd{Epoch: answer.LeaderEpoch, Offset: answer.EndOffset}, nil
		}
	}
	err = cmp.Or[error](err, kerr.UnknownTopicOrPartition)
	return unknown, fmt.Errorf("find the end of leader epoch %d of topic %q, partition %d: %w", epoch, tp.topic, tp.partition, explain(err))
}

// checkHorizon returns a misfit if the log no longer holds what a checkpoint covers,
// and an error if its leader does not say.
func checkHorizon(ctx context.Context, client *kgo.Client, tp topicPartition, horizon int64, epoch int32, log bounds) (misfit, err error) {
	if horizon > log.end {
		return fmt.Errorf("it reaches offset %d, and the log ends at %d", horizon, log.end), nil
	}
	if horizon <= log.start {
		return nil, nil // it covers nothing that is left
	}
	end, err := findEpochEnd(ctx, client, tp, epoch)
	if end.cuts(horizon) || end.Epoch >= 0 && end.Epoch < epoch {
		return fmt.Errorf("it reaches offset %d in leader epoch %d, and the log has since been cut below that", horizon, epoch), nil
	}
	return nil, err
}

// checkLate holds back what was fetched under a checkpoint that was taken on trust, unless that proves to fit.
func (c *consumer) checkLate(ctx context.Context) {
	c.fetched = slices.DeleteFunc(c.fetched, func(fetched driver.Fetched) bool {
		claim := c.claims.of(fetched.Assignment)
		return claim != nil && claim.unchecked && !c.checkClaim(ctx, claim)
	})
}

// checkClaim reports whether the claim's checkpoint fits. If not, its records are fetched again.
func (c *consumer) checkClaim(ctx context.Context, claim *claim) bool {
	tp, stored := partitionOf(claim.Assignment), claim.Stored
	var misfit error
	logs, err := listBounds(ctx, c.conn.Client, []topicPartition{tp})
	if err == nil {
		misfit, err = checkHorizon(ctx, c.conn.Client, tp, stored.Horizon, claim.horizonEpoch, logs[tp])
	}
	switch {
	case err != nil:
		c.Rewind(map[*driver.Assignment]int64{claim.Assignment: stored.Offset})
		c.watch.fetchFailed(err)
		pause.For(ctx, backoff(2))
	case misfit != nil:
		if _, ok := c.restart(claim, stored.Offset); ok {
			c.sub.Report(checkpointDiscarded(tp, stored.Offset, misfit))
		}
	default:
		claim.unchecked = false
	}
	return !claim.unchecked
}
