package drivertest

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/hearken-go/hearken"
)

// A fixture is one case's group, topics and record of calls.
//
// A record's body is its name. The part before a slash, or else all of it, is its key.
type fixture struct {
	*testing.T
	harness Harness
	server  Server

	group     string
	topics    []string // one, or one for each partition if the broker has none
	width     int      // how many partitions they have in all
	publisher *hearken.Publisher

	calls   journal[call]
	gates   []gate
	members []*member
}

func newFixture(t *testing.T, h Harness, c testCase) *fixture {
	f := &fixture{T: t, harness: h, group: "group-" + strings.ToLower(rand.Text()[:10]), width: max(c.partitions, 1)}
	setup, topics := Setup{Partitions: f.width, Breakable: c.breakable}, 1
	if !f.has(Partitions) {
		setup.Partitions, topics = 1, f.width
	}
	f.server = h.Open(t, setup)
	for range topics {
		f.topics = append(f.topics, f.server.Topic())
	}
	f.publisher = f.newPublisher()
	return f
}

func (f *fixture) has(c Capability) bool { return f.harness.Has.includes(c) }

func (f *fixture) newPublisher() *hearken.Publisher {
	f.Helper()
	publisher, err := hearken.NewPublisher(f.bounded(), f.server.Broker())
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() {
		if err := publisher.Close(); err != nil {
			f.Errorf("close the publisher: %v", err)
		}
	})
	return publisher
}

// bounded returns a context for one request.
func (f *fixture) bounded() context.Context {
	ctx, cancel := context.WithTimeout(f.Context(), patience)
	f.Cleanup(cancel)
	return ctx
}

// record addresses the named record to a partition.
func (f *fixture) record(partition int, name string) hearken.Outgoing {
	out := hearken.Outgoing{Topic: f.topics[0], Body: []byte(name)}
	if f.has(Partitions) {
		out.Partition = new(int32(partition))
	} else {
		out.Topic = f.topics[partition]
	}
	if f.has(Keys) {
		out.Key = []byte(keyOf(name))
	}
	return out
}

// oversize returns a record that the broker refuses, however it is compressed.
func (f *fixture) oversize(topic string) hearken.Outgoing {
	body := make([]byte, f.harness.MaxRecordBytes+1)
	rand.Read(body)
	return hearken.Outgoing{Topic: topic, Body: body}
}

func (f *fixture) send(records ...hearken.Outgoing) {
	f.Helper()
	if err := f.publisher.Publish(f.bounded(), records...); err != nil {
		f.Fatal(err)
	}
}

// publish writes the named records to a partition.
func (f *fixture) publish(partition int, names ...string) {
	f.Helper()
	records := make([]hearken.Outgoing, len(names))
	for i, name := range names {
		records[i] = f.record(partition, name)
	}
	f.send(records...)
}

// fill writes n records to each partition, and returns their names. The key of each
// is the prefix and its partition.
func (f *fixture) fill(prefix string, n int) []string {
	f.Helper()
	var names []string
	var records []hearken.Outgoing
	for partition := range f.width {
		for _, name := range series(fmt.Sprint(prefix, partition, "/"), n) {
			names, records = append(names, name), append(records, f.record(partition, name))
		}
	}
	f.send(records...)
	return names
}

// series returns n names that sort in their order.
func series(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s%04d", prefix, i)
	}
	return names
}

func keyOf(name string) string {
	key, _, _ := strings.Cut(name, "/")
	return key
}

func (f *fixture) deadLetterTopic() string { return f.server.DeadLetterTopic(f.topics[0]) }

func (f *fixture) deadLetters() []hearken.Record {
	f.Helper()
	var records []hearken.Record
	for _, topic := range f.topics {
		records = append(records, f.server.Records(f.server.DeadLetterTopic(topic))...)
	}
	return records
}

func (f *fixture) unsettled() (n int) {
	f.Helper()
	for _, topic := range f.topics {
		n += f.server.Unsettled(f.group, topic)
	}
	return n
}

// awaitUnsettled waits until only n records are unsettled, and fails if fewer are (I1).
func (f *fixture) awaitUnsettled(n int) {
	f.Helper()
	got := f.unsettled()
	for last := math.MaxInt; got > n && got < last; { // patience is renewed while the count falls
		last = got
		poll(func() bool { got = f.unsettled(); return got <= n })
	}
	if got != n {
		f.Fatalf("%d records are unsettled, want %d", got, n)
	}
}

func (f *fixture) awaitSettled() {
	f.Helper()
	f.awaitUnsettled(0)
}

// awaitHeld is awaitUnsettled for one unfinished record with finished ones of other lanes
// behind it, which an offset cannot pass.
func (f *fixture) awaitHeld(behind int) {
	f.Helper()
	if !f.has(Offsets) {
		behind = 0
	}
	f.awaitUnsettled(1 + behind)
}
