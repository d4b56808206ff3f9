package engine

import (
	"time"

	"github.com/hearken-go/hearken/driver"
)

// A backlog is a partition's fetched records that have not been opened, still in
// the runs that the driver delivered.
type backlog struct {
	segments deque[*segment]
	load     Load
	next     int64 // the offset after all that was fetched
}

// A segment is what is left of one run.
type segment struct {
	records driver.Records
	notes   []note // nil, or one for each record
	at, end int
	bytes   int
	from    *fetch // nil if the bytes are its own
	shared  bool   // a worker may still read records, so they cannot be released
}

// A note is what intake worked out about a record, outside the lock.
type note struct {
	lane     laneKey
	filtered bool
	doom     error
	history  *driver.History // nil for a record that is new
}

func (s *segment) len() int   { return s.end - s.at }
func (s *segment) load() Load { return Load{s.len(), s.bytes} }

// plain counts the first records, up to n, that have nothing noted but their lane.
func (s *segment) plain(n int) int {
	for i := 0; s.notes != nil && i < n; i++ {
		if note := &s.notes[s.at+i]; note.filtered || note.doom != nil || note.history != nil {
			return i
		}
	}
	return n
}

func (s *segment) release() {
	if !s.shared {
		s.records.Release()
	}
}

func (b *backlog) empty() bool    { return b.segments.len() == 0 }
func (b *backlog) head() *segment { return *b.segments.at(0) }

// offset is that of the first record, or of the next to be fetched.
func (b *backlog) offset() int64 {
	if b.empty() {
		return b.next
	}
	return b.head().records.Offset(b.head().at)
}

// due is when the first record may run, or zero.
func (b *backlog) due() time.Time {
	if s := b.head(); s.notes != nil && s.notes[s.at].history != nil {
		return s.notes[s.at].history.Due
	}
	return time.Time{}
}

func (b *backlog) push(s *segment) {
	b.segments.pushBack(s)
	b.load = b.load.plus(s.load())
}

// advance removes records, of about the size given, from the first segment, and
// returns the load that they were charged.
func (b *backlog) advance(records, bytes int) Load {
	s := b.head()
	s.at += records
	if s.len() == 0 {
		bytes = s.bytes
		b.segments.popFront().release()
	}
	freed := Load{records, min(bytes, s.bytes)}
	s.bytes -= freed.Bytes
	b.load = b.load.minus(freed)
	return freed
}

// trim drops records from the end until the backlog is within limit, though never
// the first keep of them, and returns the load that they were charged.
func (b *backlog) trim(limit Load, keep int) Load {
	before := b.load
	for b.load.Records > keep && (b.load.Records > limit.Records || b.load.Bytes > limit.Bytes) {
		s := *b.segments.at(b.segments.len() - 1)
		dropped := Load{1, s.bytes / s.len()}
		s.end--
		s.bytes -= dropped.Bytes
		b.load = b.load.minus(dropped)
		b.next = s.records.Offset(s.end)
		if s.from == nil {
			s.from = overgrown() // to be copied again, which frees what was dropped
		}
		if s.len() == 0 {
			b.segments.popBack().release()
		}
	}
	return before.minus(b.load)
}

// own replaces the segment's records with copies that pin no fetch.
func (s *segment) own() {
	copies := make(copiedRun, s.len())
	for i := range copies {
		copies[i].offset = s.records.Offset(s.at + i)
		s.records.Read(s.at+i, &copies[i].rec)
		own(&copies[i].rec)
	}
	s.release()
	if s.notes != nil {
		s.notes = s.notes[s.at:s.end]
	}
	s.records, s.at, s.end, s.from, s.shared = copies, 0, len(copies), nil, false
}

// A copiedRun keeps where each record lies apart from the record, whose own Offset is
// another if it has come back from a delay.
type copiedRun []struct {
	offset int64
	rec    driver.Record
}

func (r copiedRun) Len() int                        { return len(r) }
func (r copiedRun) Offset(i int) int64              { return r[i].offset }
func (r copiedRun) Read(i int, into *driver.Record) { *into = r[i].rec }
func (copiedRun) Release()                          {}
