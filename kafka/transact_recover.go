package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

// startOver has every partition assigned anew, at what the broker has committed. It does not block.
func (t *transactor) startOver() { signal(t.aborted) }

func signal(wanted chan<- struct{}) {
	select {
	case wanted <- struct{}{}:
	default:
	}
}

func (t *transactor) recoverAlways() {
	for {
		var err error
		select {
		case <-t.aborted:
			err = t.recover(t.life)
		case <-t.unsettled:
			err = t.members[0].insist(t.life, t.settle)
		case <-t.life.Done():
			return
		}
		if err != nil && t.life.Err() == nil {
			t.members[0].fail(fmt.Errorf("recover from a failed transaction: %w", err))
		}
	}
}

// recover keeps trying through an outage.
func (t *transactor) recover(ctx context.Context) error {
	for _, c := range t.members {
		c.member.mu.Lock()
		c.suspend()
		c.member.mu.Unlock()
	}
	if err := t.members[0].insist(ctx, t.settle); err != nil {
		return err
	}
	for _, c := range t.members {
		if err := c.insist(ctx, c.reinstate); err != nil {
			return err
		}
	}
	return nil
}

// settle makes the outcome of the last transaction certain.
func (t *transactor) settle(ctx context.Context) error {
	return t.withWriter(ctx, func() error { return t.ready(ctx) })
}

// ready is settle for a caller that has the writer.
func (t *transactor) ready(ctx context.Context) error {
	if err := t.writer.ready(ctx, false); err != nil {
		return err
	}
	return t.bare.ready(ctx, t.writer.client.conn.Client)
}

// persist repeats try until it succeeds or never will. If ctx ends, it returns the last telling error.
func persist(ctx context.Context, try func() error) error {
	var last error
	for failures := 0; ; failures++ {
		err := try()
		if err == nil || errors.Is(err, driver.ErrRefused) || errors.Is(err, errNoPosition) || isDenied(err) {
			return err
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !pause.For(ctx, backoff(min(failures, 5))) {
			return last
		}
	}
}

// insist is persist for a step that reading waits on, so the watch hears if it keeps failing (I11).
func (c *consumer) insist(ctx context.Context, try func(context.Context) error) error {
	defer c.watch.placing(nil)
	failures := 0
	return persist(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, setupPatience)
		defer cancel()
		err := try(ctx)
		if failures++; err != nil && failures > 2 {
			c.watch.placing(err)
		}
		return err
	})
}

// suspend ends every claim, and stops fetching its partition until reinstate or
// the group takes it. It needs c.member.mu.
func (c *consumer) suspend() {
	partitions := c.claims.partitions()
	if c.member.suspended == nil {
		c.member.suspended = map[topicPartition]*claim{}
	}
	for _, tp := range partitions {
		c.member.suspended[tp] = c.claims.at(tp)
	}
	c.lose(c.claims.among(partitions))
	for _, tp := range partitions {
		c.conn.PauseFetchPartitions(tp.asMap())
	}
}

// unsuspend lets the client fetch those of the partitions that were suspended. It needs c.member.mu.
func (c *consumer) unsuspend(partitions []topicPartition) {
	for _, tp := range partitions {
		if c.member.suspended[tp] != nil {
			delete(c.member.suspended, tp)
			c.claims.resumeUnlessPaused(tp)
		}
	}
}

// reinstate assigns the suspended partitions anew.
func (c *consumer) reinstate(ctx context.Context) error {
	c.member.mu.Lock()
	suspended, memberID := maps.Clone(c.member.suspended), c.member.id
	c.member.mu.Unlock()
	if len(suspended) == 0 {
		return nil
	}
	positions, err := c.stablePositions(ctx, suspended)
	if err != nil {
		return err
	}

	c.member.mu.Lock()
	defer c.member.mu.Unlock()
	if c.member.id != memberID {
		return errEvicted // the positions may be old
	}
	maps.DeleteFunc(positions, func(tp topicPartition, _ position) bool { return c.member.suspended[tp] != suspended[tp] })
	made, to := c.claimAll(positions)
	c.gate.clear() // a poll from before the pause may hold records
	c.moveCursors(to)
	c.assign(made)
	c.unsuspend(slices.Collect(maps.Keys(positions)))
	return nil
}

// stablePositions finds where the claims' successors start.
func (c *consumer) stablePositions(ctx context.Context, ended map[topicPartition]*claim) (map[topicPartition]position, error) {
	stored, err := c.fetchStable(ctx, slices.Collect(maps.Keys(ended)))
	if err != nil {
		return nil, err
	}
	for tp, old := range ended {
		if _, ok := stored[tp]; !ok { // looking for the log's end again would skip records
			stored[tp] = storedOffset{offset: old.Stored.Offset, epoch: noEpoch}
		}
	}
	positions, err := c.tryPosition(ctx, slices.Collect(maps.Keys(ended)), stored, false)
	c.reportPositions(positions)
	return positions, err
}

// fetchStable fails while a transaction has offsets pending for one of the partitions.
func (c *consumer) fetchStable(ctx context.Context, partitions []topicPartition) (map[topicPartition]storedOffset, error) {
	byTopic := map[string][]int32{}
	for _, tp := range partitions {
		byTopic[tp.topic] = append(byTopic[tp.topic], tp.partition)
	}
	group, unanswered := kmsg.NewOffsetFetchRequestGroup(), 0
	group.Group = c.sub.Group
	for topic, asked := range byTopic {
		if source := c.sources.named(topic); source != nil {
			group.Topics = append(group.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: topic, TopicID: source.id, Partitions: asked})
			unanswered += len(asked)
		}
	}
	if unanswered == 0 {
		return map[topicPartition]storedOffset{}, nil // an empty request would ask for every offset
	}
	req := kmsg.NewPtrOffsetFetchRequest()
	req.RequireStable, req.Groups = true, []kmsg.OffsetFetchRequestGroup{group}
	resp, err := req.RequestWith(ctx, c.conn.Client)
	if err == nil {
		err = fetchError(resp, unanswered)
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("read the offsets of group %q: %w", c.sub.Group, explain(err))
	}
	return storedOffsets(resp), nil
}

// fetchError is nil if the response has a sound answer for that many partitions.
func fetchError(resp *kmsg.OffsetFetchResponse, unanswered int) error {
	err := kerr.ErrorForCode(resp.ErrorCode)
	for _, topic := range resp.Topics {
		for _, partition := range topic.Partitions {
			if topic.Topic != "" { // the client could not name its id
				unanswered--
			}
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	if err == nil && unanswered > 0 {
		return kerr.UnknownTopicOrPartition
	}
	return err
}
