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

// A rowList grows a block at a time. One slice would be copied as it grew, which doubles
// the memory needed. A copy of the list is unaffected by later appends.
type rowList struct {
	blocks []*[blockSize]row
	count  int32
}

const blockSize = 1024

func (l *rowList) at(n int32) *row { return &l.blocks[n/blockSize][n%blockSize] }

func (l *rowList) append(r row) {
	if l.count%blockSize == 0 {
		l.blocks = append(l.blocks, new([blockSize]row))
	}
	*l.at(l.count) = r
	l.count++
}

// A table is rows that can be found by their ID. Rows are only appended, so a row's number
// lasts. A map would take several times the memory.
type table struct {
	rows  rowList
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
	if int(t.rows.count) >= len(t.slots)/2 {
		t.slots = make([]int32, 2*len(t.slots))
		for at := range t.rows.count {
			*t.slotOf(t.rows.at(at).id()) = at + 1
		}
	}
	t.rows.append(r)
	*t.slotOf(r.id()) = t.rows.count
	return t.rows.count - 1
}

// slotOf returns the slot that holds the ID, or the empty one that would.
func (t *table) slotOf(id ID) *int32 {
	mask := uint64(len(t.slots) - 1)
	for i := maphash.Comparable(tableSeed, id.Offset^int64(id.Partition)<<40); ; i++ {
		if slot := &t.slots[i&mask]; *slot == 0 || t.rows.at(*slot-1).id() == id {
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
