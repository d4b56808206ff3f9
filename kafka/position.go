package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/checkpoint"
	"github.com/hearken-go/hearken/internal/pause"
)

// A storedOffset is what the group has committed for a partition.
type storedOffset struct {
	offset   int64
	epoch    int32
	metadata string
}

// storedEpochs are the leader epochs of a stored offset and of its checkpoint's horizon.
type storedEpochs struct{ offset, horizon int32 }

var noEpochs = storedEpochs{noEpoch, noEpoch}

// leaderPatience is how long partitions wait to start for one whose leader does not answer.
const leaderPatience = 5 * time.Second

// A position is where a partition starts, and what there is to say about that.
type position struct {
	driver.Progress
	source    *source
	epoch     storedEpochs
	unchecked bool // its checkpoint has not been compared with the log
	events    []driver.Event
}

// errNoPosition marks a position that the user's options forbid us to make up.
var errNoPosition = errors.New("set the group's offset, or give Listener.Start (or kgo.ConsumeStartOffset) and kgo.ConsumeResetOffset a place to start")

// landings says where a topic is read from with no position, and with one outside the
// log. The user's options are not for retry or redrive topics, where they would skip waiting records.
func (c *consumer) landings(s *source) (start, reset landing) {
	switch {
	case s.internal():
		return landing{at: earliest}, landing{at: earliest}
	case s.late:
		return landing{at: earliest}, c.set.reset
	}
	return c.set.start, c.set.reset
}

// position finds where each partition starts. It keeps trying until ctx ends.
func (c *consumer) position(ctx context.Context, partitions []topicPartition, stored map[topicPartition]storedOffset) (map[topicPartition]position, error) {
	began := time.Now()
	for failures := 0; ; failures++ {
		positions, err := c.tryPosition(ctx, partitions, stored, time.Since(began) > leaderPatience)
		if err == nil || errors.Is(err, errNoPosition) || isDenied(err) {
			c.watch.placing(nil)
			return positions, err
		}
		if failures >= 2 {
			c.watch.placing(err)
		}
		if !pause.For(ctx, backoff(failures)) {
			c.watch.placing(nil)
			return nil, ctx.Err()
		}
	}
}

// tryPosition, if impatient, trusts what is stored for a partition whose leader
// does not answer, so that the others can start. Fetching checks it later.
func (c *consumer) tryPosition(ctx context.Context, partitions []topicPartition, stored map[topicPartition]storedOffset, impatient bool) (map[topicPartition]position, error) {
	logs, listErr := listBounds(ctx, c.conn.Client, partitions)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	positions := make(map[topicPartition]position, len(partitions))
	unstored, overshot := landingLogs{}, landingLogs{}
	sources := map[topicPartition]*source{}
	for _, tp := range partitions {
		source := c.sources.named(tp.topic)
		if source == nil {
			continue // it has been let go
		}
		sources[tp] = source
		log, listed := logs[tp]
		at, isStored := stored[tp]
		if !listed {
			if !isStored || !impatient {
				return nil, listErr
			}
			positions[tp] = source.trust(tp, at)
			continue
		}
		start, reset := c.landings(source)
		switch {
		case !isStored && start.none:
			return nil, fmt.Errorf("group %q has no offset for topic %q, partition %d: %w", c.sub.Group, tp.topic, tp.partition, errNoPosition)
		case !isStored && source.redrive != nil:
			first, err := firstUnfinished(ctx, c.conn.Client, source, tp.partition)
			if err != nil {
				return nil, err
			}
			unstored.add(landing{at: first, exact: true}, tp, log)
		case !isStored:
			unstored.add(start, tp, log)
		case reset.strict && (at.offset < log.start || at.offset > log.end):
			return nil, outOfRange(tp, at.offset, log)
		case at.offset > log.end:
			overshot.add(reset, tp, log)
		default:
			p, err := c.resume(ctx, source, tp, at, log)
			if err != nil && (!impatient || ctx.Err() != nil) {
				return nil, err
			}
			positions[tp] = p
		}
	}

	starts, err := unstored.resolve(ctx, c.conn.Client, c.set.isolation)
	if err != nil {
		return nil, err
	}
	for tp, offset := range starts {
		event := driver.NewEvent(driver.NoStoredOffset, fmt.Sprintf("the group has no stored offset, so reading starts at %d", offset), nil)
		positions[tp] = position{source: sources[tp], Progress: driver.At(offset), epoch: noEpochs, events: []driver.Event{event.At(tp.topic, tp.partition, offset)}}
	}
	resets, err := overshot.resolve(ctx, c.conn.Client, c.set.isolation)
	if err != nil {
		return nil, err
	}
	for tp, offset := range resets {
		positions[tp] = position{source: sources[tp], Progress: driver.At(offset), epoch: noEpochs, events: []driver.Event{positionReset(tp, stored[tp].offset, offset)}}
	}
	return positions, nil
}

// trust is the position of a stored offset in a log of which nothing is known.
func (s *source) trust(tp topicPartition, stored storedOffset) position {
	progress, epoch, err := checkpoint.Decode(stored.metadata, stored.offset, s.id)
	p := position{source: s, Progress: progress, epoch: storedEpochs{stored.epoch, epoch}, unchecked: len(progress.Pending) > 0}
	if err != nil {
		p.events = append(p.events, checkpointDiscarded(tp, stored.offset, err))
	}
	return p
}

// resume is the position of a stored offset that is not past the log's end. After an error it is unchecked.
func (c *consumer) resume(ctx context.Context, s *source, tp topicPartition, stored storedOffset, log bounds) (p position, err error) {
	if p = s.trust(tp, stored); p.unchecked {
		var misfit error
		misfit, err = checkHorizon(ctx, c.conn.Client, tp, p.Horizon, p.epoch.horizon, log)
		if p.unchecked = err != nil; misfit != nil {
			p.Progress, p.epoch.horizon = driver.At(stored.offset), noEpoch
			p.events = append(p.events, checkpointDiscarded(tp, stored.offset, misfit))
		}
	}
	if stored.offset < log.start {
		p.Progress, p.epoch.offset = trim(p.Progress, log.start), noEpoch
		p.events = append(p.events, recordsLost(tp, stored.offset, log.start))
	}
	return p, err
}

// trim is what is left of progress in a log that begins at start.
func trim(p driver.Progress, start int64) driver.Progress {
	p.Pending = slices.DeleteFunc(p.Pending, func(pending driver.Pending) bool { return pending.Offset < start })
	p.Horizon = max(p.Horizon, start)
	if len(p.Pending) > 0 {
		p.Offset = p.Pending[0].Offset
	} else {
		p.Offset, p.Pending = p.Horizon, nil
	}
	if p.Marker.Suspect < start {
		p.Marker.Suspect, p.Marker.Runs = 0, 0
	}
	return p
}

func checkpointDiscarded(tp topicPartition, offset int64, why error) driver.Event {
	const message = "the stored checkpoint does not fit the log, so finished records may run again"
	return driver.NewEvent(driver.CheckpointDiscarded, message, why).At(tp.topic, tp.partition, offset)
}

func recordsLost(tp topicPartition, from, start int64) driver.Event {
	message := fmt.Sprintf("offsets %d to %d were deleted before the group had finished them: raise the topic's retention, or consume faster", from, start-1)
	event := driver.NewEvent(driver.RecordsLost, message, nil).At(tp.topic, tp.partition, from)
	event.Count = start - from
	return event
}

func positionReset(tp topicPartition, from, to int64) driver.Event {
	message := fmt.Sprintf("the log no longer holds what was read below offset %d, so reading goes on at %d", from, to)
	return driver.NewEvent(driver.PositionReset, message, nil).At(tp.topic, tp.partition, to)
}

func outOfRange(tp topicPartition, offset int64, log bounds) error {
	return fmt.Errorf("topic %q, partition %d, runs from offset %d to %d and has lost the position %d: %w",
		tp.topic, tp.partition, log.start, log.end, offset, errNoPosition)
}
