package driver

import (
	"context"
	"errors"
	"time"
)

// An Archivist is a [Broker] whose dead letters can be looked at and sent back.
type Archivist interface {
	// OpenArchive connects. ctx bounds the call alone.
	OpenArchive(ctx context.Context) (Archive, error)
}

// An Archive reads dead-letter topics, and keeps on the broker what has been done about each
// letter. Reading needs no group and no right to write, and consumes or creates nothing. Its
// methods are safe for concurrent use.
type Archive interface {
	// Topics lists the topics whose names mark them as holding dead letters. If the broker
	// cannot list any, the error is [errors.ErrUnsupported].
	Topics(ctx context.Context) ([]ArchiveTopic, error)

	// Scan calls fn, one call at a time, for each letter from the cursor up to the end that
	// the topic has now, and returns the cursor after them. fn keeps nothing of the record.
	// A driver with no cursors starts at the beginning each time, so letters may repeat.
	Scan(ctx context.Context, topic string, from Cursor, fn func(LetterID, *Record) error) (Cursor, error)

	// Read calls fn for those of the letters that still exist, in order within each partition.
	// fn may keep the record.
	Read(ctx context.Context, topic string, ids []LetterID, fn func(LetterID, *Record) error) error

	// Entries calls fn for what has been noted of the topic's letters, from the cursor on.
	// routes are those that its letters name. Entries of one letter may come in any order.
	Entries(ctx context.Context, topic string, routes []Route, from Cursor, fn func(Entry)) (Cursor, error)

	// Target says where a redrive along the route would go, or why it cannot and what to
	// create or grant. It changes nothing.
	Target(ctx context.Context, route Route, toSource bool) (Target, error)

	// Redrive sends the letters back, in order, with their original bytes and identity and
	// without their failure, and notes each as [Redriven]. The result is as that of
	// [Producer.Publish]. Where it can, the broker stores a letter and its entry as one.
	Redrive(ctx context.Context, topic string, letters []Letter, toSource bool) []error

	// Dismiss notes the letters as [Dismissed].
	Dismiss(ctx context.Context, topic string, ids []LetterID) error

	Close() error
}

// ErrReplaced is what [Archive.Scan] wraps if its cursor is of a deleted topic of the same name,
// whose letters had the IDs that others have now.
var ErrReplaced = errors.New("the topic has been deleted and created again")

// A Rescanner is an [Archive] whose Scan gives either every letter or, if nothing has changed, none.
type Rescanner interface {
	// Rescanned reports whether the Scan that went from one cursor to the other gave every letter.
	Rescanned(from, to Cursor) bool
}

// An EntriesChecker is an [Archive] whose Entries passes over what it may not read.
type EntriesChecker interface {
	// CheckEntries says what to grant if the topic's letters on the route may have entries
	// that cannot be read, and so may look open when they are not.
	CheckEntries(ctx context.Context, topic string, route Route) error
}

// An ArchiveTopic is a dead-letter topic, with about how many letters it holds.
type ArchiveTopic struct {
	Name    string
	Letters int64
}

// A LetterID identifies a letter within its topic, for good. On a log it is its place. On a
// queue Offset is a digest that is not negative, and Partition tells identical letters apart.
type LetterID struct {
	Partition int32
	Offset    int64
}

// A Cursor is a driver's own note of how far it has read. Nil is the beginning.
type Cursor map[string]int64

// A Route is the way back to those who failed on a letter.
type Route struct{ Group, Topic string }

// A Letter is a dead letter to send back.
type Letter struct {
	ID     LetterID
	Route  Route
	Record Record // as [Archive.Read] gave it
}

// A Target is where a redrive goes.
type Target struct {
	Topic       string
	OtherGroups []string // that read it too, and would see the letters again
}

// An Entry is one thing that happened to a letter after it died.
type Entry struct {
	Letter LetterID
	Kind   EntryKind
	Time   time.Time

	// Outcome is how a redriven record ended, as hearken.Outcome names it.
	Outcome string
}

// EntryKind is a kind of [Entry].
type EntryKind uint8

// The kinds of entry.
const (
	Redriven         EntryKind = iota + 1
	RedrivenToSource           // where nobody notes how it ends
	Ended                      // by [History.Receipt]
	Dismissed
)
