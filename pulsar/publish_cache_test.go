package pulsar

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// A countingClient notes the topics whose producers have been closed.
type countingClient struct {
	pulsar.Client
	failure error

	mu     sync.Mutex
	closed []string
}

type countedProducer struct {
	pulsar.Producer
	client *countingClient
	topic  string
}

func (c *countingClient) CreateProducer(options pulsar.ProducerOptions) (pulsar.Producer, error) {
	return &countedProducer{client: c, topic: options.Topic}, c.failure
}

func (p *countedProducer) Close() {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	p.client.closed = append(p.client.closed, p.topic)
}

func TestCacheClosesOnlyIdleProducers(t *testing.T) {
	client := new(countingClient)
	cache := newProducerCache(t.Context(), client, nil)
	cache.limit = 2
	use := func(topic string) *producerLease {
		t.Helper()
		lease, err := cache.acquire(t.Context(), destination{topic: topic, partition: anyPartition})
		if err != nil {
			t.Fatal(err)
		}
		return lease
	}
	expectClosed := func(want ...string) {
		t.Helper()
		cache.tasks.Wait()
		if !slices.Equal(client.closed, want) {
			t.Fatalf("closed %q, want %q", client.closed, want)
		}
	}

	busy := use("busy")
	cache.release(use("old"), false)
	cache.release(use("new"), false)
	expectClosed("old")

	cache.release(use("busy"), true)
	expectClosed("old")
	cache.release(busy, false)
	expectClosed("old", "busy")

	cache.close()
	expectClosed("old", "busy", "new")
}

func TestCacheForgetsAFailureToOpen(t *testing.T) {
	client := &countingClient{failure: errors.New("not ready")}
	cache, to := newProducerCache(t.Context(), client, nil), destination{topic: "orders", partition: anyPartition}
	if _, err := cache.acquire(t.Context(), to); !errors.Is(err, client.failure) {
		t.Fatalf("got %v, want %v", err, client.failure)
	}
	client.failure = nil
	if _, err := cache.acquire(t.Context(), to); err != nil {
		t.Fatal(err)
	}
}

func TestBatchingNeverReorders(t *testing.T) {
	for keys, want := range map[string]bool{"aabb": true, "abb": true, "abab": false, "abc": false, "a": false} {
		var f flight
		for _, key := range []byte(keys) {
			f.parcels = append(f.parcels, parcel{Write: &driver.Write{Outgoing: driver.Outgoing{Key: []byte{key}}}})
		}
		if got := f.batchable(); got != want {
			t.Errorf("keys %s: batchable is %t", keys, got)
		}
		for _, p := range f.parcels {
			p.Key, p.Headers = []byte("same"), []driver.Header{{Key: OrderingKeyHeader, Value: p.Key}}
		}
		if got := f.batchable(); got != want {
			t.Errorf("ordering keys %s: batchable is %t", keys, got)
		}
	}
}
