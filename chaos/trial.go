package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/hearken-go/hearken"
)

const (
	// quiet is how long no handler must have been called before the broker is read back. It
	// outlasts a session, so that what a dead worker left unsettled has come again.
	quiet = 4 * time.Second

	// patience is how long missing records are waited for after the last call.
	patience = 90 * time.Second
)

// A trial runs a phase.
type trial struct {
	target target
	phase  phase
	load   load
	server *server

	venue    venue
	journal  journal
	follower *follower
	tally    *tally
	feeder   *feeder
	crew     *crew
	struck   map[kind]int
}

// run keeps the journal and the workers' logs in dir. It counts what it can even after an error.
func (t *trial) run(ctx context.Context, worker program, dir string) (r result, err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r = result{target: t.target, phase: t.phase}
	spec := workerSpec{Target: t.target.name, Address: t.server.address, Topic: t.phase.name, Journal: filepath.Join(dir, "journal")}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return r, err
	}
	if t.journal, err = openJournal(spec.Journal, 0); err != nil {
		return r, err
	}
	defer t.journal.Close()
	lines, err := os.Open(spec.Journal)
	if err != nil {
		return r, err
	}
	defer lines.Close()
	t.follower, t.tally, t.struck = follow(lines), newTally(t.load), map[kind]int{}

	t.venue = t.target.open(spec.Address, spec.Topic)
	if err := t.venue.create(ctx); err != nil {
		return r, err
	}
	publisher, err := hearken.NewPublisher(ctx, t.venue.broker())
	if err != nil {
		return r, err
	}
	defer publisher.Close()
	t.feeder = &feeder{load: t.load, sources: t.venue.sources(), publisher: publisher, journal: t.journal}
	t.crew = &crew{program: worker, spec: spec, dir: dir, abort: abort}

	start := time.Now()
	err = t.play(ctx)
	t.crew.killAll()
	r.took, r.complete = time.Since(start), err == nil
	if errors.Is(err, context.Canceled) {
		return r, err
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	c, countErr := t.count(last)
	r.counts, r.published, r.resent, r.struck = c, t.tally.published, t.feeder.resent, t.struck
	return r, errors.Join(err, countErr)
}

// play takes a crew through the schedule, and stops it once the records have settled.
func (t *trial) play(ctx context.Context) error {
	for range crewSize {
		if err := t.hire(ctx); err != nil {
			return err
		}
	}
	for i, f := range schedule(t.load.seed, t.phase) {
		start := time.Now()
		if err := t.endure(ctx, f); err != nil {
			return err
		}
		log.Printf("%s, %s: fault %d of %d, %s, took %.1fs; %d of %d records have ended", t.target, t.phase.name,
			i+1, t.phase.faults, f.kind, time.Since(start).Seconds(), t.tally.ended, f.end)
	}
	if err := t.settle(ctx); err != nil {
		return err
	}
	if t.target.peer {
		return nil
	}
	for _, w := range t.crew.members() {
		if err := t.crew.retire(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

// settle waits until the workers are quiet and nothing is missing, or patience runs out.
func (t *trial) settle(ctx context.Context) error {
	calls, calledAt := t.tally.calls, time.Now()
	for {
		err := t.await(ctx, func() bool {
			if calls != t.tally.calls {
				calls, calledAt = t.tally.calls, time.Now()
			}
			return time.Since(calledAt) > quiet
		})
		if err != nil {
			return err
		}
		c, err := t.count(ctx)
		if err != nil {
			return err
		}
		if len(c.lost) == 0 || t.target.peer && len(c.lost) == c.dropped || time.Since(calledAt) > patience {
			return nil
		}
		if err := sleep(ctx, quiet); err != nil {
			return err
		}
	}
}

func (t *trial) count(ctx context.Context) (counts, error) {
	w, err := t.venue.readBack(ctx)
	err = errors.Join(err, t.follower.catchUp(t.tally.take))
	return t.tally.count(w, t.target.exactlyOnce), err
}

// await follows the journal until the condition holds.
func (t *trial) await(ctx context.Context, holds func() bool) error {
	for {
		if err := t.follower.catchUp(t.tally.take); err != nil || holds() {
			return err
		}
		if err := sleep(ctx, 5*time.Millisecond); err != nil {
			return err
		}
	}
}

// hire starts a worker, and waits until it runs.
func (t *trial) hire(ctx context.Context) error {
	w, err := t.crew.start()
	if err != nil {
		return err
	}
	return t.await(ctx, func() bool { return t.tally.ready[w.id] })
}
