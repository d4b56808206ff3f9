package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/internal/pause"
)

// settings are a [Broker]'s fields, checked, and what its options amount to.
type settings struct {
	seeds    []string
	options  []kgo.Opt
	noCreate bool
	declared []Topic

	spring         *SpringRetry // nil for Hearken's own names
	replyTopic     string
	stopWhenFenced bool

	partitioner      kgo.Partitioner
	choseCodec       bool // the user has set ProducerBatchCompression
	defaultTopic     string
	rebalanceTimeout time.Duration
	isolation        int8
	start, reset     landing

	// fetchBytes and partitionBytes are zero unless the user has fixed them.
	fetchBytes, partitionBytes int32
}

// tuning is where Hearken departs from franz-go's defaults. The user's options
// follow it, and so win.
func tuning() []kgo.Opt {
	return []kgo.Opt{
		kgo.ClientID("hearken"),
		kgo.DialTimeout(4 * time.Second),
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RetryBackoffFn(backoff),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(100 * time.Millisecond), // a resumed partition waits out the fetch in flight
		kgo.ProducerLinger(0),                    // every caller waits for its records
	}
}

// backoff starts low because most retries follow a new topic or a moved leader.
func backoff(failures int) time.Duration {
	return pause.Doubling(20*time.Millisecond, failures, 2*time.Second)
}

// Values that nobody would choose, to tell whether the user chose one.
const (
	unsetBytes       = 50<<20 + 1
	placeholderGroup = "hearken placeholder"
)

func (b *Broker) settings() (*settings, error) {
	if b == nil {
		return nil, errors.New("the Broker is nil: pass &kafka.Broker{Seeds: ...}")
	}
	seeds, seedsErr := parseSeeds(b.Seeds)
	set := &settings{
		seeds: seeds, options: b.Options, noCreate: b.NoCreate, declared: b.Topics,
		spring: b.SpringRetry, replyTopic: b.ReplyTopic, stopWhenFenced: b.StopWhenFenced,
	}
	optionsErr := set.readOptions()
	if optionsErr != nil {
		optionsErr = fmt.Errorf("in Broker.Options: %w", optionsErr)
	}
	if err := errors.Join(seedsErr, optionsErr, checkDeclarations(b.Topics), checkReplyTopic(b.ReplyTopic)); err != nil {
		return nil, err
	}
	return set, nil
}

func (s *settings) readOptions() error {
	if i := slices.Index(s.options, nil); i >= 0 {
		return fmt.Errorf("option %d is nil: remove it", i)
	}
	ours := append(tuning(), kgo.ConsumerGroup(placeholderGroup), kgo.ProducerBatchCompression(),
		kgo.FetchMaxBytes(unsetBytes), kgo.FetchMaxPartitionBytes(unsetBytes),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart())) // or the client would copy the reset offset into it

	var problems []error
	err := inspect(slices.Concat(ours, s.options), func(c *kgo.Client) {
		s.partitioner = option[kgo.Partitioner](c, kgo.RecordPartitioner)
		s.choseCodec = len(option[[]kgo.CompressionCodec](c, kgo.ProducerBatchCompression)) > 0
		s.defaultTopic = option[string](c, kgo.DefaultProduceTopic)
		s.rebalanceTimeout = option[time.Duration](c, kgo.RebalanceTimeout)
		s.isolation = option[int8](c, kgo.FetchIsolationLevel)
		total, each := option[int32](c, kgo.FetchMaxBytes), option[int32](c, kgo.FetchMaxPartitionBytes)
		if total != unsetBytes {
			s.fetchBytes = total
		}
		if each != min(total, unsetBytes) { // the client caps it at the total
			s.partitionBytes = each
		}

		var startErr, resetErr error
		s.start, startErr = landingOf("ConsumeStartOffset", option[kgo.Offset](c, kgo.ConsumeStartOffset))
		s.reset, resetErr = landingOf("ConsumeResetOffset", option[kgo.Offset](c, kgo.ConsumeResetOffset))
		s.reset.strict = s.reset.strict || s.start.strict
		problems = append(conflicts(c), startErr, resetErr)
	})
	return errors.Join(append(problems, err)...)
}

// conflicts lists the options that would take over what Hearken must control.
func conflicts(c *kgo.Client) []error {
	const (
		commits   = "Hearken commits only what is finished; see Listener.Commit"
		rebalance = "Hearken handles rebalances; see Listener.Observer"
		topics    = "name topics in Listener.Topics"
	)
	type callback = func(context.Context, *kgo.Client, map[string][]int32)
	var problems []error
	refuse := func(set bool, name, why string) {
		if set {
			problems = append(problems, fmt.Errorf("remove kgo.%s: %s", name, why))
		}
	}
	refuse(option[string](c, kgo.ConsumerGroup) != placeholderGroup, "ConsumerGroup", "the group is Listener.Name")
	refuse(len(option[[]string](c, kgo.ConsumeTopics)) > 0, "ConsumeTopics", topics)
	refuse(option[bool](c, kgo.ConsumeRegex), "ConsumeRegex", topics)
	refuse(option[bool](c, kgo.GreedyAutoCommit), "GreedyAutoCommit", commits)
	refuse(option[bool](c, kgo.AutoCommitMarks), "AutoCommitMarks", commits)
	refuse(option[callback](c, kgo.OnPartitionsAssigned) != nil, "OnPartitionsAssigned", rebalance)
	refuse(option[callback](c, kgo.OnPartitionsRevoked) != nil, "OnPartitionsRevoked", rebalance)
	refuse(option[callback](c, kgo.OnPartitionsLost) != nil, "OnPartitionsLost", rebalance)
	refuse(option[offsetsFetchedFunc](c, kgo.OnOffsetsFetched) != nil, "OnOffsetsFetched", rebalance)
	refuse(option[adjustOffsetsFunc](c, kgo.AdjustFetchOffsetsFn) != nil, "AdjustFetchOffsetsFn", rebalance)
	refuse(option[bool](c, kgo.BlockRebalanceOnPoll), "BlockRebalanceOnPoll", rebalance)
	refuse(option[bool](c, kgo.KeepRetryableFetchErrors), "KeepRetryableFetchErrors", "Hearken reports outages; see Listener.Observer")
	refuse(option[kgo.Acks](c, kgo.RequiredAcks) == kgo.NoAck(), "RequiredAcks(kgo.NoAck())", "a record counts as written only when the broker confirms it")
	refuse(option[bool](c, kgo.ManualFlushing), "ManualFlushing", "nothing would flush the records")
	refuse(option[bool](c, kgo.DefaultProduceTopicAlways), "DefaultProduceTopicAlways", "it would redirect dead letters")
	refuse(option[string](c, kgo.TransactionalID) != "", "TransactionalID", "nothing would begin or end its transactions")
	return problems
}

// inspect shows look the settings that opts amount to, on a client that never
// connects. Options for the client as a whole are left out: they hold the user's
// hooks and SASL mechanisms, which must not see a client come and go.
func inspect(opts []kgo.Opt, look inspector, clientOpts ...kgo.Opt) error {
	for _, opt := range opts {
		switch opt.(type) {
		case kgo.ProducerOpt, kgo.ConsumerOpt, kgo.GroupOpt:
			clientOpts = append(clientOpts, opt)
		}
	}
	offline := func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }
	ended, end := context.WithCancel(context.Background())
	end()
	const largest = 1 << 30 // so that no size is at odds with a limit that was left out
	client, err := newClient(append(clientOpts, kgo.WithHooks(look), kgo.Dialer(offline), kgo.WithContext(ended),
		kgo.BrokerMaxReadBytes(largest), kgo.BrokerMaxWriteBytes(largest))...)
	if err != nil {
		return err
	}
	client.Close()
	return nil
}

// An inspector is a hook, since only then are a client's callbacks still as given.
type inspector func(*kgo.Client)

func (look inspector) OnNewClient(c *kgo.Client) { look(c) }

// option is the value that the client has for the function that sets it.
func option[T, Setter any](c *kgo.Client, setter Setter) T {
	value, _ := c.OptValue(setter).(T)
	return value
}
