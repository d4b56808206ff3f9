package driver

// An Assignment is one spell of owning a partition or queue. Its address is its
// identity: a partition that comes back gets a new one.
//
// But for a [Seeker], offsets only rise within an assignment, though they may have gaps. If the log
// rewinds, the driver loses the assignment and makes another.
type Assignment struct {
	Topic     string
	Partition int32

	// Internal marks a topic of the listener's own, for retries or redrives.
	Internal bool

	// Stored is where reading starts, and what the last owner left.
	Stored Progress
}

// Progress says which records of a partition are done: all below Offset, and
// all from there up to Horizon but those in Pending.
type Progress struct {
	// Offset is the first record that is not done.
	Offset int64

	// Horizon is at least Offset, and equal to it when Pending is empty.
	Horizon int64

	// Pending lists the unfinished records below Horizon in rising order. The
	// first, if any, is at Offset.
	Pending []Pending

	Marker Marker
}

// At is the progress of a partition that is done below offset and no further.
func At(offset int64) Progress { return Progress{Offset: offset, Horizon: offset} }

// Pending is an unfinished record.
type Pending struct {
	Offset   int64
	Attempts int // charged so far
}

// A Marker is what an owner leaves behind if it dies. A clean stop stores the
// zero Marker.
type Marker struct {
	Caution Caution

	// Suspect is the offset of the record that is running alone, and Runs how
	// often it has started so. Suspect means nothing when Runs is zero.
	Suspect int64
	Runs    int

	// Convicted says that no record has succeeded since one was convicted.
	Convicted bool
}

// Caution is how carefully the next owner of a partition must start.
type Caution uint8

// The levels of [Caution].
const (
	Trust   Caution = iota // the last owner left cleanly
	Watch                  // it died: commit in small steps
	Isolate                // it died with no progress: run records one at a time
)

// A Commit is the progress to store for one assignment.
type Commit struct {
	Assignment *Assignment
	Progress
}
