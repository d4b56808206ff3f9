package simulation

import (
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

// A moment places an entry. Goroutines race within one instant of virtual time, so
// steps are compared only where one entry must have caused the other.
type moment struct {
	step int
	at   time.Duration
}

// never is the moment of what has not happened.
var never = moment{1 << 30, 1 << 60}

type place struct {
	topic     string
	partition int32
}

// A result is what a call said of one of its records.
type result string

const (
	unfinished  result = "unfinished"
	succeeded   result = "succeeded"
	failed      result = "failed"
	failedWhole result = "failed with its batch"
	failedLate  result = "failed after Timeout" // which hides whether it was interrupted too
	postponed   result = "asked to wait"
	untried     result = "untried"
	interrupted result = "interrupted"
)

// A call is one record's part in an invocation of the handler.
type call struct {
	run, id    int
	invocation int
	attempt    int
	record     hearken.Record
	start, end moment
	result     result
	final      bool // its error asks for no retry
}

// A disposal is Decide's Skip, or a Recover function's success.
type disposal struct {
	run, id int
	moment
}

// A txn names a transaction. It is zero outside one.
type txn struct {
	producer int64
	epoch    int16
}

// A write is a record that a member sent and the broker appended.
type write struct {
	run, id    int
	invocation int // that sent it, if it is an output
	topic      string
	record     *kgo.Record
	txn        txn
	sent       moment
	confirmed  moment // never, if the member did not hear
}

// A report is a partition's progress on the wire: in a commit, or in the answer to an offset fetch.
type report struct {
	run int
	place
	driver.Progress
	txn txn
	moment
}

type event struct {
	run int
	hearken.Event
	moment
}

// A run is one call of Listener.Run.
type run struct {
	began, stopped, crashed, returned moment
	err                               error
	released                          []moment // calls of OnRevoke, but for lost partitions
	lastRequest                       moment
	status                            *hearken.Status // once the group had settled, or had been given up on
}

// A spell is a time for which a run was paused, or cut off.
type spell struct {
	run       int
	partition int32 // -1: all
	from, to  time.Duration
}

// A stored record was read back at the end, as read_committed.
type stored struct {
	place
	offset     int64
	id         int
	invocation int
	txn        txn
}

// A history is all that the checks may know.
type history struct {
	*scenario
	runs         []*run
	calls        []*call
	disposals    []disposal
	writes       []*write
	commits      []report
	fetches      []report
	events       []event
	pauses, cuts []spell
	troubles     []moment // when the broker or the network misbehaved

	offsets   map[int]int64   // of the inputs, by id
	trimmed   map[int32]int64 // the source's log starts
	logs      []stored        // of the topics that the group writes
	ends      map[place]int64 // of the topics that the group reads
	committed map[place]int64
	leak      string // how the bubble ended, if goroutines outlived it

	tally map[string]int // what took effect
}

// A recorder keeps a history as it happens.
type recorder struct {
	mu    sync.Mutex
	began time.Time
	steps int
	h     *history
}

func newHistory(s *scenario) *history {
	return &history{
		scenario: s, offsets: map[int]int64{}, trimmed: map[int32]int64{},
		ends: map[place]int64{}, committed: map[place]int64{}, tally: map[string]int{},
	}
}

// note lets add change the history.
func (r *recorder) note(add func(h *history, now moment)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.steps++
	add(r.h, moment{r.steps, time.Since(r.began)})
}

// noteOf is note for what a run does. After its crash, that is void.
func (r *recorder) noteOf(run int, add func(h *history, now moment)) {
	r.note(func(h *history, now moment) {
		if h.runs[run].crashed == never {
			add(h, now)
		}
	})
}

func (r *recorder) count(what string) {
	r.note(func(h *history, _ moment) { h.tally[what]++ })
}

// trouble notes that the broker or the network may be misbehaving from now on.
func (r *recorder) trouble() {
	r.note(func(h *history, now moment) { h.troubles = append(h.troubles, now) })
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}
