package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

// rejoinPatience is how long a transaction stays open for its member to learn of a new generation.
const rejoinPatience = 4 * time.Second

var (
	errAssignmentEnded = errors.New("a partition was taken away before its transaction committed")
	errEvicted         = errors.New("the group evicted this member, so another may have read its partitions")
	errCannotFence     = errors.New("ExactlyOnce needs Kafka 2.5 or later: this broker cannot refuse the offsets of a member that has been replaced")
)

// A share is one member's part of a transaction's offsets.
type share struct {
	member  *consumer
	entries []entry
}

// share also reports whether it has all of the commits, which it has unless an assignment has ended.
func (t *transactor) share(commits []driver.Commit) (shares []share, all bool) {
	found := 0
	for _, c := range t.members {
		if entries := c.entries(commits); len(entries) > 0 {
			shares = append(shares, share{c, entries})
			found += len(entries)
		}
	}
	return shares, found == len(commits)
}

func notePublished(shares []share) {
	for _, share := range shares {
		for _, entry := range share.entries {
			entry.claim.published = entry.progress
		}
	}
}

// send adds the offsets to a transaction.
func (s share) send(ctx context.Context, client *kgo.Client, txn txnIdentity) error {
	began := time.Now()
	for failures := 0; ; failures++ {
		err := s.try(ctx, client, txn)
		if err == nil {
			return nil
		}
		mayPass := isStaleGeneration(err) || isAny(err, kerr.RebalanceInProgress, kerr.ConcurrentTransactions) || kerr.IsRetriable(err)
		if !mayPass || time.Since(began) > rejoinPatience || !pause.For(ctx, backoff(min(failures, 2))) {
			s.member.shrinkCheckpoints(err, s.entries)
			return s.member.explainCommit(err)
		}
	}
}

func isStaleGeneration(err error) bool {
	return isAny(err, kerr.IllegalGeneration, kerr.StaleMemberEpoch)
}

func (s share) try(ctx context.Context, client *kgo.Client, txn txnIdentity) error {
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = txn.id, txn.producerID, txn.epoch, s.member.sub.Group
	added, err := add.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(added.ErrorCode); err != nil {
		return err
	}

	req, err := s.request()
	if err != nil {
		return err
	}
	req.TransactionalID, req.ProducerID, req.ProducerEpoch = txn.id, txn.producerID, txn.epoch
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	const hasGeneration = 3 // KIP-447
	if resp.Version < hasGeneration {
		return refused(errCannotFence)
	}
	var codes distinctCodes
	for _, topic := range resp.Topics {
		for _, partition := range topic.Partitions {
			codes.add(partition.ErrorCode)
		}
	}
	return errors.Join(codes...)
}

// request reads the generation before it checks the claims. A claim that is still live
// was thus ours in that generation, and the broker refuses it once another has the partition.
func (s share) request() (*kmsg.TxnOffsetCommitRequest, error) {
	c := s.member
	req := kmsg.NewPtrTxnOffsetCommitRequest()
	req.Group = c.sub.Group
	req.MemberID, req.Generation = c.conn.GroupMetadata()
	if instance := option[string](c.conn.Client, kgo.InstanceID); instance != "" {
		req.InstanceID = &instance
	}
	for _, entry := range s.entries {
		claim := entry.claim
		switch {
		case c.claims.of(claim.Assignment) == nil:
			return nil, errAssignmentEnded
		case claim.memberID != req.MemberID:
			return nil, errEvicted
		case req.Generation <= 0: // the broker would check nothing
			return nil, fmt.Errorf("the member is joining: %w", kerr.IllegalGeneration)
		}
		i := slices.IndexFunc(req.Topics, func(t kmsg.TxnOffsetCommitRequestTopic) bool { return t.Topic == claim.Topic })
		if i < 0 {
			i = len(req.Topics)
			req.Topics = append(req.Topics, kmsg.TxnOffsetCommitRequestTopic{Topic: claim.Topic, TopicID: claim.source.id})
		}
		req.Topics[i].Partitions = append(req.Topics[i].Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{
			Partition: claim.Partition, Offset: entry.at.Offset, LeaderEpoch: entry.at.Epoch, Metadata: &entry.text,
		})
	}
	return req, nil
}
