package pulsar

import (
	"slices"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
)

// ledgerOf holds a message of each size, whose entry id is its offset.
func ledgerOf(sizes ...int) *ledger {
	l := new(ledger)
	for i, size := range sizes {
		l.add(&receipt{offset: int64(i), id: pulsar.NewMessageID(1, int64(i), 0, 0), record: driver.Record{Body: make([]byte, size)}})
	}
	return l
}

func wantOffsets(t *testing.T, what string, rs receipts, want ...int64) {
	t.Helper()
	var got []int64
	for _, r := range rs {
		got = append(got, r.offset)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s: got offsets %v, want %v", what, got, want)
	}
}

func TestLedgerHandsOverAWindowAtATime(t *testing.T) {
	l, w := ledgerOf(1, 1, 1, 50, 1), window{records: 2, bytes: 10}
	wantOffsets(t, "bound by records", l.handOver(w), 0, 1)
	wantOffsets(t, "bound by bytes", l.handOver(w), 2)
	wantOffsets(t, "larger than the window", l.handOver(w), 3)
	if l.fills(w) {
		t.Error("one small message fills the window")
	}
	l.rewind(3)
	if !l.fills(w) {
		t.Error("rewound messages take no room")
	}
	wantOffsets(t, "after a rewind", l.handOver(w), 3)
}

func TestLedgerAcksOnlyWhatIsDone(t *testing.T) {
	l, w := ledgerOf(1, 1, 1, 1, 1, 1), window{records: 5, bytes: 10}
	l.handOver(w)
	progress := driver.Progress{Offset: 1, Horizon: 4, Pending: []driver.Pending{{Offset: 1}}}
	for range 2 { // a failed commit is repeated
		var got []int64
		for _, id := range l.done(progress) {
			got = append(got, id.EntryID())
		}
		if want := []int64{0, 2, 3}; !slices.Equal(got, want) {
			t.Errorf("acks: got %v, want %v", got, want)
		}
	}
	l.forget(progress)
	wantOffsets(t, "held", l.held, 1, 4, 5)
	wantOffsets(t, "spare", l.handOver(w), 5)
}
