package main

import (
	"context"
	"slices"
	"time"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// pacedRecords is how many records each partition gets: four seconds' worth.
const pacedRecords = 500

// A pacedTopic is the fixture of a contender that feeds an empty topic 1,000 records a second, and reads them.
type pacedTopic struct{ *backlog }

func pace(_ context.Context, b *bench, _ workload) (fixture, error) {
	entries := slices.Repeat([]entry{{value: trial.StampedBytes}}, pacedRecords)
	return pacedTopic{&backlog{
		cluster: b.cluster,
		topic:   orderTopic{records: slices.Repeat([]int64{pacedRecords}, partitions)},
		ledger:  slices.Repeat(ledger{entries}, partitions),
	}}, nil
}

func (f pacedTopic) stage(ctx context.Context) (trial.Job, error) {
	job := f.job()
	job.Pace = time.Millisecond
	err := f.cluster.createTopics(ctx, &job.Topic, &job.Scratch)
	return job, err
}
