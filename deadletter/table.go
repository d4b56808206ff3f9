package deadletter

import (
	"hash/maphash"
	"time"
)

// A row is all that the index holds of a letter.
type row struct {
	offset       int64
	died         int64 // in Unix milliseconds; zero if unknown
	partition    int32
	cause, route uint16 // in the catalogue
}

func (r *row) id() ID { return ID{r.partition, r.offset} }

// A table is rows that can be found by their ID. Rows are only appended, so a row's number
// lasts. A map would take several times the memory.
type table struct {
	rows  []row
	slots []int32 // open addressing: a row's number plus one, or zero
}

var tableSeed = maphash.MakeSeed()

func newTable() table { return table{slots: make([]int32, 64)} }

func (t *table) find(id ID) (at int32, found bool) {
	n := *t.slotOf(id)
	return n - 1, n != 0
}

// add appends a row whose ID is new, and returns its number.
func (t *table) add(r row) int32 {
	if len(t.rows) >= len(t.slots)/2 {
		t.slots = make([]int32, 2*len(t.slots))
		for at := range t.rows {
			*t.slotOf(t.rows[at].id()) = int32(at) + 1
		}
	}
	t.rows = append(t.rows, r)
	*t.slotOf(r.id()) = int32(len(t.rows))
	return int32(len(t.rows)) - 1
}

// slotOf returns the slot that holds the ID, or the empty one that would.
func (t *table) slotOf(id ID) *int32 {
	mask := uint64(len(t.slots) - 1)
	for i := maphash.Comparable(tableSeed, id.Offset^int64(id.Partition)<<40); ; i++ {
		if slot := &t.slots[i&mask]; *slot == 0 || t.rows[*slot-1].id() == id {
			return slot
		}
	}
}

// lastMilli is the end of the year 9998. Later times are damage, and JSON could not hold them.
const lastMilli = 253_370_764_799_999

// toMillis is zero for a time that is missing or implausible.
func toMillis(t time.Time) int64 {
	if ms := t.UnixMilli(); 0 < ms && ms <= lastMilli {
		return ms
	}
	return 0
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
