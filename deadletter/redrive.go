package deadletter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/pause"
)

var (
	// ErrFailingAgain says that a redrive stopped itself: see [RedriveOptions.MaxFailures].
	ErrFailingAgain = errors.New("the redriven records are failing again")

	// ErrBlocked says that a redrive sent all it could, but left letters whose [Route] has a problem.
	ErrBlocked = errors.New("some letters have no way back")
)

// Progress is how far a redrive has come.
type Progress struct {
	Total   int `json:"total"` // [Plan.Letters]
	Sent    int `json:"sent"`
	Skipped int `json:"skipped"` // gone from the broker, or dealt with since the plan was made

	// These three add up to Sent. What goes to the source stays pending.
	Succeeded   int `json:"succeeded"`
	FailedAgain int `json:"failedAgain"`
	Pending     int `json:"pending"`
}

// Run sends the plan's letters, in order within each partition, and watches how they end. It
// begins with a few, and sends more at a time as they succeed or as seconds pass with no outcome,
// so that a fix which does not work costs few letters. progress, if not nil, is called on Run's
// goroutine after each change.
//
// The result is valid whatever the error, which may wrap [ErrFailingAgain], [ErrBlocked] or that
// of ctx. Outcomes still pending are no error, and show in the index once they are known.
//
// The broker has no lock to offer, so two runs at the same time may both send a letter.
func (p *Plan) Run(ctx context.Context, progress func(Progress)) (Progress, error) {
	r := &redrive{Plan: p, progress: Progress{Total: p.Letters}, onProgress: progress, throttle: newThrottle(p.options)}
	err := r.sendAll(ctx)
	if err == nil {
		err = r.awaitOutcomes(ctx)
	}

	// The index must show what was sent, however the run ended.
	last, cancel := outliving(ctx)
	defer cancel()
	refresh := p.index.Refresh
	if ctx.Err() != nil {
		refresh = p.index.refreshStates
	}
	if err = cmp.Or(err, r.watch(last, refresh)); err == nil && p.Blocked > 0 {
		err = fmt.Errorf("%w: %d were left", ErrBlocked, p.Blocked)
	}
	return r.progress, err
}

const (
	pollInterval = 100 * time.Millisecond

	// interruptGrace is how long a write may go on after an interruption. One that was
	// abandoned would leave it unknown which letters were sent.
	interruptGrace = 10 * time.Second
)

// outliving returns a context that ends interruptGrace after ctx.
func outliving(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(interruptGrace, cancel) })
	return longer, func() { stop(); cancel() }
}

// A redrive is one run of a plan.
type redrive struct {
	*Plan
	throttle throttle

	progress, reported Progress
	onProgress         func(Progress)

	awaited []awaited // in the order of sending
	watched time.Time
}

// An awaited letter has been sent, and has no outcome yet.
type awaited struct {
	at     int32
	before fate
}

func (r *redrive) sendAll(ctx context.Context) error {
	for batch := range r.view.batches(r.rows) {
		letters, err := r.index.read(ctx, r.view, batch)
		if err != nil {
			return err
		}
		r.progress.Skipped += len(batch) - len(letters)
		for len(letters) > 0 {
			room, err := r.awaitRoom(ctx)
			if err != nil {
				return err
			}
			n := min(room, len(letters))
			if err := r.send(ctx, letters[:n]); err != nil {
				return err
			}
			letters = letters[n:]
		}
	}
	return nil
}

// awaitRoom returns how many letters may be sent, once any may.
func (r *redrive) awaitRoom(ctx context.Context) (int, error) {
	for ctx.Err() == nil {
		var err error
		if r.throttle.outwaited() {
			// A listener that may not write receipts shows its failures only as new letters.
			err = r.watch(ctx, r.index.Refresh)
		} else if time.Since(r.watched) >= pollInterval {
			err = r.watch(ctx, r.index.refreshStates)
		}
		if err != nil {
			return 0, err
		}
		if r.throttle.tripped {
			return 0, fmt.Errorf("%w: %d of the %d sent so far", ErrFailingAgain, r.progress.FailedAgain, r.progress.Sent)
		}
		if room := r.throttle.room(len(r.awaited)); room > 0 {
			return room, nil
		}
		pause.For(ctx, pollInterval)
	}
	return 0, ctx.Err()
}

// send leaves out the letters that someone has acted on since the plan was made.
func (r *redrive) send(ctx context.Context, batch []stored) error {
	var (
		now     = r.index.current.Load()
		letters []driver.Letter
		sent    []awaited
	)
	for _, s := range batch {
		row := now.rows.at(s.at)
		if !now.describes(row, &s.record) {
			return fmt.Errorf("%s is not the letter that was planned: %w", row.id(), ErrReplaced)
		}
		if fate := now.fate(s.at); fate.acts <= r.view.fate(s.at).acts && !fate.superseded() {
			letters = append(letters, driver.Letter{ID: driver.LetterID(row.id()), Route: now.routes[row.route], Record: s.record})
			sent = append(sent, awaited{s.at, fate})
		}
	}
	r.progress.Skipped += len(batch) - len(letters)
	defer r.report()
	if len(letters) == 0 {
		return nil
	}

	ctx, cancel := outliving(ctx)
	defer cancel()
	errs := r.index.archive.Redrive(ctx, r.index.topic, letters, r.options.ToSource)
	r.throttle.spend(len(letters))
	var first error
	for i, letter := range letters {
		if errs != nil && errs[i] != nil {
			first = cmp.Or(first, fmt.Errorf("redriving %s: %w", ID(letter.ID), errs[i]))
			continue
		}
		r.progress.Sent++
		if !r.options.ToSource {
			r.awaited = append(r.awaited, sent[i])
		}
	}
	return first
}
