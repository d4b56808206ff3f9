package rabbitmq

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// This file encodes a header's value as AMQP 0-9-1 does: a letter for the type, and then
// the value. The client library has the same codec, but does not export it.

// What amqp091-go can read. A message beyond these would close its consumer's connection.
const (
	maxFieldDepth    = 32
	maxFieldElements = 8192
)

var (
	errFieldShape   = fmt.Errorf("it nests deeper than %d, or has a table or array of over %d entries", maxFieldDepth, maxFieldElements)
	errFieldDamaged = errors.New("it is not an AMQP field")
)

// appendField encodes a value that lies in depth tables or arrays. An int goes as 64 bits,
// where the client library would cut it to 32.
func appendField(b []byte, value any, depth int) ([]byte, error) {
	switch v := value.(type) {
	case nil:
		return append(b, 'V'), nil
	case string:
		return append(binary.BigEndian.AppendUint32(append(b, 'S'), uint32(len(v))), v...), nil
	case []byte:
		return append(binary.BigEndian.AppendUint32(append(b, 'x'), uint32(len(v))), v...), nil
	case int:
		return appendField(b, int64(v), depth)
	case time.Time:
		return binary.BigEndian.AppendUint64(append(b, 'T'), uint64(v.Unix())), nil
	case []any:
		return appendNested(append(b, 'A'), len(v), depth, func(b []byte, i int) ([]byte, error) {
			return appendField(b, v[i], depth+1)
		})
	case amqp.Table:
		names := slices.Sorted(maps.Keys(v))
		return appendNested(append(b, 'F'), len(v), depth, func(b []byte, i int) ([]byte, error) {
			return appendEntry(b, names[i], v[names[i]], depth+1)
		})
	}
	if letter := fixedLetter(value); letter != 0 {
		return binary.Append(append(b, letter), binary.BigEndian, value)
	}
	return nil, fmt.Errorf("AMQP has no type for %T", value)
}

// fixedLetter returns the letter of a type that package binary can encode, or zero.
func fixedLetter(value any) byte {
	switch value.(type) {
	case bool:
		return 't'
	case int8:
		return 'b'
	case uint8:
		return 'B'
	case int16:
		return 's'
	case uint16:
		return 'u'
	case int32:
		return 'I'
	case uint32:
		return 'i'
	case int64:
		return 'l'
	case float32:
		return 'f'
	case float64:
		return 'd'
	case amqp.Decimal:
		return 'D'
	}
	return 0
}

// appendEntry encodes one entry of a table.
func appendEntry(b []byte, name string, value any, depth int) ([]byte, error) {
	if len(name) > longestName {
		return nil, fmt.Errorf("a name has %d bytes, and AMQP allows %d", len(name), longestName)
	}
	return appendField(append(append(b, byte(len(name))), name...), value, depth)
}

// appendNested encodes n elements behind their total size.
func appendNested(b []byte, n, depth int, element func([]byte, int) ([]byte, error)) (_ []byte, err error) {
	if depth >= maxFieldDepth || n > maxFieldElements {
		return nil, errFieldShape
	}
	b = append(b, 0, 0, 0, 0)
	start := len(b)
	for i := range n {
		if b, err = element(b, i); err != nil {
			return nil, err
		}
	}
	binary.BigEndian.PutUint32(b[start-4:], uint32(len(b)-start))
	return b, nil
}

// parseField reverses [appendField]. The value shares no memory with encoded.
func parseField(encoded []byte) (any, error) {
	r := fieldReader{rest: encoded}
	value := r.field(0)
	if r.damaged || len(r.rest) > 0 {
		return nil, errFieldDamaged
	}
	return value, nil
}

// A fieldReader yields zero values once it has met damage.
type fieldReader struct {
	rest    []byte
	damaged bool
}

func (r *fieldReader) field(depth int) any {
	switch readFixed[byte](r) {
	case 'V':
		return nil
	case 'S':
		return string(r.take(readFixed[uint32](r)))
	case 'x':
		return bytes.Clone(r.take(readFixed[uint32](r)))
	case 'T':
		return time.Unix(readFixed[int64](r), 0)
	case 'A':
		array := []any{}
		r.nested(depth, func() { array = append(array, r.field(depth+1)) })
		return array
	case 'F':
		table := amqp.Table{}
		r.nested(depth, func() {
			name := string(r.take(uint32(readFixed[byte](r))))
			table[name] = r.field(depth + 1)
		})
		return table
	case 't':
		return readFixed[bool](r)
	case 'b':
		return readFixed[int8](r)
	case 'B':
		return readFixed[uint8](r)
	case 's':
		return readFixed[int16](r)
	case 'u':
		return readFixed[uint16](r)
	case 'I':
		return readFixed[int32](r)
	case 'i':
		return readFixed[uint32](r)
	case 'l':
		return readFixed[int64](r)
	case 'f':
		return readFixed[float32](r)
	case 'd':
		return readFixed[float64](r)
	case 'D':
		return readFixed[amqp.Decimal](r)
	}
	r.damaged = true
	return nil
}

// nested calls element until a table or array is used up.
func (r *fieldReader) nested(depth int, element func()) {
	content := r.take(readFixed[uint32](r))
	after := r.rest
	r.rest = content
	r.damaged = r.damaged || depth >= maxFieldDepth
	for n := 1; len(r.rest) > 0 && !r.damaged; n++ {
		element()
		r.damaged = r.damaged || n > maxFieldElements
	}
	r.rest = after
}

func (r *fieldReader) take(n uint32) (taken []byte) {
	if uint64(n) > uint64(len(r.rest)) {
		r.damaged = true
		return nil
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func readFixed[T any](r *fieldReader) (value T) {
	n, err := binary.Decode(r.rest, binary.BigEndian, &value)
	r.rest, r.damaged = r.rest[n:], r.damaged || err != nil
	return value
}
