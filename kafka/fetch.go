package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

// A mishap is an error that a poll brought.
type mishap struct {
	topicPartition
	claim *claim // nil if the error concerns no partition of ours
	err   error
}

// Fetch implements [driver.Consumer].
func (c *consumer) Fetch(ctx context.Context) ([]driver.Fetched, error) {
	if err := c.gather(ctx, ctx); err != nil {
		return nil, err
	}
	if len(c.fetched) == 0 {
		return nil, ctx.Err()
	}
	return c.fetched, nil
}

// gather fills c.fetched, unless wait ends first. It polls once even then.
func (c *consumer) gather(ctx, wait context.Context) error {
	clear(c.fetched)
	c.fetched = c.fetched[:0]
	for ctx.Err() == nil {
		mishaps, err := c.poll(wait)
		c.checkLate(ctx)
		for i := 0; i < len(mishaps) && err == nil; i++ {
			err = c.mend(ctx, mishaps[i])
		}
		if err != nil {
			return fmt.Errorf("kafka: %w", err)
		}
		if len(c.fetched) > 0 || wait.Err() != nil {
			break
		}
	}
	return nil
}

// poll adds what the client has fetched to c.fetched.
func (c *consumer) poll(ctx context.Context) ([]mishap, error) {
	ctx = c.gate.enter(ctx)
	defer c.gate.leave()
	if err := c.fatal.Load(); err != nil {
		return nil, *err
	}
	fetches := c.conn.PollFetches(ctx)
	if ctx.Err() != nil && errors.Is(fetches.Err0(), ctx.Err()) {
		var noWait context.Context // how the client is asked for just what it holds
		if fetches = c.conn.PollFetches(noWait); len(fetches) == 0 {
			return nil, nil
		}
	}
	c.sizer.polled()
	lent := c.slabs.collect()

	var mishaps []mishap
	var cut map[topicPartition]bool
	fetches.EachError(func(topic string, partition int32, err error) {
		tp := topicPartition{topic, partition}
		mishaps = append(mishaps, mishap{tp, c.claims.at(tp), err})
		if _, ok := errors.AsType[*kgo.ErrDataLoss](err); ok {
			if cut == nil {
				cut = map[topicPartition]bool{}
			}
			cut[tp] = true // the client has gone back, and this poll may hold records from there
		}
	})
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		tp := topicPartition{p.Topic, p.Partition}
		if claim := c.claims.at(tp); claim != nil && len(p.Records) > 0 && !cut[tp] {
			c.watch.stumbles.end(claim)
			c.fetched = append(c.fetched, c.take(claim, &p.FetchPartition, lent))
		}
	})
	return mishaps, nil
}

// take makes the one pass over a partition's records: it sums their sizes, notes
// changes of leader, and leaves out transaction markers.
func (c *consumer) take(claim *claim, p *kgo.FetchPartition, lent loans) driver.Fetched {
	slabs := lent.under(p.Records)
	next := claim.next
	claim.next = p.Records[len(p.Records)-1].Offset + 1
	fetched := driver.Fetched{Assignment: claim.Assignment, Next: claim.next, End: p.LastStableOffset}
	if c.set.isolation == readUncommitted {
		fetched.End = p.HighWatermark
	}
	kept := 0
	for i, record := range p.Records {
		if record.LeaderEpoch != claim.epoch {
			claim.enterEpoch(next, record.LeaderEpoch) // the epoch may have begun in a gap before the record
		}
		next = record.Offset + 1
		if record.Attrs.IsControl() {
			continue
		}
		fetched.Bytes += recordSize(record)
		if kept != i {
			p.Records[kept] = record
		}
		kept++
	}
	if kept == 0 {
		return fetched
	}
	source, records := claim.source, &run{records: p.Records[:kept], slabs: slabs}
	if source.internal() {
		source.restore(&fetched, records.records)
		records.Release()
		return fetched
	}
	source.timestampType.Store(int32(p.Records[kept-1].Attrs.TimestampType()))
	fetched.Records = records
	return fetched
}

// mend deals with a mishap, or returns the error that ends the listener.
func (c *consumer) mend(ctx context.Context, m mishap) error {
	loss, isLoss := errors.AsType[*kgo.ErrDataLoss](m.err)
	_, isGroup := errors.AsType[*kgo.ErrGroupSession](m.err)
	switch {
	case errors.Is(m.err, errFetchFull):
	case isGroup: // the watch has it from its hook
	case m.topic != "" && c.sources.named(m.topic) == nil: // it has been let go
	case isLoss:
		if m.claim != nil {
			c.reset(m.claim, loss.ConsumedTo, loss.ResetTo)
		}
	case errors.Is(m.err, kerr.OffsetOutOfRange):
		if m.claim != nil {
			return c.reposition(ctx, m.claim)
		}
	case isDenied(m.err) && c.sources.named(m.topic).dispensable():
		c.ease(ctx) // until the lookout lets it go
	case errors.Is(m.err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("topic %q is denied: grant READ on it: %w", m.topic, m.err)
	case kerr.IsRetriable(m.err):
		c.stumble(ctx, m.claim, m.err)
	case isAny(m.err, kerr.UnknownServerError, kerr.SaslAuthenticationFailed), kgo.IsRetryableBrokerErr(m.err), failedTo("dial", m.err):
		c.watch.fetchFailed(fmt.Errorf("read topic %q, partition %d: %w", m.topic, m.partition, m.err))
		c.ease(ctx)
	case m.topic == "":
		return fmt.Errorf("fetch: %w", m.err)
	default:
		return fmt.Errorf("read topic %q, partition %d: %w", m.topic, m.partition, m.err)
	}
	return nil
}

// stumble notes an error that is worth reporting only if it lasts. The claim may be nil.
func (c *consumer) stumble(ctx context.Context, claim *claim, err error) {
	if claim != nil && c.watch.stumbles.add(claim, fmt.Errorf("read topic %q, partition %d: %w", claim.Topic, claim.Partition, err)) {
		c.watch.nudge()
	}
	c.ease(ctx)
}

// ease keeps an error that comes back at once from making a busy loop.
func (c *consumer) ease(ctx context.Context) {
	if len(c.fetched) == 0 {
		pause.For(ctx, backoff(2))
	}
}

// reposition moves a claim whose position has left the log. If the broker does not
// answer it does nothing, and the next fetch brings the same error.
func (c *consumer) reposition(ctx context.Context, claim *claim) error {
	tp, from := partitionOf(claim.Assignment), claim.next
	logs, err := listBounds(ctx, c.conn.Client, []topicPartition{tp})
	if err != nil {
		c.watch.nudge()
		c.ease(ctx)
		return nil
	}
	_, reset := c.landings(claim.source)
	switch log := logs[tp]; {
	case log.start <= from && from <= log.end:
		c.revalidate(ctx, claim)
	case reset.strict:
		return outOfRange(tp, from, log)
	case from < log.start:
		claim.enterEpoch(log.start, noEpoch)
		c.Rewind(map[*driver.Assignment]int64{claim.Assignment: log.start})
		c.fetched = append(c.fetched, driver.Fetched{Assignment: claim.Assignment, Next: log.start, End: -1})
		c.sub.Report(recordsLost(tp, from, log.start))
	default:
		if offsets, err := reset.resolve(ctx, c.conn.Client, logs, c.set.isolation); err == nil {
			c.reset(claim, from, offsets[tp])
		}
	}
	return nil
}

// revalidate is for a position that a fetch found outside the log, and that is inside it
// now. Either the log was cut and has grown back, or the next fetch may succeed.
func (c *consumer) revalidate(ctx context.Context, claim *claim) {
	end, err := findEpochEnd(ctx, c.conn.Client, partitionOf(claim.Assignment), claim.epochAt(claim.next))
	if end.cuts(claim.next) {
		c.reset(claim, claim.next, end.Offset)
		return
	}
	c.stumble(ctx, claim, cmp.Or[error](err, kerr.OffsetOutOfRange))
}

func (c *consumer) reset(claim *claim, from, to int64) {
	if offset, ok := c.restart(claim, to); ok {
		c.sub.Report(positionReset(partitionOf(claim.Assignment), from, offset))
	}
}
