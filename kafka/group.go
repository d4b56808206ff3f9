package kafka

import (
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
)

type (
	offsetsFetchedFunc = func(context.Context, *kgo.Client, *kmsg.OffsetFetchResponse) error
	adjustOffsetsFunc  = func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error)
)

// membership is the state of the rebalance callbacks.
type membership struct {
	// stored passes from onOffsetsFetched to place, which follows on the same goroutine.
	stored map[topicPartition]storedOffset

	startOver func()    // the transactor's, or nil; fixed before Start
	shrunk    sync.Once // reports that checkpoints are cut

	// mu is held over each call of the sink and each change to the claims.
	mu       longLock
	sink     driver.Sink
	joined   bool                    // whether the sink has had its first Assign
	unplaced map[topicPartition]bool // assigned by the group, position not yet known

	id        string                    // the member's, at the last assignment
	suspended map[topicPartition]*claim // ended by a failed transaction, though the partition is still ours
}

func (m *membership) transactional() bool { return m.startOver != nil }

// onAssigned announces a member that has nothing to read. One that has is
// announced by place.
func (c *consumer) onAssigned(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	c.watch.joined()
	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	id, _ := c.conn.GroupMetadata()
	if c.member.transactional() && id != c.member.id && len(c.claims.partitions()) > 0 {
		// Evicted while rejoining, the client keeps partitions that another may have read meanwhile.
		c.suspend()
		c.member.startOver()
	}
	c.member.id = id
	for _, tp := range flatten(added) {
		c.member.unplaced[tp] = true
	}
	if !c.member.joined && len(c.member.unplaced) == 0 {
		c.assign(nil)
	}
}

// announceIdle is for a consumer whose pattern matches nothing yet. With no topic, the client does not join.
func (c *consumer) announceIdle() {
	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	c.assign(nil)
}

// onOffsetsFetched has the member join again if a partition's offset did not come. The client
// would leave that partition unread for as long as it stays assigned.
func (c *consumer) onOffsetsFetched(_ context.Context, _ *kgo.Client, resp *kmsg.OffsetFetchResponse) error {
	for _, topic := range resp.Topics {
		for _, partition := range topic.Partitions {
			err := kerr.ErrorForCode(partition.ErrorCode)
			letGo := topic.Topic != "" && c.sources.named(topic.Topic) == nil
			if err != nil && !letGo && !isDenied(err) { // a denial comes with the next poll
				return fmt.Errorf("read the offset of topic %q, partition %d: %w", topic.Topic, partition.Partition, err)
			}
		}
	}
	c.member.stored = storedOffsets(resp)
	return nil
}

func storedOffsets(resp *kmsg.OffsetFetchResponse) map[topicPartition]storedOffset {
	offsets := map[topicPartition]storedOffset{}
	for _, topic := range resp.Topics {
		for _, partition := range topic.Partitions {
			if partition.ErrorCode != 0 || partition.Offset < 0 {
				continue
			}
			stored := storedOffset{offset: partition.Offset, epoch: partition.LeaderEpoch}
			if partition.Metadata != nil {
				stored.metadata = *partition.Metadata
			}
			offsets[topicPartition{topic.Topic, partition.Partition}] = stored
		}
	}
	return offsets
}

// place settles where each new partition starts, and announces them. The client
// fetches them only after it has returned.
func (c *consumer) place(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	var partitions []topicPartition
	for topic, ofTopic := range offsets {
		for partition, offset := range ofTopic {
			tp := topicPartition{topic, partition}
			partitions = append(partitions, tp)
			if stored, ok := c.member.stored[tp]; ok {
				stored.epoch = offset.EpochOffset().Epoch
				c.member.stored[tp] = stored
			}
		}
	}
	positions, err := c.startingPositions(ctx, partitions)
	if err != nil {
		if ctx.Err() == nil {
			c.fail(err)
		}
		return nil, err
	}

	c.reportPositions(positions)
	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	made, to := c.claimAll(positions)
	c.lose(c.claims.among(partitions)) // the client may start a partition over without a revoke
	c.gate.clear()
	c.assign(made)
	c.unsuspend(partitions)
	return to.offsets(), nil
}

// startingPositions waits for every leader under transactions. Without its word a
// checkpoint would be taken on trust, and a transaction could build on it.
func (c *consumer) startingPositions(ctx context.Context, partitions []topicPartition) (positions map[topicPartition]position, err error) {
	if !c.member.transactional() {
		return c.position(ctx, partitions, c.member.stored)
	}
	err = c.insist(ctx, func(ctx context.Context) (err error) {
		positions, err = c.tryPosition(ctx, partitions, c.member.stored, false)
		return err
	})
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err() // the client tells a rebalance from a failure by this
	}
	return positions, err
}

func (c *consumer) reportPositions(positions map[topicPartition]position) {
	for _, position := range positions {
		for _, event := range position.events {
			c.sub.Report(event)
		}
	}
}

func (c *consumer) onRevoked(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	assignments := c.giveUp(revoked)
	if len(assignments) == 0 {
		return
	}
	if c.life.Err() == nil {
		c.member.sink.Revoke(assignments) // first, for it commits
	}
	c.forget(assignments)
}

func (c *consumer) onLost(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	c.lose(c.giveUp(lost))
}

// restart replaces a claim whose log has been cut. Reading goes on at offset,
// or earlier if records there are unfinished. It reports false for a claim that has ended.
func (c *consumer) restart(old *claim, offset int64) (int64, bool) {
	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	if c.claims.of(old.Assignment) == nil {
		return 0, false
	}
	c.lose([]*driver.Assignment{old.Assignment})
	offset = min(offset, old.finished())
	fresh := newClaim(old.Partition, position{source: old.source, Progress: driver.At(offset), epoch: noEpochs})
	c.assign([]*claim{fresh})
	c.Rewind(map[*driver.Assignment]int64{fresh.Assignment: offset})
	return offset, true
}

// The methods below need c.member.mu.

// claimAll makes a claim for each position whose source is still read, and says where each is fetched from.
func (c *consumer) claimAll(positions map[topicPartition]position) ([]*claim, cursors) {
	var made []*claim
	to := cursors{}
	for tp, position := range positions {
		if c.sources.named(tp.topic) == position.source {
			made = append(made, newClaim(tp.partition, position))
			to[tp] = kgo.EpochOffset{Epoch: position.epoch.offset, Offset: position.Offset}
		}
	}
	return made, to
}

func (c *consumer) assign(made []*claim) {
	assignments := make([]*driver.Assignment, len(made))
	for i, claim := range made {
		claim.memberID = c.member.id
		c.claims.add(claim)
		delete(c.member.unplaced, partitionOf(claim.Assignment))
		assignments[i] = claim.Assignment
	}
	c.sizer.spread(c.sources.leaders(), len(c.claims.partitions()))
	if c.life.Err() == nil {
		c.member.joined = true
		c.member.sink.Assign(assignments)
	}
}

// giveUp returns the assignments of partitions that the group has taken back.
func (c *consumer) giveUp(taken map[string][]int32) []*driver.Assignment {
	partitions := flatten(taken)
	for _, tp := range partitions {
		delete(c.member.unplaced, tp)
	}
	c.unsuspend(partitions)
	return c.claims.among(partitions)
}

func (c *consumer) lose(assignments []*driver.Assignment) {
	if len(assignments) == 0 {
		return
	}
	c.forget(assignments) // first, so that no commit gets out
	if c.life.Err() == nil {
		c.member.sink.Lose(assignments)
	}
}

// forget ends claims, and waits out a seek that may still count on them.
func (c *consumer) forget(assignments []*driver.Assignment) {
	c.claims.remove(assignments)
	c.slabs.collect() // the client drops what it had fetched
	c.gate.clear()
}
