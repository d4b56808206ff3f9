package rabbitmq

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
)

var newYear = time.Unix(1767225600, 0)

// everyType has each type of value that both brokers carry.
func everyType() amqp.Table {
	return amqp.Table{
		"string": "Zoë", "empty": "", "bytes": []byte{0, 0xff}, "null": nil, "bool": true,
		"int8": int8(-8), "uint8": uint8(8), "int16": int16(-16), "uint16": uint16(16),
		"int32": int32(42), "uint32": uint32(32), "int64": int64(1<<40 + 5),
		"float32": float32(0.1), "float64": 2.5, "decimal": amqp.Decimal{Scale: 2, Value: 1999}, "time": newYear,
		"array": []any{int32(1), "two", nil}, "table": amqp.Table{"at": newYear, "in": amqp.Table{"n": int16(1)}},
	}
}

func wantSame[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func mustHeaders(t testing.TB, table amqp.Table) []hearken.Header {
	t.Helper()
	headers, err := HeadersOf(table)
	if err != nil {
		t.Fatal(err)
	}
	return headers
}

func TestHeadersKeepTheirTypes(t *testing.T) {
	table := everyType()
	table["not text"], table["amqp:user-id"], table["amqp:typed:string"] = "\xff", "root", int32(1)
	wantSame(t, "the table", tableIn(mustHeaders(t, table)), table)
	wantSame(t, "an int", tableIn(Typed("n", 1<<40+5)), amqp.Table{"n": int64(1<<40 + 5)})
}

func TestHeadersReadAsText(t *testing.T) {
	record := hearken.Record{Headers: mustHeaders(t, everyType())}
	for name, want := range map[string]string{
		"string": "Zoë", "bytes": "\x00\xff", "null": "", "bool": "true", "uint8": "8", "int32": "42",
		"float32": "0.1", "decimal": "19.99", "time": "2026-01-01T00:00:00Z",
		"array": `[1,"two",null]`, "table": `{"at":"2026-01-01T00:00:00Z","in":{"n":1}}`,
	} {
		wantSame(t, name, record.Header(name), []byte(want))
	}
}

func TestEditedTextWinsOverItsType(t *testing.T) {
	overridden := append(Typed("n", 42), hearken.Header{Key: "n", Value: []byte("***")})
	wantSame(t, "overridden", tableIn(overridden), amqp.Table{"n": "***"})
	wantSame(t, "retyped", tableIn(append(overridden, Typed("n", true)...)), amqp.Table{"n": true})

	deleted := slices.DeleteFunc(mustHeaders(t, amqp.Table{"n": nil}), func(h hearken.Header) bool { return h.Key == "n" })
	wantSame(t, "deleted", tableIn(deleted), amqp.Table{})
}

func TestHeadersOfNamesWhatAMQPCannotHold(t *testing.T) {
	cycle := amqp.Table{}
	cycle["self"] = cycle
	for name, value := range (amqp.Table{
		"unsigned": uint64(1), "strings": []string{"a"}, "cycle": cycle,
		"long array": make([]any, maxFieldElements+1), "long name": amqp.Table{strings.Repeat("n", 256): 1},
	}) {
		if _, err := HeadersOf(amqp.Table{name: value}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want an error that names it", name, err)
		}
	}
}

func FuzzHeaderCodec(f *testing.F) {
	seeds := everyType()
	seeds["all"], seeds["odd"] = everyType(), []any{math.NaN(), "\xff", []byte("x"), amqp.Decimal{Scale: 255, Value: -1}}
	for _, value := range seeds {
		encoded, _ := appendField(nil, value, 0)
		f.Add("name", encoded)
		f.Add("amqp:priority", encoded[:len(encoded)/2])
	}
	f.Fuzz(func(t *testing.T, name string, encoded []byte) {
		value, err := parseField(encoded)
		if err != nil {
			return
		}
		want, err := appendField(nil, value, 0)
		if err != nil {
			t.Fatalf("what was parsed cannot be encoded: %v", err)
		}
		headers := mustHeaders(t, amqp.Table{name: value})
		table := tableIn(headers)
		if got, _ := appendField(nil, table[name], 0); len(table) != 1 || !bytes.Equal(got, want) {
			t.Errorf("got %#v, want only %#v", table, value)
		}
		wantSame(t, "the properties", PropertiesOf(hearken.Record{Headers: headers}), Properties{})
		if text := appendText(nil, []any{value}); !json.Valid(text) {
			t.Errorf("in an array it reads %q, which is not JSON", text)
		}
	})
}
