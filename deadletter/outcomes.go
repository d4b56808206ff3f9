package deadletter

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hearken-go/hearken/internal/pause"
)

func (r *redrive) awaitOutcomes(ctx context.Context) error {
	for deadline := time.Now().Add(r.options.Wait); len(r.awaited) > 0 && time.Now().Before(deadline); {
		pause.For(ctx, min(pollInterval, time.Until(deadline)))
		if err := cmp.Or(ctx.Err(), r.watch(ctx, r.index.refreshStates)); err != nil {
			return err
		}
	}
	return nil
}

// watch refreshes the index, and counts the outcomes that it then shows.
func (r *redrive) watch(ctx context.Context, refresh func(context.Context) error) error {
	if err := refresh(ctx); err != nil {
		return err
	}
	now := r.index.current.Load()
	r.watched = time.Now()
	r.awaited = slices.DeleteFunc(r.awaited, func(a awaited) bool {
		ended, failed := now.fate(a.at).endedSince(a.before)
		switch {
		case !ended:
			return false
		case failed:
			r.progress.FailedAgain++
		default:
			r.progress.Succeeded++
		}
		r.throttle.hear(failed)
		return true
	})
	r.report()
	return nil
}

func (r *redrive) report() {
	r.progress.Pending = r.progress.Sent - r.progress.Succeeded - r.progress.FailedAgain
	if r.onProgress != nil && r.progress != r.reported {
		r.reported = r.progress
		r.onProgress(r.progress)
	}
}
