package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

const redriveRole = "redrive topic"

// redriveSpec is a topic that can hold any record of the source, for ever: it is also the record of what was redriven.
func redriveSpec(sub driver.Subscription, source *topicInfo) Topic {
	spec := deadLetterSpec(wire.RedriveTopic(sub.Group, source.name), source)
	if len(sub.Partitions) == 0 { // processes with fixed partitions cannot share one
		spec.Partitions = 1
	}
	return spec
}

// dispensable reports whether the listener goes on when the topic is denied. s may be nil.
func (s *source) dispensable() bool { return s != nil && s.redrive != nil }

// lostReceipt reports whether a write is a receipt whose topic has been deleted, which no retry would bring back.
func lostReceipt(w *driver.Write, err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) && w.Source == "" && driver.LastHeader(w.Headers, wire.NoteHeader) != nil
}

// firstUnfinished is where a partition of a redrive topic starts if the group has no offset
// there: at its earliest record with no receipt. The topic outlives its offsets, which Kafka
// expires while no member subscribes to it, and old redrives must not run again then.
func firstUnfinished(ctx context.Context, client *kgo.Client, s *source, partition int32) (int64, error) {
	type letter struct {
		dlt string
		id  driver.LetterID
	}
	type redriven struct {
		letter
		offset int64
	}
	log, err := openLog(ctx, client, &topicInfo{name: s.name, id: s.id, partitions: max(int(s.partitions.Load()), int(partition)+1)}, readCommitted)
	if err != nil {
		return 0, err
	}
	var sent []redriven
	receipts := map[letter]int{}
	if err := log.read(ctx, log.stretches, func(rec *driver.Record) error {
		if dlt, entry, _ := wire.EntryOf(rec); entry.Kind == driver.Ended {
			receipts[letter{dlt, entry.Letter}]++
		} else if rec.Partition == partition {
			sent = append(sent, redriven{letter{dlt, entry.Letter}, rec.Offset})
		}
		return nil
	}); err != nil {
		return 0, err
	}
	if i := slices.IndexFunc(sent, func(r redriven) bool {
		receipts[r.letter]--
		return receipts[r.letter] < 0
	}); i >= 0 {
		return sent[i].offset, nil
	}
	return log.stretches[partition].end, nil
}
