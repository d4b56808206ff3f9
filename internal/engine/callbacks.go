package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/fault"
)

// callbacks is a partition's part in OnAssign and OnRevoke. A seek passes it on.
type callbacks struct {
	greeting context.CancelFunc // OnAssign is running, and nothing else may
	revoking bool               // the assignment is ending
	leave    *leave             // OnRevoke has been called
}

// A leave is one call of OnRevoke.
type leave struct{ returned, succeeded bool }

// frozen reports whether commits must store no new progress, since OnRevoke has not vouched for it.
func (c *callbacks) frozen() bool { return c.leave != nil && !c.leave.succeeded }

// endGreeting tells a running OnAssign that one of its partitions is going.
func (c *callbacks) endGreeting() {
	if c.revoking = true; c.greeting != nil {
		c.greeting()
	}
}

// greet runs the user's assignment callback. The partitions start only after it.
func (e *Engine) greet(parts []*partition) {
	if e.Hooks.Assigned == nil {
		return
	}
	ids := ownIDs(parts)
	if len(ids) == 0 {
		e.admit(parts)
		return
	}
	ctx, cancel := context.WithCancel(e.live)
	for _, p := range parts {
		p.greeting = cancel
	}
	e.greetings++
	e.spawn(func() {
		defer cancel()
		var err error
		e.unlocked(func() { err = fault.Guard(func() error { return e.Hooks.Assigned(ctx, ids) }) })
		e.greetings--
		e.changed.Broadcast()

		var staying []*partition
		for _, old := range parts {
			if p := e.parts[old.Assignment]; p != nil && !p.revoking { // a seek may have replaced it
				staying = append(staying, p)
			}
		}
		switch {
		case err == nil:
			e.admit(staying)
		case e.stopping():
		case len(staying) < len(parts):
			e.greet(staying) // it may have failed for that alone
		default:
			e.fail(fmt.Errorf("OnAssign: %w", err))
		}
	})
}

func (e *Engine) admit(parts []*partition) {
	for _, p := range parts {
		p.greeting = nil
		e.offer(p)
	}
}

// takeLeave runs the user's revoke callback for the partitions that have not had it, and
// waits until it has returned for all.
func (e *Engine) takeLeave(parts []*partition, lost bool, deadline time.Time) {
	if e.Hooks.Revoked == nil {
		return
	}
	untold := slices.DeleteFunc(slices.Clone(parts), func(p *partition) bool { return p.leave != nil })
	if ids := ownIDs(untold); len(ids) > 0 {
		call := &leave{}
		for _, p := range untold {
			p.leave = call
		}
		e.spawn(func() {
			// Callbacks come in the order of what they tell of.
			e.await(&e.changed, deadline, func() bool { return e.greetings == 0 })
			ctx, cancel := context.WithDeadline(e.base, deadline)
			defer cancel()
			var err error
			e.unlocked(func() { err = fault.Guard(func() error { return e.Hooks.Revoked(ctx, ids, lost) }) })
			if call.returned, call.succeeded = true, err == nil; err != nil {
				e.report(driver.NewEvent(driver.CommitFailed, "OnRevoke failed, so what was not yet committed will be read again", err))
			}
			e.changed.Broadcast()
		})
	}

	running := func(p *partition) bool { return p.leave != nil && !p.leave.returned }
	if !e.await(&e.changed, deadline, func() bool { return !slices.ContainsFunc(parts, running) }) {
		e.report(driver.NewEvent(driver.CommitFailed, "OnRevoke outlasted Grace, so what was not yet committed will be read again", nil))
	}
}

// ownIDs names the partitions, but for those of retry and redrive topics.
func ownIDs(parts []*partition) []driver.Partition {
	var ids []driver.Partition
	for _, p := range parts {
		if !p.Internal {
			ids = append(ids, p.id())
		}
	}
	return ids
}
