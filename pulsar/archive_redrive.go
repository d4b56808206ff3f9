package pulsar

import (
	"context"
	"errors"
	"fmt"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

var (
	errNoLetterSource = errors.New("pulsar: the letter does not say which topic it came from")
	errNoLetterGroup  = errors.New("pulsar: the letter does not say which subscription failed on it: send it to the source instead")
)

// Target implements [driver.Archive]. The client cannot list a topic's subscriptions, so those
// that would see a redrive to the source are only described.
func (*archive) Target(_ context.Context, route driver.Route, toSource bool) (driver.Target, error) {
	if err := checkRoute(route, toSource); err != nil {
		return driver.Target{}, err
	}
	if toSource {
		return driver.Target{Topic: route.Topic, OtherGroups: []string{"every subscription of the topic"}}, nil
	}
	return driver.Target{Topic: wire.PulsarRedriveTopic(route.Group, route.Topic)}, nil
}

func checkRoute(route driver.Route, toSource bool) error {
	switch {
	case route.Topic == "":
		return errNoLetterSource
	case route.Group == "" && !toSource:
		return errNoLetterGroup
	}
	return nil
}

// Redrive implements [driver.Archive]. A record in a redrive topic is its own entry. One for the
// source is noted once it has arrived, so a crash between the two leaves its letter open.
func (a *archive) Redrive(ctx context.Context, topic string, letters []driver.Letter, toSource bool) []error {
	errs := make([]error, len(letters))
	for i := range letters {
		errs[i] = checkRoute(letters[i].Route, toSource)
	}
	if toSource {
		a.writeEach(ctx, errs, func(i int) driver.Write { return driver.Write{Outgoing: wire.PulsarToSource(&letters[i])} })
		for _, i := range a.writeEach(ctx, errs, func(i int) driver.Write { return ledgerNote(topic, letters[i].ID, driver.RedrivenToSource) }) {
			errs[i] = fmt.Errorf("the letter was sent, but is not noted as sent: %w", errs[i])
		}
	} else {
		a.writeEach(ctx, errs, func(i int) driver.Write {
			return driver.Write{Outgoing: wire.PulsarRedrive(topic, &letters[i]), Source: topic}
		})
	}
	if errors.Join(errs...) == nil {
		return nil
	}
	return errs
}

// writeEach makes a write for each letter that has no error yet, and returns those that get one.
func (a *archive) writeEach(ctx context.Context, errs []error, build func(i int) driver.Write) (failed []int) {
	var (
		writes []driver.Write
		places []int
	)
	for i, err := range errs {
		if err == nil {
			writes, places = append(writes, build(i)), append(places, i)
		}
	}
	for at, err := range a.publisher.Write(ctx, writes) {
		if err != nil {
			errs[places[at]], failed = err, append(failed, places[at])
		}
	}
	return failed
}

// Dismiss implements [driver.Archive].
func (a *archive) Dismiss(ctx context.Context, topic string, ids []driver.LetterID) error {
	errs := make([]error, len(ids))
	if failed := a.writeEach(ctx, errs, func(i int) driver.Write { return ledgerNote(topic, ids[i], driver.Dismissed) }); len(failed) > 0 {
		return errs[failed[0]]
	}
	return nil
}

// ledgerNote has a Source so that the ledger is kept, as any forwarded record's topic is.
func ledgerNote(dlt string, id driver.LetterID, kind driver.EntryKind) driver.Write {
	return driver.Write{Outgoing: wire.Note(dlt, id, kind), Source: dlt}
}
