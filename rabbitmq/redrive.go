package rabbitmq

import (
	"context"
	"errors"
	"fmt"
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
	errs := make([]error, len(letters))
	settled := make([]bool, len(letters))
	err := a.visit(ctx, queue, func(ctx context.Context, v *visit) error {
		if err := v.openLedger(queue); err != nil {
			return err
		}
		var resends []resend
		for i := range letters {
			if p, err := v.pack(queue, &letters[i], toSource); err != nil {
				errs[i], settled[i] = fmt.Errorf("rabbitmq: %w", err), true
			} else {
				p.place = i
				resends = append(resends, p)
			}
		}
		for _, some := range byDestination(resends) {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := v.redrive(some); err != nil {
				return err
			}
			for _, p := range some {
				if settled[p.place] = true; p.message.err != nil {
					errs[p.place] = fmt.Errorf("rabbitmq: %v: %w", p.message.route, p.message.err)
				}
			}
		}
		return nil
	})
	for i := range errs {
		if !settled[i] {
			errs[i] = err
		}
	}
	if errors.Join(errs...) == nil {
		return nil
	}
	return errs
}

// A resend is a letter that is ready to be committed.
type resend struct {
	place   int // among the letters of the call
	message *message
	note    driver.Outgoing
}

func (v *visit) pack(queue string, letter *driver.Letter, toSource bool) (resend, error) {
	m, err := redriveOf(queue, letter, toSource)
	if err != nil {
		return resend{}, err
	}
	kind := driver.Redriven
	if toSource {
		kind = driver.RedrivenToSource
	}
	return resend{message: m, note: dated(wire.Note(queue, letter.ID, kind), time.Now())}, m.fit(v.conn.frameMax)
}

// byDestination splits resends into transactions, keeping their order for each destination. A full
// queue fails a whole commit, though the other queues in it keep what they were sent.
func byDestination(resends []resend) (commits [][]resend) {
	latest := map[route]int{} // in commits
	for _, p := range resends {
		at, begun := latest[p.message.route]
		if !begun || len(commits[at]) == maxCommit {
			at, commits = len(commits), append(commits, nil)
			latest[p.message.route] = at
		}
		commits[at] = append(commits[at], p)
	}
	return commits
}

// redrive commits letters with their notes, and withdraws the notes of those that may not have
// arrived. It leaves each letter's outcome in its message, unless it returns an error for all.
func (v *visit) redrive(resends []resend) error {
	messages, notes := make([]*message, len(resends)), make([]driver.Outgoing, len(resends))
	for i, p := range resends {
		messages[i], notes[i] = p.message, p.note
	}

	err := v.commit(messages, notes)
	if err != nil && v.conn.IsClosed() {
		return fmt.Errorf("%w: the ledger tells whether the letters were sent", err)
	}
	if replyCode(err) == amqp.PreconditionFailed { // the broker does not say which arrived
		for _, m := range messages {
			m.err = fmt.Errorf("%w: a queue may be full, and may have taken some of the letters", err)
		}
		err = nil
	}
	var withdrawals []driver.Outgoing
	for i, m := range messages {
		if m.err != nil {
			withdrawals = append(withdrawals, withdrawal(notes[i]))
		}
	}
	if len(withdrawals) > 0 {
		if failure := v.commit(nil, withdrawals); failure != nil {
			err = errors.Join(err, fmt.Errorf("%v turned some letters away, but they stay noted as redriven: %w", messages[0].route, failure))
		}
	}
	return err
}
