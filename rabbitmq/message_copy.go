package rabbitmq

import (
	"maps"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A copy that is to come back to its queue has [wire.RetryHeader], whose version covers
// these too.
const (
	// firstHeader is a table that says how the message was first received.
	firstHeader = "hearken_first"

	firstQueue      = "queue"
	firstExchange   = "exchange"
	firstRoutingKey = "routing-key"
	firstExpiration = "expiration"

	// heldPrefix renames a header of the original that the broker would act on or rewrite.
	heldPrefix = "hearken_held_"
)

// ccHeader makes RabbitMQ route a message to more queues, each time that it is published.
// bccHeader does so once: the broker removes it.
const (
	ccHeader  = "CC"
	bccHeader = "BCC"
)

var heldHeaders = [...]string{
	ccHeader, "x-death",
	"x-first-death-exchange", "x-first-death-queue", "x-first-death-reason",
	"x-last-death-exchange", "x-last-death-queue", "x-last-death-reason",
}

// A draft is the copy of a record, with its properties and typed headers open to change.
type draft struct {
	rec   *driver.Record
	props Properties
	table amqp.Table
}

func draftOf(rec *driver.Record) *draft {
	d := &draft{rec: rec, props: PropertiesOf(hearken.Record(*rec)), table: tableIn(rec.Headers)}
	d.table[keyHeader] = plainField(rec.Key) // it must outlast a change of address
	return d
}

// to addresses the copy to a queue.
func (d *draft) to(queue string) driver.Outgoing {
	list := headerList{headers: d.props.Headers()}
	list.addTable(d.table, nil)
	return driver.Outgoing{Topic: queue, Key: d.rec.Key, Body: d.rec.Body, Headers: list.headers}
}

func (d *draft) hold(name string) { moveEntry(d.table, name, heldPrefix+name) }

func moveEntry(table amqp.Table, from, to string) {
	if value, ok := table[from]; ok {
		table[to] = value
		delete(table, from)
	}
}

// setOff readies the copy for a trip that ends in the record's own queue.
func (d *draft) setOff(history driver.History) {
	for _, name := range heldHeaders {
		d.hold(name)
	}
	d.table[wire.RetryHeader] = wire.FormatHistory(history)
	first := amqp.Table{
		firstQueue:      d.rec.Topic,
		firstExchange:   d.props.Received.Exchange,
		firstRoutingKey: d.props.Received.RoutingKey,
		firstExpiration: formatTTL(d.props.TTL),
	}
	if mark := redriveMark(&history); mark != "" {
		first[firstRedrive] = mark
	}
	d.table[firstHeader] = first
}

// comeBack undoes [draft.setOff] and what the trip added, without changing the table given.
// A copy that has gone on to another queue, say by rejection, is a new message there.
func comeBack(table amqp.Table, props *Properties, queue string) (amqp.Table, driver.History) {
	first, _ := table[firstHeader].(amqp.Table)
	if first == nil || first[firstQueue] != queue {
		return table, driver.History{}
	}
	props.Received = Received{Exchange: textIn(first, firstExchange), RoutingKey: textIn(first, firstRoutingKey)}
	props.TTL = parseTTL(textIn(first, firstExpiration))

	table = maps.Clone(table)
	for _, name := range heldHeaders {
		delete(table, name)
		moveEntry(table, heldPrefix+name, name)
	}
	history := wire.ParseHistory(textIn(table, wire.RetryHeader))
	recallRedrive(&history, textIn(first, firstRedrive))
	return table, history
}

func textIn(table amqp.Table, name string) string {
	text, _ := table[name].(string)
	return text
}

// requeued returns a copy of a delivery for the tail of its own queue, where it arrives
// with the attempts given.
func requeued(d *amqp.Delivery, queue string, attempts int) driver.Write {
	rec, history := recordOf(d, queue, 0)
	history.Attempts = attempts
	again := draftOf(&rec)
	again.setOff(history)
	return driver.Write{Outgoing: again.to(queue), Source: queue}
}

// delayed returns the copy of a record that waits in a delay queue.
func delayed(rec *driver.Record, history driver.History, delay time.Duration) driver.Outgoing {
	retry := draftOf(rec)
	retry.setOff(history)
	retry.props.TTL = 0 // it would cut the delay short
	return retry.to(wire.DelayQueue(rec.Topic, delay))
}
