package kafka

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// pinKey marks the context of a record that names its partition. The field alone
// cannot tell: the client fills it in, and may then ask a second time.
type pinKey struct{}

func pin(ctx context.Context) context.Context { return context.WithValue(ctx, pinKey{}, true) }

func isPinned(r *kgo.Record) bool { return r.Partition >= 0 && r.Context.Value(pinKey{}) != nil }

// A pinningPartitioner sends a pinned record to its partition, and leaves the rest to another.
type pinningPartitioner struct {
	rest kgo.Partitioner

	// mayChoose, if set, is asked before a record whose partition matters gets one of n.
	mayChoose func(topic string, n int) bool
}

func (p pinningPartitioner) ForTopic(topic string) kgo.TopicPartitioner {
	rest := p.rest.ForTopic(topic)
	byBackup, _ := rest.(kgo.TopicBackupPartitioner)
	pinning := &topicPinner{rest, byBackup, p.mayChoose}
	if sticky, ok := rest.(kgo.TopicPartitionerOnNewBatch); ok {
		return &stickyTopicPinner{pinning, sticky}
	}
	return pinning
}

type topicPinner struct {
	rest      kgo.TopicPartitioner
	byBackup  kgo.TopicBackupPartitioner // rest again, if it is one
	mayChoose func(topic string, n int) bool
}

// A stickyTopicPinner is apart because the client takes a slower path for any
// partitioner that has OnNewBatch.
type stickyTopicPinner struct {
	*topicPinner
	kgo.TopicPartitionerOnNewBatch
}

func (p *topicPinner) RequiresConsistency(r *kgo.Record) bool {
	return isPinned(r) || p.rest.RequiresConsistency(r)
}

func (p *topicPinner) Partition(r *kgo.Record, n int) int {
	if partition, ok := p.overrule(r, n); ok {
		return partition
	}
	return p.rest.Partition(r, n)
}

func (p *topicPinner) PartitionByBackup(r *kgo.Record, n int, backup kgo.TopicBackupIter) int {
	if p.byBackup == nil {
		return p.Partition(r, n)
	}
	if partition, ok := p.overrule(r, n); ok {
		return partition
	}
	return p.byBackup.PartitionByBackup(r, n, backup)
}

// overrule reports false if the choice is left to the other partitioner.
func (p *topicPinner) overrule(r *kgo.Record, n int) (partition int, ok bool) {
	if p.mayChoose != nil && p.RequiresConsistency(r) && !p.mayChoose(r.Topic, n) {
		return -1, true // the client fails the record unsent
	}
	return int(r.Partition), isPinned(r)
}

// isUnplaced reports whether the client failed a record for want of a partition. It has no error value for that.
func isUnplaced(err error) bool {
	return strings.Contains(err.Error(), "invalid record partitioning choice")
}
