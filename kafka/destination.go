package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/driver"
)

const (
	// defaultLimit is the client's own limit on a batch, and just under a broker's default.
	defaultLimit = 1_000_012

	// newTopicPatience is how long a missing topic may be one that was only just created.
	newTopicPatience = 500 * time.Millisecond

	// recheckAfter is the age at which a destination is looked up again before it
	// is the ground for refusing a record.
	recheckAfter = time.Second
)

// A destination is a topic that has been found to exist.
type destination struct {
	id         topicID
	partitions int
	limit      int // max.message.bytes, or 0 if it may not be read
	batchLimit int // the lowest yet: the client keeps the one that it first saw for a partition
	checked    time.Time
	grown      bool // it has partitions that the client may not know yet

	*incarnation
}

// An incarnation is the client's view of a topic, from its creation to its deletion.
type incarnation struct {
	inClient atomic.Bool  // the client knows its partitions
	width    atomic.Int64 // the most partitions that either client has chosen among
	deleted  atomic.Bool  // the client has dropped the records that it held for it
}

// destinations remembers the topics that a producer writes to.
type destinations struct {
	admin       *admin
	autoCreate  bool
	clientLimit func(topic string) int32 // batchLimit, unless the user has set another
	purge       func(topic string)

	mu    sync.RWMutex
	known map[string]*destination

	// replacing is held until the clients have forgotten a deleted topic.
	replacing longLock
}

func (d *destinations) cached(topic string) *destination {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.known[topic]
}

// batchLimit keeps the client from building a batch that the topic would refuse.
func (d *destinations) batchLimit(topic string) int32 {
	if dest := d.cached(topic); dest != nil {
		return int32(dest.batchLimit)
	}
	return defaultLimit
}

// widen notes that a client knows n partitions of a topic, and reports whether those
// are all that are known. Clients that disagree would put a key in two partitions.
func (d *destinations) widen(topic string, n int) bool {
	dest := d.cached(topic)
	if dest == nil {
		return true
	}
	for {
		width := dest.width.Load()
		if int64(n) <= width {
			return n >= max(int(width), dest.partitions)
		}
		if dest.width.CompareAndSwap(width, int64(n)) && width > 0 {
			d.admin.client.ForceMetadataRefresh() // the solo client may have been first to see them
		}
	}
}

// find is lookUp for a topic that is not known yet.
func (d *destinations) find(ctx context.Context, topic, source string) (*destination, error) {
	if dest := d.cached(topic); dest != nil {
		return dest, nil
	}
	return d.lookUp(ctx, topic, source)
}

// lookUp asks the cluster about a topic. Given the source of a forwarded record,
// it creates a missing one as that source's dead-letter topic.
func (d *destinations) lookUp(ctx context.Context, name, source string) (*destination, error) {
	if err := checkTopicName(name); err != nil {
		return nil, refused(err)
	}
	patience := newTopicPatience
	if source != "" {
		patience = 0 // creating it will tell
	}
	topic, err := d.admin.await(ctx, name, 1, d.autoCreate && source == "", patience)
	if err != nil {
		return nil, err
	}
	if topic.missing() {
		d.replace(topic)
		if source != "" {
			if topic, err = d.create(ctx, name, source); err != nil {
				return nil, err
			}
		}
	}
	if err := topic.check("topic", kmsg.ACLOperationWrite); isDenied(err) || errors.Is(err, kerr.InvalidTopicException) {
		return nil, refused(err)
	} else if err != nil {
		return nil, err
	}
	return d.replace(topic), nil
}

func (d *destinations) create(ctx context.Context, name, source string) (*topicInfo, error) {
	sources, err := d.admin.describe(ctx, false, source)
	if err != nil {
		return nil, err
	}
	return d.admin.create(ctx, deadLetterSpec(name, sources[source]), "topic")
}

// replace stores what the cluster has just said. For a missing topic it returns nil.
func (d *destinations) replace(topic *topicInfo) *destination {
	d.replacing.Lock()
	defer d.replacing.Unlock()
	life, grown, batchLimit := &incarnation{}, false, min(cmp.Or(topic.limit(), defaultLimit), defaultLimit)
	switch old := d.cached(topic.name); {
	case old == nil:
	case topic.missing() || topic.id.replaces(old.id):
		d.store(topic.name, nil)
		old.deleted.Store(true)
		d.purge(topic.name)
	default:
		life, batchLimit = old.incarnation, min(batchLimit, old.batchLimit)
		if grown = topic.partitions > old.partitions; grown {
			d.admin.client.ForceMetadataRefresh()
		}
	}
	if topic.missing() {
		return nil
	}
	dest := &destination{id: topic.id, partitions: topic.partitions, limit: topic.limit(), batchLimit: batchLimit, checked: time.Now(), grown: grown, incarnation: life}
	d.store(topic.name, dest)
	return dest
}

func (d *destinations) store(topic string, dest *destination) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if dest == nil {
		delete(d.known, topic)
	} else {
		d.known[topic] = dest
	}
}

// refused marks an error that no retry can cure.
func refused(err error) error { return fmt.Errorf("%w: %w", driver.ErrRefused, err) }

// framing is the most that Kafka adds to a record that is alone in a batch.
func framing(out *driver.Outgoing) int { return batchOverhead + 40 + 10*len(out.Headers) }

// room is the most bytes that the record may have, if it is not compressed.
func (d *destination) room(out *driver.Outgoing) int {
	return cmp.Or(d.limit, defaultLimit) - framing(out)
}
