package drivertest

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hearken-go/hearken"
)

func transactCases() []testCase {
	return []testCase{
		{name: "Transact works, or says that it is unsupported", run: transactIsHonest},
		{name: "a transaction publishes all of its records or none", run: transactionIsAtomic, needs: Transactions},
		{name: "concurrent transactions do not share a fate", run: concurrentTransactions, needs: Transactions},
		{name: "I2 a listener passes aborted records and markers", run: listenerSeesCommittedOnly, needs: Transactions},
	}
}

// transact sends the records in one transaction. It may be called on any goroutine.
func (f *fixture) transact(records ...hearken.Outgoing) error {
	return f.publisher.Transact(f.bounded(), func(tx *hearken.Tx) error {
		for _, record := range records {
			tx.Send(record)
		}
		return nil
	})
}

func transactIsHonest(f *fixture) {
	err := f.transact(f.record(0, "a"))
	stored := bodiesOf(f.server.Records(f.topics[0]))
	if f.has(Transactions) {
		f.wantErr("Transact", err, nil)
		wantList(f, "the records", stored, "a")
	} else {
		f.wantErr("Transact", err, errors.ErrUnsupported)
		wantList(f, "the records", stored)
	}
}

func transactionIsAtomic(f *fixture) {
	other := f.server.Topic()
	pair := func(name string) []hearken.Outgoing {
		return []hearken.Outgoing{f.record(0, name), {Topic: other, Body: []byte(name)}}
	}
	f.wantErr("the first", f.transact(pair("a")...), nil)
	f.wantErr("with an oversize record", f.transact(append(pair("refused"), f.oversize(other))...), hearken.ErrRefused)
	f.wantErr("with an error", f.publisher.Transact(f.bounded(), func(tx *hearken.Tx) error {
		tx.Send(f.record(0, "failed"))
		return errBoom
	}), errBoom)
	f.wantErr("the last", f.transact(pair("b")...), nil)

	wantList(f, "one topic", bodiesOf(f.server.Records(f.topics[0])), "a", "b")
	wantList(f, "the other topic", bodiesOf(f.server.Records(other)), "a", "b")
}

func concurrentTransactions(f *fixture) {
	var committed []string
	var callers sync.WaitGroup
	for caller := range 6 {
		names := series(fmt.Sprint("caller", caller, "/"), 5)
		records := project(names, func(name string) hearken.Outgoing { return f.record(0, name) })
		var outcome error
		if caller%3 == 0 {
			records, outcome = append(records, hearken.Outgoing{Body: []byte("no address")}), hearken.ErrRefused
		} else {
			committed = append(committed, names...)
		}
		callers.Go(func() { f.wantErr("Transact", f.transact(records...), outcome) })
	}
	callers.Wait()

	stored := bodiesOf(f.server.Records(f.topics[0]))
	f.wantNames("the records", stored, committed...)
	f.wantKeyOrder(stored)
}

func listenerSeesCommittedOnly(f *fixture) {
	f.wantErr("the aborted one", f.transact(f.record(0, "aborted"), f.oversize(f.topics[0])), hearken.ErrRefused)
	f.wantErr("the committed one", f.transact(f.record(0, "a")), nil)
	outputs := f.server.Topic()
	f.finish(f.exactlyOnce(hearken.ByPartition, f.each(func(ctx context.Context, m message) error {
		if m.Attempt == 1 {
			return errBoom
		}
		return echo(outputs)(ctx, m)
	})))

	wantList(f, "the calls", namesOf(f.calls.all()), "a", "a")
	wantList(f, "the outputs", bodiesOf(f.server.Records(outputs)), "a")
}
