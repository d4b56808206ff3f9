package hearken

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/engine"
)

// A Partition names one partition of a topic. A queue is partition 0.
type Partition struct {
	Topic string
	ID    int32
}

// A Position is a place in a partition's log, for [Listener.Start] and [Listener.Seek].
type Position struct{ position driver.Position }

// Earliest is the oldest record that the broker still has.
func Earliest() Position { return Position{driver.Position{Kind: driver.Earliest}} }

// Latest is the end of the log: only records that come afterwards are read.
func Latest() Position { return Position{driver.Position{Kind: driver.Latest}} }

// AtOffset is the record at an offset, or the first after it if there is a gap.
func AtOffset(offset int64) Position {
	return Position{driver.Position{Kind: driver.AtOffset, Offset: offset}}
}

// AtTime is the first record stamped at or after t, or the end of the log if there is none.
func AtTime(t time.Time) Position { return Position{driver.Position{Kind: driver.AtTime, Time: t}} }

// RequireStored is the [Listener.Start] that makes it an error for a partition to have no
// stored offset, as when the group's offsets have expired.
func RequireStored() Position { return Position{driver.Position{Kind: driver.RequireStored}} }

// control is the part of a listener that changes while it runs.
type control struct {
	owner *Listener // a copy of the listener makes its own

	mu     sync.Mutex
	engine *engine.Engine // nil unless it is running
	pauses engine.Pauses
	ran    bool
	err    error // of the last Run
}

// controls guards the making of a control, which the zero Listener lacks.
var controls sync.Mutex

func (l *Listener) controlled() *control {
	controls.Lock()
	defer controls.Unlock()
	if l.control == nil || l.control.owner != l {
		l.control = &control{owner: l}
	}
	return l.control
}

func (c *control) current() (e *engine.Engine, ran bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.engine, c.ran, c.err
}

// Pause stops starting calls for the partitions, or with none given for the whole listener.
// Running calls finish, and the listener stays in its group. A pause may be set before Run,
// and lasts through rebalances and restarts of Run until [Listener.Resume].
func (l *Listener) Pause(partitions ...Partition) { l.setPaused(true, partitions) }

// Resume lets the partitions run, also while the rest is paused. With none given it ends
// every pause.
func (l *Listener) Resume(partitions ...Partition) { l.setPaused(false, partitions) }

func (l *Listener) setPaused(paused bool, partitions []Partition) {
	c := l.controlled()
	c.mu.Lock()
	next := engine.Pauses{All: paused, Version: c.pauses.Version + 1, Partitions: map[driver.Partition]bool{}}
	if len(partitions) > 0 {
		next.All = c.pauses.All
		maps.Copy(next.Partitions, c.pauses.Partitions)
	}
	for _, p := range partitions {
		next.Partitions[driver.Partition(p)] = paused != next.All
	}
	c.pauses = next
	e := c.engine
	c.mu.Unlock()
	if e != nil {
		e.SetPauses(next) // it runs the observer, which may call back
	}
}

// Seek moves partitions that this member owns, or with none given all of them but those of
// retry topics. Once it returns, no call starts for a record from an old position. Running
// calls get their Grace, and the new position is then committed. A handler may call it.
//
// Records that it passes over are not handled, and those that it goes back over are handled
// again, from Attempt 1. On a broker with no log the error is [errors.ErrUnsupported].
func (l *Listener) Seek(ctx context.Context, to Position, partitions ...Partition) error {
	var err error
	e, _, _ := l.controlled().current()
	switch kind := to.position.Kind; {
	case kind == driver.Unset || kind == driver.RequireStored:
		err = errNoPlace
	case e == nil:
		err = engine.ErrNotRunning
	default:
		err = e.Seek(ctx, to.position, forDriver(partitions))
	}
	if err != nil {
		return l.wrap(fmt.Errorf("cannot seek: %w", err))
	}
	return nil
}

var errNoPlace = errors.New("the position must be Earliest, Latest, AtOffset or AtTime")

func forDriver(partitions []Partition) []driver.Partition {
	return convert(partitions, func(p Partition) driver.Partition { return driver.Partition(p) })
}

func fromDriver(partitions []driver.Partition) []Partition {
	return convert(partitions, func(p driver.Partition) Partition { return Partition(p) })
}

// convert maps a slice, and keeps an empty one nil.
func convert[From, To any](from []From, fn func(From) To) []To {
	var to []To
	for _, v := range from {
		to = append(to, fn(v))
	}
	return to
}
