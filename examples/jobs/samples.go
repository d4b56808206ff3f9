package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/hearken-go/hearken"
)

// idHeader lets the narration name a job whose body cannot be read.
const idHeader = "job-id"

// sampleJobs returns good and bad jobs. Too few of them fail to look like an outage,
// which would open the listener's breaker.
func sampleJobs(queue string) (jobs []hearken.Outgoing) {
	for i, body := range []string{
		`{"report": "sales"}`,
		`{"report": "flaky"}`,
		`{"report": "endless"}`,
		`{"report": ""}`,
		`<report name="sales"/>`,
		`{"report": "stock"}`,
	} {
		id := hearken.Header{Key: idHeader, Value: fmt.Appendf(nil, "job-%d", i+1)}
		jobs = append(jobs, hearken.Outgoing{Topic: queue, Body: []byte(body), Headers: []hearken.Header{id}})
	}
	return jobs
}

// A sampleRenderer fails once on the report "flaky", and never finishes "endless".
type sampleRenderer struct {
	failed atomic.Bool
}

func (r *sampleRenderer) render(ctx context.Context, report string) error {
	switch {
	case report == "flaky" && !r.failed.Swap(true):
		return errors.New("the database is busy")
	case report == "endless":
		<-ctx.Done()
		return ctx.Err()
	default:
		return nil
	}
}
