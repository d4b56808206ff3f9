package hearkentest

import (
	"maps"
	"slices"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// redriveTopics lists those of the consumer that have records. Reading the others would
// only clutter the assignments of tests that never redrive.
func (c *consumer) redriveTopics() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.redrives)), func(name string) bool { return c.broker.countRecords(name) == 0 })
}

// restoreRedriven turns a fetch from a redrive topic into the records as first received,
// and leaves out the receipts.
func restoreRedriven(f *driver.Fetched, chain *wire.Chain) {
	var (
		lying     driver.Slice
		originals []driver.Record
	)
	f.Bytes = 0
	for i := range f.Records.Len() {
		var stored driver.Record
		f.Records.Read(i, &stored)
		original := stored
		if history, isReceipt := chain.RestoreRedriven(&original); !isReceipt {
			lying, originals, f.Histories = append(lying, stored), append(originals, original), append(f.Histories, history)
			f.Bytes += original.Size()
		}
	}
	f.Records = nil
	if len(lying) > 0 {
		f.Records = restoredRun{lying, originals}
	}
}
