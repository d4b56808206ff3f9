package deadletter

import (
	"errors"
	"time"
)

// ErrBadFilter marks a [Filter] that names an unknown state, an unknown cause, or several causes.
var ErrBadFilter = errors.New("bad filter")

// A Filter picks the letters that meet all of its conditions. The zero Filter picks all.
type Filter struct {
	Cause  string // a [Cause.ID], or enough of its start to tell it from the others
	Group  string // that failed
	Origin string // the topic or queue that the record failed on

	// Since and Until bound the time of death. Since is included and Until is not.
	Since, Until time.Time

	States []State // any of them
	IDs    []ID    // any of them

	// These are not in the index, so they cost a read of the whole topic.
	Key    string // equals the key
	Header string // "name" for a header that is present, or "name=value"
	Body   string // occurs in the body
}
