package main

import (
	"errors"
	"fmt"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// A ledger has an entry for each record of a topic, by partition and offset.
// Reports are audited against it.
type ledger [][]entry

type entry struct {
	customer int32
	value    int32 // what the handler adds to its checksum
	retried  bool
}

// audit returns an error unless each lane was handled in order and without a gap,
// to its end unless a time box cut it short, and the commits agree with that.
func (l ledger) audit(job trial.Job, r trial.Report, committed []int64) error {
	if r.OutOfOrder != 0 {
		return fmt.Errorf("handled %d records out of order", r.OutOfOrder)
	}
	if job.Box == 0 && r.Handled != job.Total() {
		return fmt.Errorf("handled %d records, not %d", r.Handled, job.Total())
	}
	if len(r.Reached) != job.Lanes() {
		return fmt.Errorf("reported %d lanes, not %d", len(r.Reached), job.Lanes())
	}

	var want trial.Report
	for p, entries := range l {
		for offset, e := range entries {
			lane := p
			if job.Keys > 0 {
				lane = int(e.customer)
			}
			switch {
			case int64(offset) < r.Reached[lane]:
				want.Handled++
				want.Checksum += int64(e.value)
				if e.retried {
					want.Failures++
				}
			case int64(offset) < committed[p]:
				return fmt.Errorf("partition %d is committed past offset %d, which was not handled", p, offset)
			}
		}
	}
	switch {
	case r.Handled != want.Handled:
		return fmt.Errorf("handled %d records, but got past %d", r.Handled, want.Handled)
	case r.Checksum != want.Checksum:
		return fmt.Errorf("the checksum is %d, not %d", r.Checksum, want.Checksum)
	case r.Failures < want.Failures: // more, if a time box ended during a back-off
		return fmt.Errorf("retried %d records, not %d", r.Failures, want.Failures)
	case r.Handled == job.Total() && sum(committed) != r.Handled:
		return fmt.Errorf("committed %d records, not %d", sum(committed), r.Handled)
	case sum(committed) == 0:
		return errors.New("committed nothing")
	}
	return nil
}
