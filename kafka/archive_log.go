package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

// logPatience is how long a read may make no progress. It outlasts the election of a
// leader, and the transaction of a listener that has died.
const logPatience = 3 * transactionTimeout

// A topicLog reads a topic up to fixed ends. It sends its own fetches, because a
// consuming client cannot tell where a log with gaps ends, decodes all that it
// fetches at once, and is too dear to open for one record.
type topicLog struct {
	client    *kgo.Client
	topic     *topicInfo
	stretches []stretch       // each partition, whole
	leaders   map[int32]int32 // nil until a fetch needs them, and after one has failed
}

// openLog fixes the ends as a reader with the isolation level sees them. Only committed records are ever read.
func openLog(ctx context.Context, client *kgo.Client, topic *topicInfo, isolation int8) (*topicLog, error) {
	partitions := topic.allPartitions()
	var starts, ends map[topicPartition]int64
	if err := patiently(ctx, func() (err error) {
		if starts, err = listOffsets(ctx, client, partitions, earliest, isolation); err == nil {
			ends, err = listOffsets(ctx, client, partitions, latest, isolation)
		}
		return err
	}); err != nil {
		return nil, fmt.Errorf("kafka: %w", err)
	}
	l := &topicLog{client: client, topic: topic}
	for _, tp := range partitions {
		l.stretches = append(l.stretches, stretch{partition: tp.partition, bounds: bounds{starts[tp], ends[tp]}})
	}
	return l, nil
}

var errUnstable = errors.New("a transaction is still open there: try again once it has ended")

// patiently repeats an attempt that fails in a way that may pass, for up to logPatience.
func patiently(ctx context.Context, attempt func() error) error {
	began := time.Now()
	for failures := 0; ; failures++ {
		err := attempt()
		mayPass := kerr.IsRetriable(err) || kgo.IsRetryableBrokerErr(err) || failedTo("dial", err) || errors.Is(err, errUnstable)
		if !mayPass || time.Since(began) > logPatience {
			return err
		}
		if !pause.For(ctx, backoff(failures)) {
			return ctx.Err()
		}
	}
}

// read calls fn for the wanted records, in order. The record and its bytes are reused.
func (l *topicLog) read(ctx context.Context, stretches []stretch, fn func(*driver.Record) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	chunks := make(chan chunk) // so one is fetched while another is decoded
	var fetchErr error
	go func() {
		defer close(chunks)
		for i := 0; i < len(stretches) && fetchErr == nil; i++ {
			if err := l.fetchAll(ctx, stretches[i], chunks); err != nil {
				fetchErr = fmt.Errorf("kafka: read topic %q, partition %d: %w", l.topic.name, stretches[i].partition, explain(err))
			}
		}
	}()
	decoder := newDecoder(l.topic.name)
	for chunk := range chunks {
		if err := decoder.decode(chunk, fn); err != nil {
			return err
		}
	}
	return fetchErr
}

func (l *topicLog) fetchAll(ctx context.Context, s stretch, chunks chan<- chunk) error {
	for s = s.from(s.start); s.start < s.end; {
		var fetched chunk
		if err := patiently(ctx, func() (err error) {
			if fetched, err = l.fetchChunk(ctx, s); err != nil {
				l.leaders = nil
			}
			return err
		}); err != nil {
			return err
		}
		select {
		case chunks <- fetched:
			s = s.from(fetched.next)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// fetchChunk gets past the start of the stretch, or fails.
func (l *topicLog) fetchChunk(ctx context.Context, s stretch) (chunk, error) {
	fetched, err := l.fetch(ctx, s)
	if errors.Is(err, kerr.OffsetOutOfRange) {
		return l.skipLost(ctx, s)
	} else if err != nil {
		return chunk{}, err
	}
	c := newChunk(s, fetched)
	switch {
	case c.next > s.start:
	case fetched.LastStableOffset < s.end:
		return chunk{}, errUnstable
	default:
		c.next = s.end // compaction has left nothing there
	}
	return c, nil
}

// skipLost passes over what retention has taken from the head of a log, or a new leader from its tail.
func (l *topicLog) skipLost(ctx context.Context, s stretch) (chunk, error) {
	tp := topicPartition{l.topic.name, s.partition}
	starts, err := listOffsets(ctx, l.client, []topicPartition{tp}, earliest, readUncommitted)
	if starts[tp] > s.start {
		return chunk{next: starts[tp]}, nil
	}
	return chunk{next: s.end}, err
}

func (l *topicLog) fetch(ctx context.Context, s stretch) (*kmsg.FetchResponseTopicPartition, error) {
	leader, err := l.leaderOf(ctx, s.partition)
	if err != nil {
		return nil, err
	}
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = s.partition, s.start, s.fetchSize()
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel, req.MaxBytes = readCommitted, asked.PartitionMaxBytes
	req.Topics = []kmsg.FetchRequestTopic{{Topic: l.topic.name, TopicID: l.topic.id, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	answer, err := l.client.Broker(int(leader)).Request(ctx, topicFetch{req, l.topic.id})
	if err != nil {
		return nil, err
	}
	resp := answer.(*kmsg.FetchResponse)
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return nil, cmp.Or[error](kerr.ErrorForCode(resp.ErrorCode), kerr.UnknownTopicOrPartition)
	}
	fetched := &resp.Topics[0].Partitions[0]
	return fetched, kerr.ErrorForCode(fetched.ErrorCode)
}

// A topicFetch keeps to the versions that name a topic, if it has no id.
type topicFetch struct {
	*kmsg.FetchRequest
	id topicID
}

func (f topicFetch) MaxVersion() int16 {
	const lastByName = 12
	if !f.id.known() {
		return lastByName
	}
	return f.FetchRequest.MaxVersion()
}

func (l *topicLog) leaderOf(ctx context.Context, partition int32) (int32, error) {
	if l.leaders == nil {
		topics, err := (&admin{client: l.client}).locate(ctx, false, l.topic.name)
		if err != nil {
			return 0, err
		}
		topic := topics[l.topic.name]
		if topic.missing() || topic.id.replaces(l.topic.id) {
			return 0, errors.New("the topic has been deleted")
		} else if topic.err != nil {
			return 0, topic.err
		}
		l.leaders = topic.leaders
	}
	if leader, ok := l.leaders[partition]; ok && leader >= 0 {
		return leader, nil
	}
	return 0, kerr.LeaderNotAvailable
}
