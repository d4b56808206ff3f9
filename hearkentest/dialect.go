package hearkentest

import (
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// DeadLetter implements [driver.Dialect].
func (c *consumer) DeadLetter(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	return c.chainOf(rec.Topic).DeadLetter(rec, fault, wire.CreateTime)
}

// Retry implements [driver.Dialect].
func (c *consumer) Retry(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	return c.chainOf(rec.Topic).Retry(rec, fault, wire.CreateTime)
}

// Reply implements [driver.Dialect].
func (*consumer) Reply(request *driver.Record, reply *driver.Outgoing) { wire.Reply(request, reply) }

func (c *consumer) chainOf(source string) wire.Chain {
	return wire.Chain{Group: c.sub.Group, Topic: source, Delays: c.sub.Later}
}

// totalDelay is how long a record can spend in retry topics.
func (c *consumer) totalDelay() (total time.Duration) {
	for _, delay := range c.sub.Later {
		total = max(total+delay, total) // never wraps around
	}
	return total
}

// A retrySource is a retry topic that a consumer reads.
type retrySource struct {
	chain wire.Chain
	topic wire.RetryTopic
}

// strays finds the retry topics that earlier delays left.
func (b *Broker) strays(chain wire.Chain) (found []wire.RetryTopic) {
	for name := range b.topics {
		if stray, ok := chain.Stray(name); ok {
			found = append(found, stray)
		}
	}
	return found
}

// restore turns a fetch from a retry topic into the records as first received.
func (c *consumer) restore(f *driver.Fetched, source *retrySource) {
	restored, now := restoredRun{f.Records, make([]driver.Record, f.Records.Len())}, time.Now()
	f.Bytes = 0
	for i := range restored.originals {
		rec := &restored.originals[i]
		f.Records.Read(i, rec)
		lies := positionOf(hearken.Record(*rec))
		f.Histories = append(f.Histories, source.chain.Restore(rec, source.topic, now))
		f.Bytes += rec.Size()

		if d := c.group.awaited[positionOf(hearken.Record(*rec))]; d != nil {
			d.places = append(d.places, lies)
		}
	}
	f.Records = restored
}

// A restoredRun has the offsets of a retry topic, and the records that they stand for.
type restoredRun struct {
	driver.Records
	originals []driver.Record
}

func (r restoredRun) Read(i int, into *driver.Record) { *into = r.originals[i] }
