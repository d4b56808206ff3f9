package hearkentest

import (
	"context"
	"slices"

	"github.com/hearken-go/hearken/driver"
)

// A fetch holds at most a quarter of the listener's buffer and at most these,
// but always one record.
const (
	maxFetchRecords = 1000
	maxFetchBytes   = 1 << 20
)

// Fetch implements [driver.Consumer].
func (c *consumer) Fetch(ctx context.Context) ([]driver.Fetched, error) {
	b := c.broker
	b.lock()
	defer b.mu.Unlock()
	b.await(ctx, func() bool { return c.closed || c.readable() > 0 })
	if err := c.check(ctx); err != nil {
		return nil, err
	}

	records, bytes := fetchBound(c.sub.BufferRecords, maxFetchRecords), fetchBound(c.sub.BufferBytes, maxFetchBytes)
	readable := c.readable()
	recordShare, byteShare := max(records/readable, 1), bytes/readable

	var fetched []driver.Fetched
	served := 0
	for ; served < len(c.cursors) && records > 0 && bytes > 0; served++ {
		if cur := c.cursors[served]; cur.readable() {
			f := cur.read(recordShare, byteShare)
			records -= f.Records.Len()
			if source := c.retries[cur.assignment.Topic]; source != nil {
				c.restore(&f, source)
			} else if chain := c.redrives[cur.assignment.Topic]; chain != nil {
				restoreRedriven(&f, chain)
			}
			fetched = append(fetched, f)
			bytes -= f.Bytes
		}
	}
	// Those that found no room go first next time.
	c.cursors = slices.Concat(c.cursors[served:], c.cursors[:served])
	return fetched, nil
}

func fetchBound(buffer, most int) int {
	if buffer <= 0 {
		return most
	}
	return max(min(buffer/4, most), 1)
}

// readable counts the partitions that have something to fetch.
func (c *consumer) readable() (n int) {
	for _, cur := range c.cursors {
		if cur.readable() {
			n++
		}
	}
	return n
}

func (cur *cursor) readable() bool {
	return cur.announced && !cur.paused && !cur.aborted && cur.next < cur.claim.log.end()
}

// read takes the next record, and those after it that stay within the bounds.
func (cur *cursor) read(maxRecords, maxBytes int) driver.Fetched {
	log := cur.claim.log
	unread := log.records[cur.next:]
	n, bytes := 1, unread[0].Size()
	for n < min(len(unread), maxRecords) && bytes+unread[n].Size() <= maxBytes {
		bytes += unread[n].Size()
		n++
	}
	cur.next += int64(n)
	return driver.Fetched{Assignment: cur.assignment, Records: driver.Slice(unread[:n]), Bytes: bytes, Next: cur.next, End: log.end()}
}

// Pause implements [driver.Consumer].
func (c *consumer) Pause(a *driver.Assignment) { c.steer(a, func(cur *cursor) { cur.paused = true }) }

// Resume implements [driver.Consumer].
func (c *consumer) Resume(a *driver.Assignment) { c.steer(a, func(cur *cursor) { cur.paused = false }) }

// Rewind implements [driver.Consumer].
func (c *consumer) Rewind(offsets map[*driver.Assignment]int64) {
	for a, offset := range offsets {
		c.steer(a, func(cur *cursor) { cur.next = offset })
	}
}

// steer changes an assignment's cursor, unless the assignment has ended.
func (c *consumer) steer(a *driver.Assignment, change func(*cursor)) {
	c.broker.update(func() {
		if cur := c.cursorOf(a); cur != nil {
			change(cur)
		}
	})
}
