package drivertest

import (
	"testing"

	"github.com/hearken-go/hearken"
)

// A Harness is what a driver's test gives the suite.
type Harness struct {
	// Has says what the broker can do. A case that needs more is not run.
	Has Capability

	// MaxRecordBytes is a size above which the broker refuses a body.
	MaxRecordBytes int

	// Open returns the server for one case. Cases run side by side, and may share
	// a real server, since every name that they use is unique.
	Open func(*testing.T, Setup) Server
}

// A Capability is a set of things that not every broker has.
type Capability uint

// The capabilities.
const (
	// Partitions: a topic has partitions, which a record can name, and each is read
	// by one member at a time. Without it, a case uses a topic for each.
	Partitions Capability = 1 << iota

	// Offsets: a record keeps its offset, and a group stores one for each partition.
	Offsets

	// Checkpoints: a group also stores which later records are done, and how many
	// attempts the others have had.
	Checkpoints

	// Groups: listeners with different names each get every record of a topic.
	Groups

	// Keys: a record published to a topic keeps its key.
	Keys

	// Tombstones: a null body is not an empty one.
	Tombstones

	// RepeatedHeaders: headers keep their order, and their keys may repeat.
	RepeatedHeaders

	// Delays: a record can wait on the broker for [hearken.Policy.Later].
	Delays

	// RetryLanes: a record that has waited returns in a lane of its own, and not
	// through the tail of its topic.
	RetryLanes

	// Replies: a request can name where its reply goes.
	Replies

	// Transactions: records and offsets can commit together. [Server.Records] must
	// then return only what is committed.
	Transactions

	// TextHeaders: headers are a map of UTF-8 strings, and a record with any others is refused.
	TextHeaders

	// SharedPartitions: members with no order share the records of every partition,
	// so a join moves nothing.
	SharedPartitions
)

func (c Capability) includes(other Capability) bool { return c&other == other }

// Setup is what a case needs of its [Server].
type Setup struct {
	// Partitions is how many each topic has. It is at least 1.
	Partitions int

	// Breakable says that the case calls [Server.Break].
	Breakable bool
}

// A Server is a running broker, seen from outside the driver. Its methods are called
// on the goroutine of the test given to [Harness.Open], and fail that test on an error.
type Server interface {
	// Broker returns the driver under test.
	Broker() hearken.Broker

	// Topic creates a topic with a unique name.
	Topic() string

	// DeadLetterTopic names the default destination of a topic's dead letters.
	DeadLetterTopic(topic string) string

	// Records returns, without consuming them, the records of a topic that no
	// listener reads, each partition's in order.
	Records(topic string) []hearken.Record

	// Unsettled counts the records of a topic that the group has not acknowledged.
	// With [Offsets], those are all from each partition's stored offset on.
	Unsettled(group, topic string) int

	// Explain reads a dead letter's headers.
	Explain(deadLetter hearken.Record) Explanation

	// Break makes writes to an empty topic fail, in a way that may pass, until heal is called.
	Break(topic string) (heal func())
}

// An Explanation is what a dead letter says about its failure.
type Explanation struct {
	Error string // the error's text
	Topic string // where the record came from

	Partition int32  // with [Partitions]
	Offset    int64  // with [Offsets]
	Group     string // with [Groups]
}
