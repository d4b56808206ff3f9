package deadletter

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/hearken-go/hearken/driver"
)

// The most that is read or written in one call of the driver.
const (
	batchSize = 500 // letters
	batchKiB  = 16 << 10
)

// ErrReplaced says that the topic has been deleted and created again since it was loaded.
// The index is of no more use: load another.
var ErrReplaced = driver.ErrReplaced

// An Index is what is known of one topic's letters, as of its last refresh. It holds some
// tens of bytes for each and no payloads, which it reads from the broker when they are asked
// for. It is safe for concurrent use.
type Index struct {
	archive driver.Archive
	topic   string
	current atomic.Pointer[view]
	loader  chan *loader // holds it while nobody is refreshing
}

func newIndex(archive driver.Archive, topic string) *Index {
	x := &Index{archive: archive, topic: topic, loader: make(chan *loader, 1)}
	x.current.Store(&view{derived: new(derived)})
	x.loader <- &loader{archive: archive, topic: topic, table: newTable(), catalogue: newCatalogue(), unlinked: map[int32]ID{}}
	return x
}

// Topic is the name of the dead-letter topic.
func (x *Index) Topic() string { return x.topic }

// Counts says how many of the topic's letters are in each state.
func (x *Index) Counts() (counts Counts) {
	v := x.current.Load()
	for at := range v.rows.count {
		if v.exists(at) {
			counts.add(v.fate(at).state())
		}
	}
	return counts
}

// Refresh reads what is new on the broker. Other calls do not wait for it: they see the
// index as it was before. Letters that Kafka has since dropped stay counted until the topic
// is loaded again. The error may wrap [ErrReplaced].
func (x *Index) Refresh(ctx context.Context) error {
	return x.load(ctx, (*loader).readLetters, (*loader).readEntries)
}

// refreshStates looks for no new letters, which on a queue would mean reading them all.
func (x *Index) refreshStates(ctx context.Context) error { return x.load(ctx, (*loader).readEntries) }

func (x *Index) load(ctx context.Context, steps ...func(*loader, context.Context) error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case l := <-x.loader:
		defer func() { x.loader <- l }()
		for _, step := range steps {
			if err := step(l, ctx); err != nil {
				return err
			}
		}
		x.current.Store(l.view(x.current.Load()))
		return nil
	}
}

// A stored letter is a row with its record.
type stored struct {
	at     int32
	record driver.Record
}

// read returns, in the order of the rows, those of their letters that still exist.
func (x *Index) read(ctx context.Context, v *view, rows []int32) ([]stored, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	ids, records := v.letterIDs(rows), make(map[driver.LetterID]driver.Record, len(rows))
	err := x.archive.Read(ctx, x.topic, ids, func(id driver.LetterID, rec *driver.Record) error {
		records[id] = *rec
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading %q: %w", x.topic, err)
	}
	letters := make([]stored, 0, len(records))
	for _, at := range rows {
		if rec, found := records[driver.LetterID(v.rows.at(at).id())]; found {
			letters = append(letters, stored{at, rec})
		}
	}
	return letters, nil
}
