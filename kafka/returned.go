package kafka

import (
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
)

// A returnedRun is [driver.Records] as they were first received.
type returnedRun struct {
	driver.Slice
	offsets []int64 // in the retry or redrive topic
}

func (r *returnedRun) Offset(i int) int64 { return r.offsets[i] }

// restore puts the records, but no receipts, into fetched as they were first received. It copies them:
// they may wait for days, and would keep alive the failure headers, which no buffer counts.
func (s *source) restore(fetched *driver.Fetched, records []*kgo.Record) {
	returned := &returnedRun{make(driver.Slice, 0, len(records)), make([]int64, 0, len(records))}
	histories := make([]driver.History, 0, len(records))
	fetched.Bytes = 0
	now := time.Now()
	for _, record := range records {
		var (
			rec       driver.Record
			history   driver.History
			isReceipt bool
		)
		readRecord(record, &rec)
		if s.retry != nil {
			history = s.retry.chain.Restore(&rec, s.retry.RetryTopic, now)
		} else if history, isReceipt = s.redrive.RestoreRedriven(&rec); isReceipt {
			continue
		}
		detach(&rec)
		fetched.Bytes += rec.Size()
		returned.Slice, returned.offsets = append(returned.Slice, rec), append(returned.offsets, record.Offset)
		histories = append(histories, history)
	}
	if len(histories) > 0 {
		fetched.Records, fetched.Histories = returned, histories
	}
}

// detach makes a record share no memory with its fetch.
func detach(rec *driver.Record) {
	bytes := make(arena, 0, rec.Size())
	rec.Key, rec.Body = bytes.clone(rec.Key), bytes.clone(rec.Body)
	var headers []driver.Header
	if len(rec.Headers) > 0 {
		headers = make([]driver.Header, len(rec.Headers))
	}
	for i, header := range rec.Headers {
		headers[i] = driver.Header{Key: strings.Clone(header.Key), Value: bytes.clone(header.Value)}
	}
	rec.Headers = headers
}
