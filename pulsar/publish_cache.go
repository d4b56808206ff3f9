package pulsar

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// maxProducers bounds the producers that stay open while idle, since replies may go to ever
// new topics.
const maxProducers = 256

// A producerCache opens a producer for each destination, and closes the least recently used.
type producerCache struct {
	alive     context.Context
	client    pulsar.Client
	configure func(*pulsar.ProducerOptions)
	limit     int
	tasks     sync.WaitGroup // that open and close producers

	mu     sync.Mutex
	leases map[destination]*producerLease
	clock  uint64
}

// A producerLease is a producer that stays open while it has users.
type producerLease struct {
	to       destination
	ready    chan struct{} // closed once producer or err is set
	producer pulsar.Producer
	err      error
	keptAt   atomic.Int64 // when the keeper was last seen to, in Unix nanoseconds

	// Guarded by the cache's lock.
	users   int
	lastUse uint64
}

func newProducerCache(alive context.Context, client pulsar.Client, configure func(*pulsar.ProducerOptions)) *producerCache {
	return &producerCache{alive: alive, client: client, configure: configure, limit: maxProducers, leases: make(map[destination]*producerLease)}
}

// acquire returns a lease for the caller to release.
func (c *producerCache) acquire(ctx context.Context, to destination) (*producerLease, error) {
	c.mu.Lock()
	lease := c.leases[to]
	if lease == nil {
		lease = &producerLease{to: to, ready: make(chan struct{}), users: 1} // the opening is a user
		c.leases[to] = lease
		c.tasks.Go(func() {
			lease.producer, lease.err = to.open(c.alive, c.client, c.configure)
			lease.keptAt.Store(time.Now().UnixNano())
			c.release(lease, lease.err != nil)
			close(lease.ready)
		})
	}
	lease.users++
	c.mu.Unlock()

	select {
	case <-lease.ready:
		if lease.err != nil {
			return nil, lease.err
		}
		if err := c.renewKeeper(ctx, lease); err != nil {
			c.release(lease, false)
			return nil, err
		}
		return lease, nil
	case <-ctx.Done():
		c.release(lease, false)
		return nil, whyEnded(ctx)
	}
}

// keeperTrust is how long the keeper is taken to exist. A topic that is deleted comes back
// without it, and the client reconnects in silence.
const keeperTrust = time.Second

func (c *producerCache) renewKeeper(ctx context.Context, lease *producerLease) error {
	if !lease.to.kept || time.Since(time.Unix(0, lease.keptAt.Load())) < keeperTrust {
		return nil
	}
	err := keep(ctx, c.client, lease.to.topic)
	if err == nil {
		lease.keptAt.Store(time.Now().UnixNano())
	}
	return err
}

// release ends a use. A broken producer is replaced on the next.
func (c *producerCache) release(lease *producerLease, broken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock++
	lease.users, lease.lastUse = lease.users-1, c.clock
	if broken || c.leases[lease.to] != lease {
		c.retire(lease)
	}
	for len(c.leases) > c.limit {
		idle := c.longestIdle()
		if idle == nil {
			return
		}
		c.retire(idle)
	}
}

func (c *producerCache) longestIdle() (idle *producerLease) {
	for _, lease := range c.leases {
		if lease.users == 0 && (idle == nil || lease.lastUse < idle.lastUse) {
			idle = lease
		}
	}
	return idle
}

// retire gives the lease no new users, and closes its producer if it has none left.
func (c *producerCache) retire(lease *producerLease) {
	if c.leases[lease.to] == lease {
		delete(c.leases, lease.to)
	}
	if lease.users == 0 && lease.err == nil {
		c.tasks.Go(lease.producer.Close)
	}
}

// close is called once alive has ended and nothing more is acquired.
func (c *producerCache) close() {
	c.mu.Lock()
	for _, lease := range c.leases {
		c.retire(lease)
	}
	c.mu.Unlock()
	c.tasks.Wait()
}
