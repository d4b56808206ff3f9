package kafka_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

type outgoing = driver.Outgoing

// publishEach goes through the driver, which has a result for each record.
func publishEach(t *testing.T, broker *kafka.Broker, records []outgoing) []error {
	t.Helper()
	p, err := broker.NewProducer(t.Context())
	must(t, err)
	defer p.Close()
	return p.Publish(t.Context(), records)
}

// refusedAmong lists the refused records, and allows no other failure.
func refusedAmong(t *testing.T, errs []error) []int {
	t.Helper()
	var refused []int
	for i, err := range errs {
		if errors.Is(err, driver.ErrRefused) {
			refused = append(refused, i)
		} else if err != nil {
			t.Fatalf("record %d: %v", i, err)
		}
	}
	return refused
}

func numbered(topic string, n int) []outgoing {
	records := make([]outgoing, n)
	for i := range records {
		records[i] = outgoing{Topic: topic, Key: []byte(strconv.Itoa(i)), Body: noise(20)}
	}
	return records
}

// wantOnlyRefused publishes numbered records, of which all but the bad must arrive once, in order.
func wantOnlyRefused(t *testing.T, c *cluster, records []outgoing, bad ...int) {
	t.Helper()
	if got := refusedAmong(t, publishEach(t, brokerOf(c), records)); !slices.Equal(got, bad) {
		t.Errorf("refused %v, want %v", got, bad)
	}
	var got, want []string
	for _, r := range c.ReadAll(t, records[0].Topic) {
		got = append(got, string(r.Key))
	}
	for i := range records {
		if !slices.Contains(bad, i) {
			want = append(want, strconv.Itoa(i))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the topic has %d records, starting %v; want %d in order", len(got), got[:min(len(got), 100)], len(want))
	}
}

func TestOversizedRecordFailsNoNeighbour(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, c *cluster) {
		records := numbered(c.Topic(t, 1, "max.message.bytes=4000"), 500)
		records[3].Body, records[250].Body, records[499].Body = noise(5000), noise(2<<20), noise(5000)
		wantOnlyRefused(t, c, records, 3, 250, 499)
	}
	kafkatest.Each(t, test)
	t.Run("limit hidden", func(t *testing.T) { test(t, hidingConfigs(t)) })
}

// kfake admits a record with no key to a compacted topic.
func TestInvalidRecordFailsNoNeighbour(t *testing.T) {
	t.Parallel()
	kafkatest.OnReal(t, func(t *testing.T, c *cluster) {
		records := numbered(c.Topic(t, 1, "cleanup.policy=compact"), 5000)
		records[0].Key, records[2].Key, records[77].Key = nil, nil, nil
		wantOnlyRefused(t, c, records, 0, 2, 77)
	})
}

func TestOversizedRecordFailsNoOtherCaller(t *testing.T) {
	t.Parallel()
	c := hidingConfigs(t)
	topic := c.Topic(t, 1, "max.message.bytes=4000")
	p := newPublisher(t, brokerOf(c))
	var callers sync.WaitGroup
	for caller := range 16 {
		callers.Go(func() {
			size, bad := 10, caller%4 == 0
			if bad {
				size = 5000
			}
			for range 10 {
				if err := p.Publish(t.Context(), hearken.Outgoing{Topic: topic, Body: noise(size)}); (err != nil) != bad || errors.Is(err, hearken.ErrRefused) != bad {
					t.Errorf("a record of %d bytes: %v", size, err)
				}
			}
		})
	}
	callers.Wait()
	if got := len(c.ReadAll(t, topic)); got != 120 {
		t.Errorf("the topic has %d records, want 120", got)
	}
}

func TestPublishOfMoreThanTheClientBuffers(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		for _, limit := range []kgo.Opt{kgo.MaxBufferedRecords(20), kgo.MaxBufferedBytes(500)} {
			topic, began := c.Topic(t, 1), time.Now()
			must(t, errors.Join(publishEach(t, brokerOf(c, limit), numbered(topic, 1000))...))
			if got, took := len(c.ReadAll(t, topic)), time.Since(began); got != 1000 || took > 8*time.Second {
				t.Errorf("%d records after %v, want 1000 with no stalls", got, took)
			}
		}
	})
}

func TestMisaddressedRecordsAreRefused(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic := c.Topic(t, 1)
		records := numbered(topic, 7)
		records[1].Exchange, records[2].Topic, records[3].Topic = "amq.direct", "", "a b"
		records[4].Partition, records[5].Partition = new(int32(1)), new(int32(-1))
		wantOnlyRefused(t, c, records, 1, 2, 3, 4, 5)
		if errs := publishEach(t, brokerOf(c), records[1:2]); !errors.Is(errs[0], errors.ErrUnsupported) {
			t.Errorf("an exchange gave %v", errs[0])
		}
	})
}

func TestNamedPartitionWinsOverThePartitioner(t *testing.T) {
	t.Parallel()
	always := func(string) func(*kgo.Record, int) int { return func(*kgo.Record, int) int { return 3 } }
	tests := map[string]struct {
		opts  []kgo.Opt
		byKey int32
	}{
		"default": {nil, int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: []byte("k")}, 4))},
		"user's":  {[]kgo.Opt{kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(always))}, 3},
	}
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		for name, tt := range tests {
			topic := c.Topic(t, 4)
			records := []outgoing{{Topic: topic, Key: []byte("k"), Body: []byte{byte(tt.byKey)}}}
			for p := range int32(4) {
				records = append(records, outgoing{Topic: topic, Key: []byte("k"), Body: []byte{byte(p)}, Partition: &p})
			}
			must(t, errors.Join(publishEach(t, brokerOf(c, tt.opts...), records)...))
			for _, r := range c.ReadAll(t, topic) {
				if r.Partition != int32(r.Value[0]) {
					t.Errorf("%s: a record for partition %d is in %d", name, r.Value[0], r.Partition)
				}
			}
		}
	})
}

func TestPublishToAnAddedPartition(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, p := c.Topic(t, 1), newPublisher(t, brokerOf(c))
		must(t, p.Publish(t.Context(), hearken.Outgoing{Topic: topic}))
		_, err := c.Admin.UpdatePartitions(t.Context(), 2, topic)
		must(t, err)
		kafkatest.Eventually(t, "the partition to be admitted", func() bool {
			err = p.Publish(t.Context(), hearken.Outgoing{Topic: topic, Partition: new(int32(1))})
			return !errors.Is(err, hearken.ErrRefused)
		})
		must(t, err)
	})
}

func TestPublishToAMissingTopicFailsSoonEachTime(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, p := kafkatest.Name("missing"), newPublisher(t, brokerOf(c))
		for range 2 {
			began := time.Now()
			err := p.Publish(t.Context(), slices.Repeat([]hearken.Outgoing{{Topic: topic}}, 100)...)
			wantError(t, err, topic, "does not exist")
			if took := time.Since(began); took > 2*time.Second || errors.Is(err, hearken.ErrRefused) {
				t.Errorf("after %v: %v; want a quick failure that may pass", took, err)
			}
		}
		c.Create(t, topic, 1)
		must(t, p.Publish(t.Context(), hearken.Outgoing{Topic: topic}))
	})
}

func TestPublishEndsWithItsContextThoughTheRecordIsInFlight(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		topic, network := c.Topic(t, 1), &link{}
		p := newPublisher(t, brokerOf(c, kgo.Dialer(network.dial)))
		must(t, p.Publish(t.Context(), hearken.Outgoing{Topic: topic}))
		network.mute()

		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		began := time.Now()
		err := p.Publish(ctx, hearken.Outgoing{Topic: topic})
		must(t, p.Close())
		if took := time.Since(began); !errors.Is(err, context.DeadlineExceeded) || took > 2*time.Second {
			t.Errorf("after %v: %v", took, err)
		}
	})
}

func TestCallerThatGivesUpFailsNoOther(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		// The linger keeps both records in one batch until the first caller has gone.
		buffered := make(partitioned, 10)
		topic, p := c.Topic(t, 1), newPublisher(t, brokerOf(c, kgo.ProducerLinger(300*time.Millisecond), kgo.WithHooks(buffered)))
		ctx, giveUp := context.WithCancel(t.Context())
		first, second := make(chan error, 1), make(chan error, 1)
		go func() { first <- p.Publish(ctx, hearken.Outgoing{Topic: topic}) }()
		receive(t, buffered)
		go func() { second <- p.Publish(t.Context(), hearken.Outgoing{Topic: topic}) }()
		receive(t, buffered)
		giveUp()
		if err := receive(t, first); !errors.Is(err, context.Canceled) {
			t.Errorf("the caller that gave up got %v", err)
		}
		must(t, receive(t, second))
	})
}

// partitioned is a hook that tells when a record has joined a batch.
type partitioned chan struct{}

func (p partitioned) OnProduceRecordPartitioned(*kgo.Record, int32) { p <- struct{}{} }
