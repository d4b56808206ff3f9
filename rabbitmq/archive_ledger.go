package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A note in a ledger is an empty message with [wire.NoteHeader], whose version covers these too.
const (
	// notedHeader is the time in Unix milliseconds, since the timestamp has only seconds.
	notedHeader = "hearken_noted"

	// withdrawnHeader marks a copy of a note, which says that what it noted did not happen.
	withdrawnHeader = "hearken_withdrawn"
)

// withdrawalReach is how many notes may lie between a note and its withdrawal.
const withdrawalReach = 8 * maxCommit

var errNoLedger = fmt.Errorf("what is done about a letter is noted in a stream, and Qpid has none: %w", errors.ErrUnsupported)

// dated makes a note of package wire into one for a stream.
func dated(note driver.Outgoing, now time.Time) driver.Outgoing {
	note.Key = nil
	note.Headers = append(note.Headers, driver.Header{Key: notedHeader, Value: strconv.AppendInt(nil, now.UnixMilli(), 10)})
	return note
}

func withdrawal(note driver.Outgoing) driver.Outgoing {
	note.Headers = slices.Concat(note.Headers, Typed(withdrawnHeader, true))
	return note
}

// entryIn reports false for a message that notes nothing of the queue's letters.
func entryIn(d *amqp.Delivery, queue string) (driver.Entry, bool) {
	rec, _ := recordOf(d, d.RoutingKey, 0)
	if ms, err := strconv.ParseInt(textIn(d.Headers, notedHeader), 10, 64); err == nil {
		rec.Time = time.UnixMilli(ms)
	}
	noted, entry, ok := wire.EntryOf(&rec)
	return entry, ok && noted == queue
}

// Entries implements [driver.Archive].
func (a *archive) Entries(ctx context.Context, queue string, _ []driver.Route, from driver.Cursor, fn func(driver.Entry)) (driver.Cursor, error) {
	ledger := wire.LedgerTopic(queue)
	if a.qpid || checkLength(ledger) != nil {
		return from, nil // nothing can have been noted
	}
	next := from["next"]
	var recent []driver.Entry // which may yet be withdrawn
	err := a.visit(ctx, ledger, func(ctx context.Context, v *visit) error {
		_, err := v.inspect(ledger)
		if replyCode(err) == amqp.NotFound {
			next = 0
			return nil
		}
		if err != nil {
			return err
		}
		next, err = v.readStream(ctx, ledger, next, func(d *amqp.Delivery) error {
			switch entry, ok := entryIn(d, queue); {
			case !ok:
			case d.Headers[withdrawnHeader] == true:
				recent = slices.DeleteFunc(recent, func(e driver.Entry) bool { return e == entry })
			case len(recent) < withdrawalReach:
				recent = append(recent, entry)
			default:
				fn(recent[0])
				recent = append(recent[1:], entry)
			}
			return nil
		})
		return err
	})
	if err != nil {
		return from, err
	}
	for _, entry := range recent {
		fn(entry)
	}
	return driver.Cursor{"next": next}, nil
}

// Dismiss implements [driver.Archive].
func (a *archive) Dismiss(ctx context.Context, queue string, ids []driver.LetterID) error {
	return a.visit(ctx, queue, func(ctx context.Context, v *visit) error {
		if err := v.openLedger(queue); err != nil {
			return err
		}
		for some := range slices.Chunk(ids, maxCommit) {
			notes := make([]driver.Outgoing, len(some))
			for i, id := range some {
				notes[i] = dated(wire.Note(queue, id, driver.Dismissed), time.Now())
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := v.commit(nil, notes); err != nil {
				return err
			}
		}
		return nil
	})
}

// openLedger declares the queue's ledger if it is missing.
func (v *visit) openLedger(queue string) error {
	if v.conn.qpid {
		return errNoLedger
	}
	ledger := wire.LedgerTopic(queue)
	if err := checkNamed("the name of its ledger", ledger); err != nil {
		return err
	}
	if _, err := v.inspect(ledger); replyCode(err) != amqp.NotFound {
		return err
	}
	if v.settings.NoCreate {
		return fmt.Errorf("the stream %q %w: create it, since Broker.NoCreate is set", ledger, errMissing)
	}
	err := v.call(func(ch *amqp.Channel) error {
		_, err := ch.QueueDeclare(ledger, true, false, false, false, amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeStream})
		return err
	})
	if err != nil {
		return fmt.Errorf("declare the stream %q: %w: grant the permission, or create it", ledger, err)
	}
	return nil
}

// commit publishes the messages and then the notes in one transaction, so that a client which dies
// leaves all or none. The broker may still turn some away: a message that no queue took is
// left with an error, and the others with none.
func (v *visit) commit(messages []*message, notes []driver.Outgoing) error {
	all := slices.Clone(messages)
	for _, note := range notes {
		m, err := messageOf(&driver.Write{Outgoing: note})
		if err != nil {
			return err
		}
		all = append(all, m)
	}
	ch, err := v.conn.Channel()
	if err != nil {
		return err
	}
	defer time.AfterFunc(v.settings.PublishTimeout, v.conn.sever).Stop()
	defer ch.Close()
	returns, closed := ch.NotifyReturn(make(chan amqp.Return, len(all))), ch.NotifyClose(make(chan *amqp.Error, 1))

	err = ch.Tx()
	for _, m := range all {
		if m.err = nil; err == nil {
			err = ch.Publish(m.exchange, m.key, true, false, m.Publishing)
		}
	}
	if err == nil {
		err = ch.TxCommit()
	}
	if err != nil && ch.IsClosed() {
		err = closeReason(<-closed)
	}
	if err != nil {
		return err
	}

	returned := make([]amqp.Return, len(returns)) // all precede the commit's answer
	for i := range returned {
		returned[i] = <-returns
	}
	creditReturns(all, returned)
	for _, m := range all[len(messages):] {
		if m.err != nil {
			return fmt.Errorf("%v: %w", m.route, m.err)
		}
	}
	return nil
}
