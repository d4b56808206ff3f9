package kafka

import (
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/checkpoint"
)

const noEpoch = checkpoint.NoEpoch

type topicPartition struct {
	topic     string
	partition int32
}

func (tp topicPartition) asMap() map[string][]int32 {
	return map[string][]int32{tp.topic: {tp.partition}}
}

func partitionOf(a *driver.Assignment) topicPartition { return topicPartition{a.Topic, a.Partition} }

func flatten(byTopic map[string][]int32) []topicPartition {
	var all []topicPartition
	for topic, partitions := range byTopic {
		for _, partition := range partitions {
			all = append(all, topicPartition{topic, partition})
		}
	}
	return all
}

// A claim is the driver's side of one assignment.
type claim struct {
	*driver.Assignment
	source *source

	// next is where fetching goes on, and epoch the last of epochs. Only the
	// fetching goroutine uses them.
	next  int64
	epoch int32

	horizonEpoch int32 // of the stored checkpoint
	unchecked    bool  // whether that is yet to be compared with the log; for the fetching goroutine

	memberID  string          // that the group gave the partition to
	published driver.Progress // as the last transaction stored it; only commits use it
	paused    bool            // by the engine; under the lock of the claims

	mu        sync.Mutex
	done      int64 // the last offset that the engine has asked to commit
	epochs    []epochStart
	inherited int64   // the stored horizon, until a seek
	located   []int64 // where seeks may go
	moved     bool    // by a seek, which no commit has yet allowed for
}

// An epochStart says which leader wrote the records from an offset on.
type epochStart struct {
	offset int64
	epoch  int32
}

func newClaim(partition int32, at position) *claim {
	return &claim{
		Assignment:   &driver.Assignment{Topic: at.source.name, Partition: partition, Internal: at.source.internal(), Stored: at.Progress},
		source:       at.source,
		next:         at.Offset,
		epoch:        at.epoch.offset,
		horizonEpoch: at.epoch.horizon,
		unchecked:    at.unchecked,
		published:    at.Progress,
		done:         at.Offset,
		epochs:       []epochStart{{at.Offset, at.epoch.offset}},
		inherited:    at.Horizon,
	}
}

// enterEpoch notes the epoch of an offset, and forgets any from there on.
func (c *claim) enterEpoch(offset int64, epoch int32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epochs = slices.DeleteFunc(c.epochs, func(e epochStart) bool { return e.offset >= offset })
	c.epochs = append(c.epochs, epochStart{offset, epoch})
	c.epoch = epoch
}

// epochAt is the epoch of an offset that is not below the last one committed.
func (c *claim) epochAt(offset int64) int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, start := range slices.Backward(c.epochs) {
		if start.offset <= offset {
			return start.epoch
		}
	}
	return noEpoch
}

// checkpoint encodes progress with the epoch by which the next owner can tell if the log was cut inside it.
func (c *claim) checkpoint(p driver.Progress, limit int) string {
	c.mu.Lock()
	inherited := c.inherited
	c.mu.Unlock()
	epoch := c.horizonEpoch // fetching may not have reached the stored horizon
	switch horizon := checkpoint.Covers(p, limit); {
	case horizon == p.Offset:
		epoch = noEpoch
	case horizon > inherited:
		epoch = c.epochAt(horizon - 1)
	}
	return checkpoint.Encode(p, c.source.id, epoch, limit)
}

// finish notes that all below p.Offset is done, and returns what to commit. With
// the epoch, the next owner can tell if the log was cut and has grown back.
func (c *claim) finish(p driver.Progress) kgo.EpochOffset {
	c.mu.Lock()
	defer c.mu.Unlock()
	offset := p.Offset
	c.done = offset
	if c.landsSeek(p) { // it may lie in an epoch that fetching has not seen
		return kgo.EpochOffset{Epoch: noEpoch, Offset: offset}
	}
	for i, start := range slices.Backward(c.epochs) {
		if start.offset <= offset {
			c.epochs = c.epochs[i:]
			return kgo.EpochOffset{Epoch: start.epoch, Offset: offset}
		}
	}
	return kgo.EpochOffset{Epoch: noEpoch, Offset: offset}
}

func (c *claim) finished() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.done
}

// claims are the live assignments. Pauses go through them, so that none outlasts its own.
type claims struct {
	client *kgo.Client

	mu   sync.Mutex
	live map[topicPartition]*claim
}

// at is nil if the partition is not owned.
func (cs *claims) at(tp topicPartition) *claim {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.live[tp]
}

// of is nil if the assignment has ended.
func (cs *claims) of(a *driver.Assignment) *claim {
	if c := cs.at(partitionOf(a)); c != nil && c.Assignment == a {
		return c
	}
	return nil
}

// among lists the assignments of those partitions that are owned.
func (cs *claims) among(partitions []topicPartition) []*driver.Assignment {
	var assignments []*driver.Assignment
	for _, tp := range partitions {
		if c := cs.at(tp); c != nil {
			assignments = append(assignments, c.Assignment)
		}
	}
	return assignments
}

func (cs *claims) partitions() []topicPartition {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return slices.Collect(maps.Keys(cs.live))
}

func (cs *claims) add(c *claim) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.live[partitionOf(c.Assignment)] = c
}

func (cs *claims) remove(assignments []*driver.Assignment) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	ended := map[string][]int32{}
	for _, a := range assignments {
		delete(cs.live, partitionOf(a))
		ended[a.Topic] = append(ended[a.Topic], a.Partition)
	}
	cs.client.ResumeFetchPartitions(ended) // the client would keep a pause for the next assignment
}

func (cs *claims) setPaused(a *driver.Assignment, paused bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	tp := partitionOf(a)
	c := cs.live[tp]
	if c == nil || c.Assignment != a {
		return
	}
	if c.paused = paused; paused {
		cs.client.PauseFetchPartitions(tp.asMap())
	} else {
		cs.client.ResumeFetchPartitions(tp.asMap())
	}
}

// resumeUnlessPaused ends a pause of the driver's own.
func (cs *claims) resumeUnlessPaused(tp topicPartition) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.live[tp]; c == nil || !c.paused {
		cs.client.ResumeFetchPartitions(tp.asMap())
	}
}
