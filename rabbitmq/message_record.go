package rabbitmq

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// The headers on the wire that hold what AMQP has no place for.
const (
	// keyHeader is the record's key, where the routing key is taken by the address.
	keyHeader = "hearken_key"

	// tombstoneHeader says that an empty body is nil.
	tombstoneHeader = "hearken_tombstone"
)

// unlisted reports whether a delivery's header is left out of its record: ours, which the
// record has absorbed, and a quorum queue's counts, which would be false on a copy.
func unlisted(name string) bool {
	switch name {
	case keyHeader, tombstoneHeader, wire.RetryHeader, firstHeader, "x-delivery-count", "x-acquired-count":
		return true
	}
	return false
}

// recordOf returns a delivery as it was first received, and what has happened to it since.
// The record shares the delivery's body.
func recordOf(d *amqp.Delivery, queue string, offset int64) (driver.Record, driver.History) {
	props := propertiesIn(d)
	table, history := comeBack(d.Headers, &props, queue)
	rec := driver.Record{Topic: queue, Offset: offset, Body: d.Body, Time: d.Timestamp}
	if len(rec.Body) == 0 {
		rec.Body = []byte{}
		if table[tombstoneHeader] == true {
			rec.Body = nil
		}
	}

	list := sizedFor(&props, table)
	key, hasKey := table[keyHeader]
	switch {
	case hasKey:
		rec.Key = list.carve(appendText(list.free, key))
		if props.Received.RoutingKey == "" { // PropertiesOf must not take the key for it
			list.add(routingKeyHeader, list.free)
		}
	case props.Received.RoutingKey != "":
		rec.Key = list.carve(append(list.free, props.Received.RoutingKey...))
	}
	if len(rec.Key) == 0 {
		rec.Key = nil
	}
	if props.Received.RoutingKey == string(rec.Key) {
		props.Received.RoutingKey = ""
	}

	list.addTable(table, unlisted)
	list.addProperties(&props)
	if len(list.headers) > 0 {
		rec.Headers = list.headers[:len(list.headers):len(list.headers)]
	}
	return rec, history
}

// sizedFor returns a list that most messages fill with no further allocation.
func sizedFor(props *Properties, table amqp.Table) headerList {
	const numbers, numberSize, valueSize = 2, 10, 24 // typical, not limits
	count, size := len(table)+numbers, len(table)*valueSize+numbers*numberSize
	for _, text := range props.texts() {
		if *text != "" {
			count, size = count+1, size+len(*text)
		}
	}
	return headerList{headers: make([]driver.Header, 0, count), free: make([]byte, 0, size)}
}
