package main

import (
	"context"
	"log"
	"time"

	"github.com/hearken-go/hearken"
)

const feedEvery = 25 * time.Millisecond

// A feeder publishes a load while the faults go on.
type feeder struct {
	load      load
	sources   []string
	publisher *hearken.Publisher
	journal   journal

	next   int // the broker has confirmed every record below this
	resent int // records of failed publishes, which the broker may hold twice
}

// feed publishes the records below end, evenly over span.
func (f *feeder) feed(ctx context.Context, end int, span time.Duration) error {
	first, start := f.next, time.Now()
	for f.next < end {
		if err := sleep(ctx, feedEvery); err != nil {
			return err
		}
		due := first + int(float64(end-first)*float64(time.Since(start))/float64(span))
		// A round has no key twice, so one that fails halfway and is repeated reorders nothing.
		var round []hearken.Outgoing
		for number := f.next; number < min(due, end, f.next+keys); number++ {
			round = append(round, f.load.record(number, f.sources))
		}
		if len(round) == 0 {
			continue
		}
		if err := f.publish(ctx, round); err != nil {
			return err
		}
		f.next += len(round)
		f.journal.note(published, f.next)
	}
	return nil
}

func (f *feeder) publish(ctx context.Context, round []hearken.Outgoing) error {
	for first := true; ; first = false {
		err := f.publisher.Publish(ctx, round...)
		if err == nil {
			return nil
		}
		if first && ctx.Err() == nil {
			log.Printf("publishing %d records again: %.200v", len(round), err)
			f.resent += len(round)
		}
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
