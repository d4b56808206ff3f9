// Package kafkatest runs one test on both kfake and real Kafka.
//
// Real Kafka joins in under the build tag "brokers", at the addresses in
// KAFKA_BROKERS. It is shared, so every name that a test uses must be unique.
package kafkatest

import (
	"context"
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Patience is how long a test waits for what should happen.
const Patience = 90 * time.Second

// A Cluster is Kafka, or a fake of it, for the length of one test.
type Cluster struct {
	Seeds []string
	Admin *kadm.Client

	// Fake is nil on real Kafka.
	Fake *kfake.Cluster

	options []kgo.Opt // that every client needs
	client  *kgo.Client
}

// Each runs the test as the subtest "kfake" and, under the build tag, as "kafka".
func Each(t *testing.T, test func(*testing.T, *Cluster)) {
	t.Helper()
	t.Run("kfake", func(t *testing.T) { test(t, Fake(t)) })
	OnReal(t, test)
}

// OnReal runs the test as the subtest "kafka", under the build tag alone.
func OnReal(t *testing.T, test func(*testing.T, *Cluster)) {
	t.Helper()
	if !realKafka {
		return
	}
	t.Run("kafka", func(t *testing.T) { test(t, Real(t)) })
}

// Real connects to the cluster in KAFKA_BROKERS.
func Real(t testing.TB) *Cluster {
	t.Helper()
	seeds := os.Getenv("KAFKA_BROKERS")
	if seeds == "" {
		t.Fatal("KAFKA_BROKERS is not set: name a cluster there, or run make test")
	}
	return connect(t, strings.Split(seeds, ","))
}

// Fake starts a cluster of three fake brokers. The options override that.
func Fake(t testing.TB, opts ...kfake.Opt) *Cluster {
	t.Helper()
	return SecureFake(t, nil, opts...)
}

// SecureFake is [Fake] for a cluster whose clients need options, such as TLS.
func SecureFake(t testing.TB, clientOpts []kgo.Opt, opts ...kfake.Opt) *Cluster {
	t.Helper()
	defaults := []kfake.Opt{
		kfake.NumBrokers(3),
		kfake.BrokerConfigs(map[string]string{"group.consumer.heartbeat.interval.ms": "100"}),
	}
	fake, err := kfake.NewCluster(append(defaults, opts...)...)
	if err != nil {
		t.Fatalf("start kfake: %v", err)
	}
	t.Cleanup(fake.Close)
	c := connect(t, fake.ListenAddrs(), clientOpts...)
	c.Fake = fake
	return c
}

func connect(t testing.TB, seeds []string, opts ...kgo.Opt) *Cluster {
	t.Helper()
	c := &Cluster{Seeds: seeds, options: opts}
	c.client = c.Client(t)
	c.Admin = kadm.NewClient(c.client)
	return c
}

// Client opens a plain client, which is closed when the test ends. It writes each
// record to the partition that the record names.
func (c *Cluster) Client(t testing.TB, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	defaults := []kgo.Opt{
		kgo.SeedBrokers(c.Seeds...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
		kgo.UnknownTopicRetries(100),
		kgo.ProducerBatchMaxBytes(64 << 20),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.FetchMaxWait(100 * time.Millisecond),
	}
	client, err := kgo.NewClient(slices.Concat(defaults, c.options, opts)...)
	if err != nil {
		t.Fatalf("open a client: %v", err)
	}
	t.Cleanup(client.Close)
	return client
}

// Name returns a name for a topic or group that no other test uses.
func Name(prefix string) string {
	return prefix + "-" + strings.ToLower(rand.Text()[:10])
}

// Eventually waits until the condition holds. It is for state that only the broker knows.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(Patience)
	tick := time.Tick(10 * time.Millisecond)
	for !holds() {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// bounded returns a context that works during clean-up too, unlike the test's own.
func bounded() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), Patience)
}
