package main

import (
	"github.com/goccy/go-json"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// A sequence is the bodies of a dataset's orders, for a broker that has no offsets.
// It is audited as one partition, in key order.
type sequence [][]byte

func (b *bench) sequence(d dataset) (sequence, error) {
	var s sequence
	for order := range randomOrders(max(b.records/d.divisor, minRecords), d.customers) {
		body, err := json.Marshal(order)
		if err != nil {
			return nil, err
		}
		s = append(s, body)
	}
	return s, nil
}

func (s sequence) job(address, topic, group string) trial.Job {
	return trial.Job{Brokers: []string{address}, Topic: topic, Group: group, Records: []int64{int64(len(s))}}
}

// audit checks a run after which the broker has so many orders left. Only a
// rival may leave any, and rivals acknowledge in order.
func (s sequence) audit(job trial.Job, r trial.Report, left int) error {
	entries := make([]entry, len(s))
	for i, body := range s {
		entries[i] = entry{customer: int32(trial.Customer(trial.KeyOf(body))), value: int32(len(body))}
	}
	return ledger{entries}.audit(job, r, []int64{int64(len(s) - left)})
}
