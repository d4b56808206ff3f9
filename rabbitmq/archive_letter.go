package rabbitmq

import (
	"crypto/sha256"
	"encoding/binary"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// letterOf returns a dead letter's record, with the key of its original. It may change the
// delivery's headers.
func letterOf(d *amqp.Delivery, queue string) driver.Record {
	// The broker dead-letters a message as it lay in the queue, which may be as one of our copies.
	first, _ := d.Headers[firstHeader].(amqp.Table)
	if mark := textIn(first, firstRedrive); mark != "" {
		d.Headers[wire.RedriveHeader] = mark
	}
	if _, hasKey := d.Headers[keyHeader]; !hasKey {
		if from, known := originOf(d.Headers); known {
			d.Headers[keyHeader] = from.key
		}
	}
	rec, _ := recordOf(d, queue, 0)
	return rec
}

// originOf returns the address by which a dead letter's original reached the queue that failed.
func originOf(table amqp.Table) (from route, known bool) {
	if from, known = republishedFrom(table); known {
		return from, true
	}
	deaths, _ := table["x-death"].([]any)
	if len(deaths) == 0 {
		return route{}, false
	}
	latest, _ := deaths[0].(amqp.Table)
	keys, _ := latest["routing-keys"].([]any)
	if len(keys) == 0 {
		return route{}, false
	}
	key, known := keys[0].(string)
	return route{exchange: textIn(latest, "exchange"), key: key}, known
}

// republishedFrom is [originOf] for a letter of Hearken's or Spring's, and not the broker's.
func republishedFrom(table amqp.Table) (from route, known bool) {
	from.exchange, from.key, known = wire.AMQPAddress(func(name string) (string, bool) {
		text, ok := table[name].(string)
		return text, ok
	})
	return from, known
}

// A letterNamer gives the letters of one look their IDs. It counts those of each digest.
type letterNamer map[int64]int32

func (n letterNamer) name(rec *driver.Record) driver.LetterID {
	digest := digestOf(rec)
	n[digest]++
	return driver.LetterID{Partition: n[digest] - 1, Offset: digest}
}

// digestOf is stored in ledgers, so it must never change. That is why it covers the key, the body
// and AMQP's own encoding of the headers, and of the properties only those that tell messages apart.
func digestOf(rec *driver.Record) int64 {
	var props Properties
	_ = props.read(rec.Headers)                              // they come from a delivery
	headers, _ := appendField(nil, tableIn(rec.Headers), -1) // the outermost table is no nesting
	var stamp []byte
	if !rec.Time.IsZero() {
		stamp = binary.BigEndian.AppendUint64(nil, uint64(rec.Time.Unix()))
	}

	hash := sha256.New()
	for _, part := range [...][]byte{rec.Key, rec.Body, headers, []byte(props.MessageID), []byte(props.CorrelationID), stamp} {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		hash.Write(part)
	}
	return int64(binary.BigEndian.Uint64(hash.Sum(nil)) >> 1)
}
