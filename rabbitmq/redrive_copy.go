package rabbitmq

import (
	"errors"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// firstRedrive is the entry of [firstHeader] that names the letter of a redriven message, as
// [wire.RedriveHeader] does. There it counts in one queue only, and costs other messages nothing.
const firstRedrive = "redrive"

// redriveOf returns the message that takes a letter back.
func redriveOf(queue string, letter *driver.Letter, toSource bool) (*message, error) {
	rec := letter.Record
	rec.Topic = letter.Route.Topic
	original := draftOf(&rec)
	from, known := originOf(original.table)
	original.props.Received = Received{Exchange: from.exchange, RoutingKey: from.key}
	original.forgetDeath()

	var out driver.Outgoing
	switch {
	case toSource && !known:
		return nil, refusal(errors.New("the letter does not say to which exchange it was sent"))
	case toSource:
		out = original.toAddress(from)
	case rec.Topic == "":
		return nil, refusal(errNoQueue)
	default:
		var history driver.History
		recallRedrive(&history, wire.FormatRedrive(queue, letter.ID))
		original.setOff(history)
		out = original.to(rec.Topic)
	}
	return messageOf(&driver.Write{Outgoing: out, Source: queue})
}

// forgetDeath leaves the headers that a dead letter's original had.
func (d *draft) forgetDeath() {
	_, republished := republishedFrom(d.table)
	for _, name := range heldHeaders {
		if !republished && name != ccHeader { // the broker's account of this very death
			delete(d.table, name)
		}
		moveEntry(d.table, heldPrefix+name, name)
	}
	for _, name := range wire.AMQPFailureNames() {
		delete(d.table, name)
	}
}

// toAddress is [draft.to] for any exchange.
func (d *draft) toAddress(to route) driver.Outgoing {
	if to.exchange == "" {
		return d.to(to.key)
	}
	if to.key == string(d.rec.Key) {
		delete(d.table, keyHeader)
	}
	out := d.to("")
	out.Exchange, out.Key = to.exchange, []byte(to.key)
	return out
}

// recallRedrive adds to a history what the mark of a redrive says, if it names a letter.
func recallRedrive(history *driver.History, mark string) {
	receipt := wire.LedgerReceipt([]byte(mark))
	if receipt == nil {
		return
	}
	history.Redriven = true
	history.Trail = []driver.Header{{Key: wire.RedriveHeader, Value: []byte(mark)}}
	if checkLength(receipt("").Topic) != nil {
		return
	}
	history.Receipt = func(outcome string) driver.Outgoing {
		note := dated(receipt(outcome), time.Now())
		note.Optional = true // a ledger that has been deleted must not hold the listener up
		return note
	}
}

// redriveMark is empty unless the history is that of a redriven message.
func redriveMark(history *driver.History) string {
	return string(driver.LastHeader(history.Trail, wire.RedriveHeader))
}
