package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// Redrive implements [driver.Archive].
func (a *archive) Redrive(ctx context.Context, dlt string, letters []driver.Letter, toSource bool) []error {
	errs := make([]error, len(letters))
	var (
		writes []driver.Write
		notes  []driver.Outgoing
		places []int // of each write, among the letters
	)
	topics, problems := map[driver.Route]*topicInfo{}, map[driver.Route]error{}
	for i := range letters {
		letter := &letters[i]
		if _, asked := topics[letter.Route]; !asked {
			topics[letter.Route], problems[letter.Route] = a.wayBack(ctx, letter.Route, toSource)
		}
		if err := problems[letter.Route]; err != nil {
			errs[i] = fmt.Errorf("kafka: %w", err)
			continue
		}
		writes, places = append(writes, returning(dlt, letter, topics[letter.Route], toSource)), append(places, i)
		if toSource {
			notes = append(notes, wire.Note(dlt, letter.ID, driver.RedrivenToSource))
		}
	}

	var results []error
	if len(notes) == 0 {
		results = a.producer.write(ctx, writes)
	} else if err := a.ensureLedger(ctx, dlt); err != nil {
		results = slices.Repeat([]error{err}, len(writes))
	} else {
		results = a.sendNoted(ctx, writes, notes)
	}
	for i, err := range results {
		errs[places[i]] = err
	}
	if errors.Join(errs...) == nil {
		return nil
	}
	return errs
}

// returning builds the record that takes a letter to the topic.
func returning(dlt string, letter *driver.Letter, to *topicInfo, toSource bool) driver.Write {
	var out driver.Outgoing
	if toSource {
		if out = wire.ToSource(&letter.Record); out.Partition != nil && int(*out.Partition) >= to.partitions {
			out.Partition = nil
		}
	} else if out = wire.Redrive(dlt, letter.ID, &letter.Record); out.Partition != nil {
		out.Partition = new(*out.Partition % int32(to.partitions))
	}
	out.Topic = to.name
	return driver.Write{Outgoing: out, Source: dlt} // as a forwarded record, it may fit by being compressed
}

// sendNoted writes records, each with its note, and returns an error or nil for each.
func (a *archive) sendNoted(ctx context.Context, writes []driver.Write, notes []driver.Outgoing) []error {
	if a.noTransactions.Load() || option[bool](a.admin.client, kgo.DisableIdempotentWrite) {
		return a.sendThenNote(ctx, writes, notes)
	}
	records := make([]driver.Outgoing, 0, 2*len(writes))
	for i := range writes {
		records = append(records, writes[i].Outgoing)
	}
	err := a.producer.Transact(ctx, append(records, notes...))
	switch half := len(writes) / 2; {
	case isAny(err, kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.CoordinatorNotAvailable) && errors.Is(err, errUnpublished):
		a.noTransactions.Store(true)
		return a.sendThenNote(ctx, writes, notes)
	case isRefused(err) && half > 0: // narrow it down to the record at fault
		return append(a.sendNoted(ctx, writes[:half], notes[:half]), a.sendNoted(ctx, writes[half:], notes[half:])...)
	}
	return slices.Repeat([]error{err}, len(writes))
}

// sendThenNote has the notes go last, so that a crash repeats a record and does not lose it.
func (a *archive) sendThenNote(ctx context.Context, writes []driver.Write, notes []driver.Outgoing) []error {
	if ctx.Err() != nil {
		return slices.Repeat([]error{ctx.Err()}, len(writes))
	}
	// An interruption between the two would repeat them as well.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logPatience)
	defer cancel()
	errs := make([]error, len(writes))
	copy(errs, a.producer.write(ctx, writes))
	var due []driver.Outgoing
	var places []int
	for i, err := range errs {
		if err == nil {
			due, places = append(due, notes[i]), append(places, i)
		}
	}
	for i, err := range a.producer.Publish(ctx, due) {
		if err != nil {
			errs[places[i]] = fmt.Errorf("the record was sent but not noted, so another redrive would repeat it: %w", err)
		}
	}
	return errs
}

// Dismiss implements [driver.Archive].
func (a *archive) Dismiss(ctx context.Context, dlt string, ids []driver.LetterID) error {
	if len(ids) == 0 {
		return nil
	}
	if err := a.ensureLedger(ctx, dlt); err != nil {
		return err
	}
	const atOnce = 10_000
	for ids := range slices.Chunk(ids, atOnce) {
		notes := make([]driver.Outgoing, len(ids))
		for i, id := range ids {
			notes[i] = wire.Note(dlt, id, driver.Dismissed)
		}
		if errs := a.producer.Publish(ctx, notes); errs != nil {
			i, _ := firstFailure(errs)
			return errs[i]
		}
	}
	return nil
}

func (a *archive) ensureLedger(ctx context.Context, dlt string) error {
	const role = "ledger topic"
	name := wire.LedgerTopic(dlt)
	topics, err := a.admin.locate(ctx, false, name)
	if err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	topic := topics[name]
	if topic.missing() {
		topic, err = a.admin.create(ctx, Topic{Name: name, Partitions: 1, Configs: keptForever()}, role)
	}
	if err == nil {
		err = topic.checkReadWrite(role)
	}
	if err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	return nil
}
