package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// maxCommit is the most letters in one transaction.
const maxCommit = 500

var errNoQueue = errors.New("the letter does not say which queue failed on it: send it to the source instead")

// Target implements [driver.Archive]. AMQP cannot list an exchange's bindings, so the target of
// a redrive to the source is only described.
func (a *archive) Target(ctx context.Context, route driver.Route, toSource bool) (driver.Target, error) {
	switch {
	case a.qpid:
		return driver.Target{}, fmt.Errorf("rabbitmq: %w", errNoLedger)
	case toSource:
		return driver.Target{Topic: "the original exchange", OtherGroups: []string{"every queue bound to the original routing key"}}, nil
	case route.Topic == "":
		return driver.Target{}, fmt.Errorf("rabbitmq: %w", errNoQueue)
	}
	err := a.visit(ctx, route.Topic, func(_ context.Context, v *visit) error {
		_, err := v.inspect(route.Topic)
		if replyCode(err) == amqp.NotFound {
			return fmt.Errorf("it %w: create it, or send the letters to the source", errMissing)
		}
		return err
	})
	if err != nil {
		return driver.Target{}, err
	}
	return driver.Target{Topic: route.Topic}, nil
}

// Redrive implements [driver.Archive].
func (a *archive) Redrive(ctx context.Context, queue string, letters []driver.Letter, toSource bool) []error {
	errs := make([]error, 0, len(letters))
	err := a.visit(ctx, queue, func(ctx context.Context, v *visit) error {
		if err := v.openLedger(queue); err != nil {
			return err
		}
		for some := range slices.Chunk(letters, maxCommit) {
			if err := ctx.Err(); err != nil {
				return err
			}
			outcomes, err := v.redrive(queue, some, toSource)
			if err != nil {
				return err
			}
			errs = append(errs, outcomes...)
		}
		return nil
	})
	errs = append(errs, slices.Repeat([]error{err}, len(letters)-len(errs))...)
	if errors.Join(errs...) == nil {
		return nil
	}
	return errs
}

// redrive commits letters with their notes, and withdraws the notes of those that may not have
// arrived. It returns either each letter's outcome, or an error for all.
func (v *visit) redrive(queue string, letters []driver.Letter, toSource bool) ([]error, error) {
	kind := driver.Redriven
	if toSource {
		kind = driver.RedrivenToSource
	}
	outcomes := make([]error, len(letters))
	var (
		messages []*message
		notes    []driver.Outgoing
		places   []int
	)
	for i := range letters {
		m, err := redriveOf(queue, &letters[i], toSource)
		if err == nil {
			err = m.fit(v.conn.frameMax)
		}
		if err != nil {
			outcomes[i] = fmt.Errorf("rabbitmq: %w", err)
			continue
		}
		messages, places = append(messages, m), append(places, i)
		notes = append(notes, dated(wire.Note(queue, letters[i].ID, kind), time.Now()))
	}

	err := v.commit(messages, notes)
	if err != nil && v.conn.IsClosed() {
		return nil, fmt.Errorf("%w: the ledger tells whether the letters were sent", err)
	}
	partial := replyCode(err) == amqp.PreconditionFailed // as when a queue is full; the broker does not say which arrived
	var withdrawals []driver.Outgoing
	for i, m := range messages {
		if m.err != nil {
			outcomes[places[i]] = fmt.Errorf("rabbitmq: %v: %w", m.route, m.err)
		}
		if m.err != nil || partial {
			withdrawals = append(withdrawals, withdrawal(notes[i]))
		}
	}
	if partial {
		err = fmt.Errorf("%w: a queue may be full, and may have taken some of the letters", err)
	}
	if len(withdrawals) > 0 {
		if failure := v.commit(nil, withdrawals); failure != nil {
			err = errors.Join(err, fmt.Errorf("some letters were turned away, but stay noted as redriven: %w", failure))
		}
	}
	return outcomes, err
}
