package drivertest

import (
	"context"
	"slices"
	"time"

	"github.com/hearken-go/hearken"
)

func deliveryCases() []testCase {
	return slices.Concat(
		[]testCase{
			{name: "a record arrives as it was published", run: recordArrivesIntact, partitions: 2},
			{name: "a record published after the start arrives", run: lateRecordArrives},
			{name: "kept bytes stay valid", run: keptBytesStayValid},
			{name: "each group gets every record", run: groupsAreIndependent, needs: Groups},
			{name: "a listener reads all its topics", run: allTopicsAreRead},
		},
		vary(testCase{name: "I7 a tombstone is no zero value or decode error", needs: Tombstones}, shapes, tombstoneIsDistinct),
	)
}

// awkwardRecords returns, for one partition, every kind of content that the broker can hold.
func (f *fixture) awkwardRecords(partition int) []hearken.Outgoing {
	binary := f.record(partition, "\x00\xff\xfe not text")
	binary.Headers = []hearken.Header{{Key: "trace", Value: []byte("t-1")}, {Key: "tenant", Value: []byte("Zoë")}, {Key: "blank", Value: []byte{}}}
	if f.has(RepeatedHeaders) {
		binary.Headers = append(binary.Headers, hearken.Header{Key: "trace", Value: []byte("t-2")})
	}
	keyless, empty, null := f.record(partition, "keyless"), f.record(partition, "empty"), f.record(partition, "null")
	keyless.Key, empty.Body, null.Body = nil, []byte{}, nil
	if f.has(Tombstones) {
		return []hearken.Outgoing{binary, keyless, empty, null}
	}
	return []hearken.Outgoing{binary, keyless, empty}
}

// keeping returns a handler that keeps each record that it is given, and returns err.
func keeping(kept *journal[hearken.Record], err error) hearken.Handler {
	return hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
		kept.add(m.Record)
		return err
	})
}

func recordArrivesIntact(f *fixture) {
	published := f.awkwardRecords(1)
	f.send(published...)
	var kept journal[hearken.Record]
	f.finish(f.listener(keeping(&kept, nil)))

	want(f, "records handled", len(kept.all()), len(published))
	for i, got := range kept.await(f, "the records", len(published)) {
		f.wantContent(got, published[i])
		want(f, "the topic", got.Topic, published[i].Topic)
		if f.has(Partitions) {
			want(f, "the partition", got.Partition, 1)
		}
		if f.has(Offsets) {
			want(f, "the offset", got.Offset, int64(i))
		}
		if time.Since(got.Time).Abs() > time.Hour {
			f.Errorf("the record's time is %v, want about now", got.Time)
		}
	}
}

func lateRecordArrives(f *fixture) {
	f.start(f.listener(f.each(succeed))).await(hearken.EventStarted, 1)
	for _, name := range []string{"a", "b"} {
		f.publish(0, name)
		f.awaitSettled()
		f.wantAttempts(name, 1)
	}
}

func keptBytesStayValid(f *fixture) {
	var kept journal[hearken.Record]
	f.start(f.listener(keeping(&kept, nil)))

	// Each is fetched by itself, so a driver that reuses its buffers would reuse these.
	var published []hearken.Outgoing
	for _, name := range series("r", 10) {
		out := f.record(0, name)
		out.Headers = []hearken.Header{{Key: "name", Value: []byte(name)}}
		f.send(out)
		published = append(published, out)
		kept.await(f, name, len(published))
	}
	for i, got := range kept.all() {
		f.wantContent(got, published[i])
	}
}

func groupsAreIndependent(f *fixture) {
	f.publish(0, "a", "b")
	f.finish(f.listener(f.each(succeed)))
	f.group += "-other"
	f.finish(f.listener(f.each(succeed)))
	wantList(f, "the calls", namesOf(f.calls.all()), "a", "b", "a", "b")
}

func allTopicsAreRead(f *fixture) {
	f.topics = append(f.topics, f.server.Topic())
	for _, topic := range f.topics {
		f.send(hearken.Outgoing{Topic: topic, Body: []byte(topic)})
	}
	f.finish(f.listener(f.each(func(context.Context, message) error { return hearken.Permanent(errBoom) })))

	for _, topic := range f.topics {
		wantList(f, "the dead letters of "+topic, bodiesOf(f.server.Records(f.server.DeadLetterTopic(topic))), topic)
	}
}

func tombstoneIsDistinct(f *fixture, s shape) {
	tombstone := f.record(0, "7")
	tombstone.Body = nil
	f.send(f.record(0, "7"), tombstone, f.record(0, "not JSON"), f.record(0, "0"))

	const absent = -1
	var values journal[int]
	f.finish(f.listener(shaped(s, hearken.JSON, func(_ context.Context, m hearken.Message[*int]) error {
		if m.Value == nil {
			values.add(absent)
		} else {
			values.add(*m.Value)
		}
		return nil
	})))

	wantList(f, "the values", values.all(), 7, absent, 0)
	f.wantDeadLetters("not JSON")
}
