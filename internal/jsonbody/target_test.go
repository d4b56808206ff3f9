package jsonbody

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"testing"

	gojson "github.com/goccy/go-json"
)

// The differential test would pass if all took the slow path.
func TestCommonTypesTakeTheFastPath(t *testing.T) {
	const plain, awkward = `{"F":"1"}`, `{"F":null,"phone":"+44"}`
	for typ, body := range map[reflect.Type]string{
		reflect.TypeFor[order]():                     awkward,
		reflect.TypeFor[*tree]():                     awkward,
		reflect.TypeFor[embedding]():                 awkward,
		reflect.TypeFor[map[netip.Addr]stamped]():    awkward,
		reflect.TypeFor[map[int64]json.RawMessage](): awkward,
		reflect.TypeFor[field[[]byte]]():             plain,
		reflect.TypeFor[quoted[int64]]():             plain,
	} {
		if !targetOf(typ).fastFor([]byte(body)) {
			t.Errorf("%v takes the slow path for %s", typ, body)
		}
	}
}

// Later Go releases put a map's keys in the path of an UnmarshalTypeError.
func TestRedactKeepsOnlyFieldNames(t *testing.T) {
	if got := targetOf(reflect.TypeFor[tree]()).redact("byName.alice.Next"); got != "byName.*.Next" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkDecode(b *testing.B) {
	type order struct {
		ID, Customer, SKU, Currency, Note string
		Quantity                          int
		Price                             float64
		Express                           bool
	}
	body := []byte(`{"ID":"6f1c2a9e-3b7d-4c55-9a10-0e8d7f6b5a43","Customer":"customer-48213","SKU":"SKU-000172","Currency":"EUR",` +
		`"Note":"leave it with the neighbour","Quantity":3,"Price":129.95,"Express":true}`)
	for _, c := range []struct {
		name   string
		decode func(*order) error
	}{
		{"Decode", func(o *order) error { return Decode(body, o) }},
		{"goccy", func(o *order) error { return gojson.Unmarshal(body, o) }},
		{"goccy-UnmarshalOf", func(o *order) error { return gojson.UnmarshalOf(body, o) }},
		{"std", func(o *order) error { return json.Unmarshal(body, o) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			value := new(order)
			for b.Loop() {
				*value = order{}
				if err := c.decode(value); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
