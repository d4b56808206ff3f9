package driver

import (
	"context"
	"time"
)

// A Partition names one partition of a topic.
type Partition struct {
	Topic string
	ID    int32
}

// A Position is a place in a partition's log.
type Position struct {
	Kind   PositionKind
	Offset int64     // for AtOffset
	Time   time.Time // for AtTime
}

// PositionKind is a way to name a [Position].
type PositionKind uint8

// The kinds of position.
const (
	Unset PositionKind = iota // the driver's default
	Earliest
	Latest
	AtOffset
	AtTime        // the first record at or after Time, or else the end
	RequireStored // as a start: having no stored offset is an error
)

// A Seeker is a [Consumer] whose broker keeps a log. Its [Consumer.Rewind] accepts any
// offset that Locate returned, at any time after [Sink.Assign] has begun, and the commits
// that follow may lie before earlier ones.
type Seeker interface {
	// Locate returns the offset of a position in each assignment's log. An offset
	// outside the log is an error.
	Locate(ctx context.Context, assignments []*Assignment, to Position) ([]int64, error)
}

// A Planner is a [Broker] that can say, with no connection, what a subscription needs.
type Planner interface {
	Needs(Subscription) ([]Need, error)
}

// Need has the fields of hearken.Need.
type Need struct {
	Kind       string
	Name       string
	Prefix     bool
	Operations []string
	Configs    map[string]string
	Purpose    string
}

// A Holder is a [Consumer] whose unacknowledged records nobody else can get. It is told when
// a pause is the user's, and so may last. The engine then drops the records that it has not
// begun, and names the first to [Consumer.Rewind]; the driver gives them back to the broker.
type Holder interface {
	// Hold is called as [Consumer.Pause] is, beside it.
	Hold(a *Assignment, held bool)
}
