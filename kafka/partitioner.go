package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// pinKey marks the context of a record that names its partition. The field alone
// cannot tell: the client fills it in, and may then ask a second time.
type pinKey struct{}

func pin(ctx context.Context) context.Context { return context.WithValue(ctx, pinKey{}, true) }

func isPinned(r *kgo.Record) bool { return r.Partition >= 0 && r.Context.Value(pinKey{}) != nil }

// A pinningPartitioner sends a pinned record to its partition, and leaves the rest to another.
type pinningPartitioner struct{ rest kgo.Partitioner }

func (p pinningPartitioner) ForTopic(topic string) kgo.TopicPartitioner {
	rest := p.rest.ForTopic(topic)
	byBackup, _ := rest.(kgo.TopicBackupPartitioner)
	pinning := &topicPinner{rest, byBackup}
	if sticky, ok := rest.(kgo.TopicPartitionerOnNewBatch); ok {
		return &stickyTopicPinner{pinning, sticky}
	}
	return pinning
}

type topicPinner struct {
	rest     kgo.TopicPartitioner
	byBackup kgo.TopicBackupPartitioner // rest again, if it is one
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
	if isPinned(r) {
		return int(r.Partition)
	}
	return p.rest.Partition(r, n)
}

func (p *topicPinner) PartitionByBackup(r *kgo.Record, n int, backup kgo.TopicBackupIter) int {
	if p.byBackup == nil || isPinned(r) {
		return p.Partition(r, n)
	}
	return p.byBackup.PartitionByBackup(r, n, backup)
}
