package drivertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hearken-go/hearken"
)

func publisherCases() []testCase {
	return []testCase{
		{name: "concurrent publishes are each stored in order", run: concurrentPublishes},
		{name: "a key is published to one partition", run: keyPicksPartition, needs: Partitions | Keys, partitions: 4},
		{name: "an oversize record is refused and its neighbours are published", run: oversizeIsRefusedAlone},
		{name: "a record with no destination is refused", run: noDestinationIsRefused},
		{name: "a header that is not text is refused", run: binaryHeaderIsRefused, needs: TextHeaders},
		{name: "a repeated header is refused", run: repeatedHeaderIsRefused, needs: TextHeaders},
		{name: "Publish with an ended context fails", run: publishAfterCancel},
		{name: "I6 Publish to a broken topic fails by its deadline", run: publishToBrokenTopic, breakable: true},
		{name: "Publish after Close fails", run: publishAfterClose},
	}
}

func concurrentPublishes(f *fixture) {
	ctx := f.bounded()
	var all []string
	var callers sync.WaitGroup
	for caller := range 8 {
		names := series(fmt.Sprint("caller", caller, "/"), 50)
		all = append(all, names...)
		callers.Go(func() {
			records := project(names, func(name string) hearken.Outgoing { return f.record(0, name) })
			if err := f.publisher.Publish(ctx, records...); err != nil {
				f.Error(err)
			}
		})
	}
	callers.Wait()

	stored := bodiesOf(f.server.Records(f.topics[0]))
	f.wantNames("the records", stored, all...)
	f.wantKeyOrder(stored)
}

func keyPicksPartition(f *fixture) {
	keys := series("k", 32)
	records := project(keys, func(key string) hearken.Outgoing {
		return hearken.Outgoing{Topic: f.topics[0], Key: []byte(key), Body: []byte(key)}
	})
	f.send(records...)
	f.publisher = f.newPublisher()
	slices.Reverse(records) // or taking the partitions in turn would pass
	f.send(records...)

	places, used := map[string]bool{}, map[int32]bool{}
	for _, r := range f.server.Records(f.topics[0]) {
		places[fmt.Sprint(string(r.Key), "@", r.Partition)], used[r.Partition] = true, true
	}
	want(f, "pairs of key and partition", len(places), len(keys))
	want(f, "partitions used", len(used), f.width)
}

// wantRefusedAlone publishes a bad record between two good ones.
func (f *fixture) wantRefusedAlone(bad hearken.Outgoing) {
	f.Helper()
	err := f.publisher.Publish(f.bounded(), f.record(0, "a"), bad, f.record(0, "b"))
	failed, ok := errors.AsType[*hearken.PublishError](err)
	if !ok || len(failed.Errs) != 3 {
		f.Fatalf("Publish returned %v, want a PublishError with three entries", err)
	}
	f.wantErr("the record before", failed.Errs[0], nil)
	f.wantErr("the bad record", failed.Errs[1], hearken.ErrRefused)
	f.wantErr("the record after", failed.Errs[2], nil)
	wantList(f, "the records", bodiesOf(f.server.Records(f.topics[0])), "a", "b")
}

func oversizeIsRefusedAlone(f *fixture) { f.wantRefusedAlone(f.oversize(f.topics[0])) }

func noDestinationIsRefused(f *fixture) { f.wantRefusedAlone(hearken.Outgoing{Body: []byte("lost")}) }

func binaryHeaderIsRefused(f *fixture) {
	bad := f.record(0, "bad")
	bad.Headers = []hearken.Header{{Key: "trace", Value: []byte{0xff}}}
	f.wantRefusedAlone(bad)
}

func repeatedHeaderIsRefused(f *fixture) {
	bad := f.record(0, "bad")
	bad.Headers = []hearken.Header{{Key: "trace", Value: []byte("t-1")}, {Key: "trace", Value: []byte("t-2")}}
	f.wantRefusedAlone(bad)
}

func publishAfterCancel(f *fixture) {
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	f.wantErr("Publish", f.publisher.Publish(ctx, f.record(0, "a")), context.Canceled)
	f.publish(0, "b") // the publisher is none the worse
}

func publishToBrokenTopic(f *fixture) {
	heal := f.server.Break(f.topics[0])
	ctx, cancel := context.WithTimeout(f.Context(), shortGrace)
	defer cancel()
	var err error
	f.wantPrompt("Publish", func() { err = f.publisher.Publish(ctx, f.record(0, "a")) })
	if err == nil || errors.Is(err, hearken.ErrRefused) {
		f.Errorf("Publish returned %v, want an error that may pass", err)
	}
	heal()
	f.publish(0, "b")
}

func publishAfterClose(f *fixture) {
	f.publish(0, "a")
	f.wantErr("Close", f.publisher.Close(), nil)
	var err error
	f.wantPrompt("Publish", func() { err = f.publisher.Publish(f.bounded(), f.record(0, "b")) })
	if err == nil {
		f.Error("Publish returned nil, want an error")
	}
	wantList(f, "the records", bodiesOf(f.server.Records(f.topics[0])), "a")
}
