package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
)

// The timestamps by which Kafka lists the two ends of a log.
const (
	earliest = -2
	latest   = -1
)

// The isolation levels.
const (
	readUncommitted = 0
	readCommitted   = 1
)

// answerPatience is how long a broker may take to answer before it counts as down.
const answerPatience = 3 * time.Second

// listOffsets returns the offset at a timestamp for as many of the partitions as
// answer, and an error if any did not.
func listOffsets(ctx context.Context, client *kgo.Client, partitions []topicPartition, timestamp int64, isolation int8) (map[topicPartition]int64, error) {
	offsets := make(map[topicPartition]int64, len(partitions))
	if len(partitions) == 0 {
		return offsets, nil
	}
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, tp := range partitions {
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = tp.partition, timestamp
		byTopic[tp.topic] = append(byTopic[tp.topic], asked)
	}
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = isolation
	for topic, asked := range byTopic {
		req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: asked})
	}

	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	var cause error
	for _, shard := range client.RequestSharded(ctx, req) {
		resp, ok := shard.Resp.(*kmsg.ListOffsetsResponse)
		if !ok || shard.Err != nil {
			cause = cmp.Or(cause, shard.Err)
			continue
		}
		for _, topic := range resp.Topics {
			for _, partition := range topic.Partitions {
				if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
					cause = cmp.Or(cause, err)
				} else {
					offsets[topicPartition{topic.Topic, partition.Partition}] = partition.Offset
				}
			}
		}
	}
	for _, tp := range partitions {
		if _, ok := offsets[tp]; !ok {
			cause = cmp.Or[error](cause, kerr.UnknownTopicOrPartition)
			return offsets, fmt.Errorf("list the offsets of topic %q, partition %d: %w", tp.topic, tp.partition, explain(cause))
		}
	}
	return offsets, nil
}

// bounds are the first offset of a log, and the one after its last.
type bounds struct{ start, end int64 }

// listBounds is listOffsets for both ends.
func listBounds(ctx context.Context, client *kgo.Client, partitions []topicPartition) (map[topicPartition]bounds, error) {
	var starts map[topicPartition]int64
	listed := make(chan error, 1)
	go func() {
		var err error
		starts, err = listOffsets(ctx, client, partitions, earliest, readUncommitted)
		listed <- err
	}()
	ends, err := listOffsets(ctx, client, partitions, latest, readUncommitted)
	err = cmp.Or(<-listed, err)

	all := make(map[topicPartition]bounds, len(starts))
	for tp, start := range starts {
		if end, ok := ends[tp]; ok {
			all[tp] = bounds{start, max(start, end)}
		}
	}
	return all, err
}

// A landing is where to read from when no position holds: a [kgo.Offset] in terms
// that can be resolved before fetching starts.
type landing struct {
	at     int64 // earliest, latest, a time in milliseconds, or an offset if exact
	exact  bool
	strict bool // a position outside the log is an error
	none   bool // so is having no position
}

func landingAt(p driver.Position) landing {
	switch p.Kind {
	case driver.Latest:
		return landing{at: latest}
	case driver.AtOffset:
		return landing{at: p.Offset, exact: true}
	case driver.AtTime:
		return landing{at: max(p.Time.UnixMilli(), 0)} // Kafka gives negative times other meanings
	default:
		return landing{at: earliest, none: p.Kind == driver.RequireStored}
	}
}

func landingOf(optionName string, offset kgo.Offset) (landing, error) {
	at := offset.EpochOffset().Offset
	if at == kgo.RewindOffset(0).EpochOffset().Offset {
		return landing{at: earliest}, nil // the client's default: a guess that may skip records
	}
	for _, base := range []kgo.Offset{kgo.NewOffset(), kgo.NoResetOffset()} {
		strict := base == kgo.NoResetOffset()
		switch offset {
		case base.AtCommitted():
			return landing{at: earliest, strict: true, none: true}, nil
		case base.AtStart(), base.AtEnd(), base.AfterMilli(max(at, 0)):
			return landing{at: at, strict: strict}, nil
		case base.At(at):
			return landing{at: at, exact: true, strict: strict}, nil
		}
	}
	return landing{}, fmt.Errorf("kgo.%s takes no relative offset here: use AtStart, AtEnd, At, AfterMilli or AtCommitted", optionName)
}

// resolve finds the landing's offset in each of the logs.
func (l landing) resolve(ctx context.Context, client *kgo.Client, logs map[topicPartition]bounds, isolation int8) (map[topicPartition]int64, error) {
	offsets := make(map[topicPartition]int64, len(logs))
	var unresolved []topicPartition
	for tp, log := range logs {
		switch {
		case l.exact:
			offsets[tp] = min(max(l.at, log.start), log.end)
		case l.at == earliest:
			offsets[tp] = log.start
		default:
			unresolved = append(unresolved, tp)
		}
	}
	// The end comes first: it stands in where no record is as late as the time,
	// and a record that arrives in between must not be passed over.
	for _, timestamp := range []int64{latest, l.at} {
		listed, err := listOffsets(ctx, client, unresolved, timestamp, isolation)
		if err != nil {
			return nil, err
		}
		for tp, offset := range listed {
			if offset >= 0 {
				offsets[tp] = offset
			}
		}
		if l.at == latest {
			break
		}
	}
	return offsets, nil
}

// landingLogs are logs, by the landing that applies to them.
type landingLogs map[landing]map[topicPartition]bounds

func (ls landingLogs) add(l landing, tp topicPartition, log bounds) {
	if ls[l] == nil {
		ls[l] = map[topicPartition]bounds{}
	}
	ls[l][tp] = log
}

func (ls landingLogs) resolve(ctx context.Context, client *kgo.Client, isolation int8) (map[topicPartition]int64, error) {
	all := map[topicPartition]int64{}
	for l, logs := range ls {
		offsets, err := l.resolve(ctx, client, logs, isolation)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, offsets)
	}
	return all, nil
}
