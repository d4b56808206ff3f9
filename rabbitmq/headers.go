package rabbitmq

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/driver"
)

// A record's headers are bytes, so reserved ones hold what else an AMQP message has. They
// exist only in this process: publishing turns them back into types and properties.
const (
	reservedPrefix = "amqp:"

	// typedPrefix, with a header's name, holds that header's value in AMQP's encoding.
	typedPrefix = reservedPrefix + "typed:"

	// escapedPrefix keeps a sender's header from posing as a reserved one.
	escapedPrefix = reservedPrefix + "header:"
)

// Scalar lists the Go types of AMQP's single values.
type Scalar interface {
	bool | int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | float32 | float64 |
		string | []byte | time.Time | amqp.Decimal
}

// Typed returns the headers that publish as one AMQP header of the value's type. An int is
// sent as 64 bits, and a time in whole seconds.
func Typed[T Scalar](name string, value T) []hearken.Header {
	var list headerList
	_ = list.addField(name, value) // every Scalar can be encoded
	return list.headers
}

// HeadersOf is [Typed] for a whole table, whose values may also be nil, []any or
// [amqp.Table]. Its error names a header that AMQP cannot hold.
func HeadersOf(table amqp.Table) ([]hearken.Header, error) {
	var list headerList
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if err := list.addField(name, table[name]); err != nil {
			return nil, fmt.Errorf("rabbitmq: header %q: %w", name, err)
		}
	}
	return list.headers, nil
}

// TableOf returns a record's AMQP headers with their types, in a table of the caller's own.
func TableOf(record hearken.Record) amqp.Table { return tableIn(record.Headers) }

// tableIn builds the table that headers stand for. The last of a name counts. It keeps its
// type only while its text is unchanged, so that whoever edits the text is obeyed.
func tableIn(headers []driver.Header) amqp.Table {
	table := amqp.Table{}
	for _, h := range headers {
		if name, ok := strings.CutPrefix(h.Key, escapedPrefix); ok || !strings.HasPrefix(name, reservedPrefix) {
			table[name] = plainField(h.Value)
		}
	}
	for _, h := range headers {
		name, ok := strings.CutPrefix(h.Key, typedPrefix)
		if !ok {
			continue
		}
		_, present := table[name]
		value, err := parseField(h.Value)
		if present && err == nil && bytes.Equal(appendText(nil, value), driver.LastHeader(headers, escaped(name))) {
			table[name] = value
		}
	}
	return table
}

// plainField sends what is not text as bytes, since other clients would mangle it as a string.
func plainField(value []byte) any {
	if utf8.Valid(value) {
		return string(value)
	}
	return bytes.Clone(value)
}

func escaped(name string) string {
	if strings.HasPrefix(name, reservedPrefix) {
		return escapedPrefix + name
	}
	return name
}

// A headerList carves the values of its headers out of few allocations.
type headerList struct {
	headers []driver.Header
	free    []byte // empty, with the capacity that is left
}

// carve takes over a value that was appended to l.free.
func (l *headerList) carve(value []byte) []byte {
	if value == nil {
		return []byte{} // nil would say that the header is absent
	}
	l.free = value[len(value):]
	return slices.Clip(value)
}

// add takes a value that was appended to l.free.
func (l *headerList) add(key string, value []byte) {
	l.headers = append(l.headers, driver.Header{Key: key, Value: l.carve(value)})
}

func (l *headerList) addField(name string, value any) error {
	if text, ok := value.(string); !ok || !utf8.ValidString(text) {
		encoded, err := appendField(l.free, value, 0)
		if err != nil {
			return err
		}
		l.add(typedPrefix+name, encoded)
	}
	l.add(escaped(name), appendText(l.free, value))
	return nil
}

// addTable adds, in the order of their names, the entries that are not hidden. The table
// is one that the client library or [tableIn] has read, and so can be encoded.
func (l *headerList) addTable(table amqp.Table, hidden func(name string) bool) {
	names := make([]string, 0, 16) // on the stack, for most messages
	for name := range table {
		if hidden == nil || !hidden(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		_ = l.addField(name, table[name])
	}
}
