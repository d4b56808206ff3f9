package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/internal/pause"
)

const (
	replyRetention = time.Hour

	// inboxInterval is the time between looks for new partitions, while requests wait.
	inboxInterval = time.Second
)

// An inbox reads a publisher's reply topics, in no group: every publisher sees
// every reply, and keeps its own.
type inbox struct {
	set     *settings
	admin   *admin
	pending *pendingRequests
	reading sync.Map // has the names of topics, so that requests need not take turns

	turn    chan struct{} // a lock that a request can give up on; it guards the rest
	conn    *connection   // nil until the first request
	topics  map[string]*topicInfo
	running sync.WaitGroup
}

func newInbox(set *settings, a *admin) *inbox {
	return &inbox{set: set, admin: a, pending: newPendingRequests(), turn: make(chan struct{}, 1), topics: map[string]*topicInfo{}}
}

func (in *inbox) inTurn(ctx context.Context, do func() error) error {
	select {
	case in.turn <- struct{}{}:
		defer func() { <-in.turn }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// listen returns once every later record of the topic is sure to be read. That needs
// the end as a number: the client would look it up in its own time.
func (in *inbox) listen(ctx context.Context, name string) error {
	if _, ok := in.reading.Load(name); ok {
		return nil
	}
	return in.inTurn(ctx, func() error {
		if in.topics[name] != nil {
			return nil
		}
		topic, err := in.ensure(ctx, name)
		if err != nil {
			return err
		}
		ends, err := in.ends(ctx, topic)
		if err != nil {
			return err
		}
		if err := in.connect(); err != nil {
			return err
		}
		in.read(topic, ends)
		in.reading.Store(name, nil)
		return nil
	})
}

// ensure describes a reply topic, which it creates if it is missing.
func (in *inbox) ensure(ctx context.Context, name string) (*topicInfo, error) {
	const role = "reply topic"
	if err := checkTopicName(name); err != nil {
		return nil, refused(fmt.Errorf("set Broker.ReplyTopic: %w", err))
	}
	topics, err := in.admin.locate(ctx, false, name)
	if err != nil {
		return nil, err
	}
	topic := topics[name]
	if topic.missing() {
		kept := strconv.FormatInt(replyRetention.Milliseconds(), 10)
		configs := map[string]string{"cleanup.policy": "delete", "retention.ms": kept, "segment.ms": kept}
		topic, err = in.admin.create(ctx, Topic{Name: name, Configs: configs}, role)
	}
	if err == nil {
		err = topic.check(role, kmsg.ACLOperationRead)
	}
	if isDenied(err) {
		return nil, refused(err)
	}
	return topic, err
}

// ends keeps trying until ctx ends, since a new topic's leaders need a moment.
func (in *inbox) ends(ctx context.Context, topic *topicInfo) (map[topicPartition]int64, error) {
	partitions := make([]topicPartition, topic.partitions)
	for i := range partitions {
		partitions[i] = topicPartition{topic.name, int32(i)}
	}
	for failures := 0; ; failures++ {
		ends, err := listOffsets(ctx, in.admin.client, partitions, latest, readUncommitted)
		switch {
		case err == nil, isDenied(err), in.admin.client.Context().Err() != nil:
			return ends, err
		case !pause.For(ctx, backoff(failures)):
			return nil, fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

func (in *inbox) connect() (err error) {
	if in.admin.client.Context().Err() != nil {
		return kgo.ErrClientClosed
	}
	if in.conn != nil {
		return nil
	}
	groupless := *in.set
	groupless.options = slices.DeleteFunc(slices.Clone(in.set.options), func(opt kgo.Opt) bool {
		_, needsGroup := opt.(kgo.GroupOpt)
		return needsGroup
	})
	in.conn, err = newConnection(&groupless, nil, []kgo.Opt{kgo.FetchMinBytes(1), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart())})
	if err == nil {
		in.running.Go(in.receive)
		in.running.Go(in.watch)
	}
	return err
}

// read begins on the topic's partitions that are new. One that has no end is read from its start.
func (in *inbox) read(topic *topicInfo, ends map[topicPartition]int64) {
	first := 0
	if old := in.topics[topic.name]; old != nil && !topic.id.replaces(old.id) {
		first = old.partitions
	} else if old != nil {
		in.conn.PurgeTopicsFromConsuming(topic.name)
	}
	if first >= topic.partitions {
		return
	}
	offsets := map[int32]kgo.Offset{}
	for partition := int32(first); int(partition) < topic.partitions; partition++ {
		offsets[partition] = kgo.NewOffset().At(ends[topicPartition{topic.name, partition}])
	}
	in.conn.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic.name: offsets})
	in.topics[topic.name] = topic
}

func (in *inbox) receive() {
	for life := in.conn.Context(); life.Err() == nil; {
		fetches := in.conn.PollFetches(life)
		fetches.EachRecord(in.pending.deliver)
		fetches.EachError(func(topic string, _ int32, err error) {
			if isDenied(err) {
				in.pending.fail(topic, refused(fmt.Errorf("kafka: reply topic %q is denied: grant READ on it: %w", topic, err)))
			}
		})
		if fetches.Empty() {
			pause.For(life, backoff(0)) // only errors, which may come back at once
		}
	}
}

// watch follows topics that have grown or been deleted. What fails is tried again.
func (in *inbox) watch() {
	for life := in.conn.Context(); pause.For(life, inboxInterval); {
		if in.pending.none() {
			continue
		}
		ctx, cancel := context.WithTimeout(life, answerPatience)
		_ = in.inTurn(ctx, func() error {
			for _, name := range slices.Collect(maps.Keys(in.topics)) {
				if topic, err := in.ensure(ctx, name); err == nil {
					in.read(topic, nil)
				}
			}
			return nil
		})
		cancel()
	}
}

// close must follow that of the admin's client, which keeps it from connecting again.
func (in *inbox) close() {
	in.turn <- struct{}{}
	conn := in.conn
	<-in.turn
	if conn != nil {
		conn.drop()
	}
	in.running.Wait()
}
