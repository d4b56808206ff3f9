package engine

import (
	"context"
	"log/slog"
	"regexp"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// Config is a listener's settings, checked and with the defaults filled in.
type Config struct {
	Name       string
	Topics     []string
	Pattern    *regexp.Regexp
	Partitions []driver.Partition
	Start      driver.Position
	Shape      Shape
	Policy     Policy
	Order      Order
	Key        func(*driver.Record) []byte // nil: the record's own
	Workers    int                         // zero: see [Engine.workerLimit]
	Timeout    time.Duration
	Grace      time.Duration
	Buffer     Load

	CommitEvery      time.Duration
	CommitEachRecord bool
	ExactlyOnce      bool

	Filter     func(*driver.Record) bool // nil: all
	Middleware []Middleware
	RateLimit  float64
	IdleAfter  time.Duration
	Pauses     Pauses

	Process *Process
	Logger  *slog.Logger
	Hooks   Hooks
}

// Subscription is what the settings ask of a broker.
func (c *Config) Subscription() driver.Subscription {
	return driver.Subscription{
		Group:         c.Name,
		Topics:        c.Topics,
		Pattern:       c.Pattern,
		Partitions:    c.Partitions,
		Start:         c.Start,
		DeadLetter:    c.Policy.DeadLetter,
		NoDeadLetter:  c.Policy.NoDeadLetter,
		Later:         c.Policy.Later,
		ExactlyOnce:   c.ExactlyOnce,
		Workers:       c.Workers,
		BatchSize:     c.batchSize(),
		Serial:        c.Order == ByPartition,
		Unordered:     c.Order == Unordered,
		Attempts:      c.Policy.Attempts,
		Crashes:       c.Policy.Crashes,
		Timeout:       c.Timeout,
		Grace:         c.Grace,
		BufferRecords: c.Buffer.Records,
		BufferBytes:   c.Buffer.Bytes,
	}
}

func (c *Config) batchSize() int {
	if c.Shape.Batch == nil {
		return 1
	}
	return c.Shape.Batch.Size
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

// Hooks are the user's callbacks. Each may be nil. Those with no result must not panic.
type Hooks struct {
	Attempted func(ctx context.Context, rec *driver.Record, number int, err error, took time.Duration)
	Finished  func(*Result)
	Event     func(driver.Event)
	Assigned  func(context.Context, []driver.Partition) error
	Revoked   func(ctx context.Context, partitions []driver.Partition, lost bool) error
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
	Filtered     Outcome = "filtered"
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
