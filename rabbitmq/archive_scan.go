package rabbitmq

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
)

// A sighting is what a look found. AMQP tells only a queue's length, so while that stays the same
// the queue is taken to be unchanged.
type sighting struct {
	letters int
	at      time.Time
}

// sightingLife bounds how long a queue that loses as many letters as it gains passes for unchanged.
const sightingLife = time.Minute

func (s sighting) holds(queue amqp.Queue) bool {
	return s.letters == queue.Messages && time.Since(s.at) < sightingLife
}

func (s sighting) cursor() driver.Cursor {
	return driver.Cursor{"letters": int64(s.letters), "at": s.at.UnixMilli()}
}

func sightingAt(c driver.Cursor) sighting {
	return sighting{letters: int(c["letters"]), at: time.UnixMilli(c["at"])}
}

// Scan implements [driver.Archive]. It gives every letter, or none if the queue is unchanged.
func (a *archive) Scan(ctx context.Context, queue string, from driver.Cursor, fn func(driver.LetterID, *driver.Record) error) (driver.Cursor, error) {
	seen := sightingAt(from)
	err := a.visit(ctx, queue, func(ctx context.Context, v *visit) error {
		kept := newShelf(queue)
		looked, err := v.lookUnless(ctx, queue, &seen, func(id driver.LetterID, rec *driver.Record) error {
			kept.offer(id, rec)
			return fn(id, rec)
		})
		if looked {
			kept.sighting = seen
			a.shelf.Store(kept)
		}
		return err
	})
	if err != nil {
		return from, err
	}
	return seen.cursor(), nil
}

// Rescanned implements [driver.Rescanner].
func (*archive) Rescanned(from, to driver.Cursor) bool { return !maps.Equal(from, to) }

// Read implements [driver.Archive].
func (a *archive) Read(ctx context.Context, queue string, ids []driver.LetterID, fn func(driver.LetterID, *driver.Record) error) error {
	wanted := make(map[driver.LetterID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	shelved, seen := a.shelf.Load().find(queue, wanted)
	return a.visit(ctx, queue, func(ctx context.Context, v *visit) error {
		kept, begun := newShelf(queue), false
		looked, err := v.lookUnless(ctx, queue, &seen, func(id driver.LetterID, rec *driver.Record) error {
			if begun = begun || wanted[id]; begun { // a redrive asks next for those that follow
				kept.offer(id, rec)
			}
			if !wanted[id] {
				return nil
			}
			return fn(id, rec)
		})
		if looked {
			kept.sighting = seen
			a.shelf.Store(kept)
			return nil
		}
		for i := 0; i < len(shelved) && err == nil; i++ {
			err = fn(shelved[i].id, &shelved[i].record)
		}
		return err
	})
}

// A shelf keeps a stretch of the letters of one look, since AMQP has no way to one letter but
// through all. It does not change once the look is over.
type shelf struct {
	sighting
	queue   string
	letters map[driver.LetterID]shelvedLetter
	room    int // in bytes
}

type shelvedLetter struct {
	id     driver.LetterID
	place  int
	record driver.Record
}

const (
	shelfSize = 64 << 20

	// letterOverhead is about what a letter costs beside its bytes.
	letterOverhead = 1024
)

func newShelf(queue string) *shelf {
	return &shelf{queue: queue, letters: map[driver.LetterID]shelvedLetter{}, room: shelfSize}
}

func (s *shelf) offer(id driver.LetterID, rec *driver.Record) {
	if s.room -= rec.Size() + letterOverhead; s.room >= 0 {
		s.letters[id] = shelvedLetter{id, len(s.letters), *rec}
	}
}

// find returns the letters in the queue's order, and when they were seen. If it cannot answer
// for all of them, the sighting is one that never holds.
func (s *shelf) find(queue string, wanted map[driver.LetterID]bool) ([]shelvedLetter, sighting) {
	if s == nil || s.queue != queue {
		return nil, sighting{}
	}
	var found []shelvedLetter
	for id := range wanted {
		if letter, ok := s.letters[id]; ok {
			found = append(found, letter)
		} else if len(s.letters) < s.sighting.letters {
			return nil, sighting{}
		}
	}
	slices.SortFunc(found, func(a, b shelvedLetter) int { return cmp.Compare(a.place, b.place) })
	return found, s.sighting
}
