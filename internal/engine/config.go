package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// Config is a listener's settings, checked and with the defaults filled in.
type Config struct {
	Name    string
	Topics  []string
	Shape   Shape
	Policy  Policy
	Order   Order
	Key     func(*driver.Record) []byte // nil: the record's own
	Workers int                         // zero: see [Engine.workerLimit]
	Timeout time.Duration
	Grace   time.Duration
	Buffer  Load

	CommitEvery      time.Duration
	CommitEachRecord bool
	ExactlyOnce      bool

	Process *Process
	Logger  *slog.Logger
	Hooks   Hooks
}

// Order says what a lane is.
type Order uint8

// The orders.
const (
	ByPartition Order = iota
	ByKey
	Unordered
)

// A Shape is a way to call a handler: for each record, in batches, or with an ack.
type Shape struct {
	// Bind returns the function that decodes and handles whatever call holds at
	// the time. Each worker binds once, so the function may keep scratch space.
	Bind func(call *Call) func(context.Context) error

	Batch *BatchLimits // nil for one record at a time
}

// BatchLimits has the fields of hearken.BatchLimits.
type BatchLimits struct {
	Size, Bytes  int
	Wait         time.Duration
	PerPartition bool
}

// Hooks are the observer's functions. Each may be nil, and none may panic.
type Hooks struct {
	Attempted func(ctx context.Context, rec *driver.Record, number int, err error, took time.Duration)
	Finished  func(*Result)
	Event     func(driver.Event)
}

// A Result is how a record ended.
type Result struct {
	Record driver.Record
	Ending
	Attempts int
}

// An Ending is an outcome with its particulars.
type Ending struct {
	Outcome     Outcome
	Err         error
	Destination string
	Sent        []driver.Outgoing // kept only for [Hooks.Finished]
}

// An Outcome is a way for a record to end.
type Outcome string

// The outcomes.
const (
	Succeeded    Outcome = "succeeded"
	DeadLettered Outcome = "dead-lettered"
	Delayed      Outcome = "delayed"
	Recovered    Outcome = "recovered"
	Skipped      Outcome = "skipped"
)

// Load is an amount of records held in memory.
type Load struct{ Records, Bytes int }

// RecordOverhead is what a record costs in memory beyond its own bytes.
const RecordOverhead = 256

func (l Load) plus(m Load) Load  { return Load{l.Records + m.Records, l.Bytes + m.Bytes} }
func (l Load) minus(m Load) Load { return Load{l.Records - m.Records, l.Bytes - m.Bytes} }
func (l Load) over(n int) Load   { return Load{max(l.Records/n, 1), max(l.Bytes/n, 1)} }

func (l Load) reaches(limit Load) bool { return l.Records >= limit.Records || l.Bytes >= limit.Bytes }
