package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/hearken-go/hearken"
)

const (
	keys       = 1024 // record n has the key n % keys
	partitions = 12

	// minRecordsPerFault keeps handlers busy enough for each fault to find one running.
	minRecordsPerFault = 500
)

// A job is a record's body. It tells the handler how to behave.
type job struct {
	Number   int `json:"number"`
	Failures int `json:"failures"` // how many attempts fail, or one of the constants below
}

const (
	failsPermanently = -1 // with an error that is not retried
	failsAlways      = 1000
)

// doomed reports whether the record must be a dead letter. No other may.
func (j job) doomed() bool { return j.Failures == failsPermanently || j.Failures == failsAlways }

// A load is the records of one phase, numbered from zero.
type load struct {
	seed    uint64
	records int
}

// job makes one record in 100 fail once or twice, and one in 1,000 for good.
func (l load) job(number int) job {
	j := job{Number: number}
	switch lot := rand.New(rand.NewPCG(l.seed, uint64(number))).IntN(2000); {
	case lot == 0:
		j.Failures = failsPermanently
	case lot == 1:
		j.Failures = failsAlways
	case lot < 22:
		j.Failures = 1 + lot%2
	}
	return j
}

func (l load) record(number int, sources []string) hearken.Outgoing {
	key := number % keys
	return hearken.Outgoing{
		Topic: sources[key%len(sources)],
		Key:   strconv.AppendInt(nil, int64(key), 10),
		Body:  fmt.Appendf(nil, `{"number":%d,"failures":%d}`, number, l.job(number).Failures),
	}
}
