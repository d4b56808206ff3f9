package engine

import (
	"fmt"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// An item is a record that has been opened: taken from the backlog and given a
// place in a lane and in the window. It is finished once it has an outcome, and
// settled, and then forgotten, once its writes and all before it in its lane are.
type item struct {
	rec    driver.Record
	offset int64
	part   *partition
	bytes  int    // charged to the buffer, its writes included
	from   *fetch // nil if the bytes are its own

	lane       *lane
	nextInLane *item
	prev, next *item // in the window
	afterGap   bool  // records between it and the item before it were streamed

	history  *driver.History // nil for a record that is new
	attempts int             // charged so far
	shared   int             // of those, charged for failures of its whole batch
	lastErr  error
	since    time.Time // of its first failure
	ranAlone bool      // as a suspect
	counted  bool      // towards the breaker
	doom     error     // it fails with this instead of running
	refusal  *refusal  // its doom is that one of its writes was refused
	busy     bool      // a worker reads it without the lock

	owesReceipt bool // see [driver.History.Receipt]
	passed      bool // by its lane's cursor
	finished    bool
	ending      Ending
	writes      []write // wait for the items before it in its lane to finish
	unconfirmed int     // writes that were submitted
	staged      []write // of those, the ones that wait for a transaction
}

func (it *item) load() Load { return Load{1, it.bytes} }

// place names a record in an error.
func place(rec *driver.Record) string {
	return fmt.Sprintf("%s partition %d offset %d", rec.Topic, rec.Partition, rec.Offset)
}

// own frees the item of its fetch.
func (it *item) own() {
	if it.from != nil {
		own(&it.rec)
		it.from = nil
	}
}

// own replaces the record's bytes, which point into a whole fetch, with a copy.
func own(rec *driver.Record) {
	size := len(rec.Key) + len(rec.Body)
	for _, h := range rec.Headers {
		size += len(h.Value)
	}
	buf := make([]byte, 0, size)
	clone := func(b []byte) []byte {
		if b == nil {
			return nil
		}
		buf = append(buf, b...)
		return buf[len(buf)-len(b) : len(buf) : len(buf)]
	}

	rec.Key, rec.Body = clone(rec.Key), clone(rec.Body)
	if len(rec.Headers) > 0 {
		headers := make([]driver.Header, len(rec.Headers))
		for i, h := range rec.Headers {
			headers[i] = driver.Header{Key: h.Key, Value: clone(h.Value)}
		}
		rec.Headers = headers
	}
}
