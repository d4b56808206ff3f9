//go:build !race

package wire

import "testing"

func TestAllocsOfADeadLetter(t *testing.T) {
	rec, fault := springRecord(t, "dlt/second-failure"), boom()
	// The values, the header list, the topic's name and the partition.
	if n := testing.AllocsPerRun(100, func() { DeadLetter(rec, fault, CreateTime) }); n > 4 {
		t.Errorf("%v allocations, want at most 4", n)
	}
}
