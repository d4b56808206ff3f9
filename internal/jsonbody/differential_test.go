package jsonbody

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// A comparison decodes a body into one type with both Decode and encoding/json,
// fails the test if they differ, and reports whether the body was accepted.
type comparison func(t *testing.T, body []byte) bool

func compare[T any]() comparison {
	return func(t *testing.T, body []byte) bool {
		var got, want T
		text := bytes.TrimPrefix(body, []byte(byteOrderMark))
		valid := json.Unmarshal(text, &want) == nil && strings.TrimSpace(string(text)) != "null"

		lent := bytes.Clone(body)
		err := Decode(lent, &got)
		if !bytes.Equal(lent, body) {
			t.Fatalf("%T changed the body %q", got, body)
		}
		clear(lent) // a value that shares memory with the body now differs
		if valid != (err == nil) || valid && !reflect.DeepEqual(got, want) {
			t.Fatalf("%v from %q:\n got %#v, %v\nwant %#v, valid: %t", reflect.TypeFor[T](), body, got, err, want, valid)
		}
		return valid
	}
}

var (
	scalars = []string{
		`null`, `true`, `false`, `0`, `-0`, `1`, `-1`, `1.0`, `1e2`, `0.1`, `1E+2`,
		`127`, `128`, `-128`, `-129`, `255`, `256`, `65536`, `2147483647`, `2147483648`,
		`9223372036854775807`, `9223372036854775808`, `-9223372036854775808`, `-9223372036854775809`,
		`18446744073709551615`, `18446744073709551616`, `9007199254740993`,
		`16777217.0000000001`, `7.038531e-26`, `3.4028235677973366e38`, `1e39`,
		`1.7976931348623157e308`, `1.7976931348623159e308`, `2.4703282292062328e-324`, `1e-400`,
		`""`, `"a"`, `"null"`, `"true"`, `"1"`, `"-1"`, `"+1"`, `"\u002b1"`, `"01"`, `" 1"`, `"1.5"`, `".5"`, `"NaN"`, `"256"`,
		`"\"a\""`, `"\b\f\n\r\t\/\\"`, `"\u0000é€😀"`, `"\ud83d\ude00"`, `"\ud83d"`, `"\ude00\u0041"`, "\"a\xff\xe2\x82\"", "\"\xed\xa0\x80\"",
		`"YQ=="`, `"YQ"`, `"Y\nQ=="`, `"10.0.0.1"`, `"2026-01-02T03:04:05.678Z"`, `"2026-01-02T03:04:05\u005a"`, `"2026-02-30T00:00:00Z"`,
		`"` + strings.Repeat("a long string, ", 9) + `\n"`, `[]`, `{}`,
	}
	keys = []string{
		`"F"`, `"f"`, `"\u0046"`, `"id"`, `"ID"`, `"customer_id"`, `"customerid"`, `"qty"`, `"Quantity"`, `"price"`, `"paid"`, `"at"`,
		`"lines"`, `"labels"`, `"sku"`, `"Count"`, `"Secret"`, `"-"`, "\"\u212a\u017f\"", `"É"`, "\"i\xffd\"",
		`"value"`, `"next"`, `"children"`, `"byName"`, `"a"`, `"B"`, `"both"`, `"Right"`, `"json"`, `""`, `"1"`, `"+1"`,
	}
	documents = []string{
		`{"id":"o-1","customer_id":"c-1","qty":2,"price":9.5,"paid":true,"at":"2026-01-02T03:04:05Z",` +
			`"lines":[{"sku":"a","count":1},{"SKU":"b"}],"lines":[{"count":3}],"Labels":{"a":"b"},"other":[{"x":[1.5e3,null]}]}`,
		`{"value":{"a":[1,"b",{}]},"next":{"next":{"value":1}},"children":[{"value":true}],"byName":{"a":{"value":2},"a":{"next":{}}}}`,
		`{"a":1,"b":2,"count":"3","both":4,"f":16777217.0000000001}`,
		byteOrderMark + " [ 1 ,\t2\r\n, 3 ] ",
	}
)

// placements puts a value in each place that the shapes have for one.
func placements(value, other string) []string {
	return []string{
		value, `{"F":` + value + `}`, `[` + value + `]`, `{` + value + `:1}`,
		`{"F":` + value + `,"f":null}`, `{"F":` + value + `,"F":` + other + `}`, `[` + value + `,` + other + `,` + value + `]`,
	}
}

func pick(r *rand.Rand, from []string) string { return from[r.IntN(len(from))] }

func randomValue(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(4) == 0 {
		return pick(r, scalars)
	}
	parts := make([]string, r.IntN(4))
	for i := range parts {
		parts[i] = randomValue(r, r.IntN(depth))
	}
	if r.IntN(3) == 0 {
		return "[" + strings.Join(parts, ",") + "]"
	}
	for i := range parts {
		parts[i] = pick(r, keys) + ":" + parts[i]
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func mutate(r *rand.Rand, body string) string {
	const splinters = "{}[]\",:\\ \n\x00\x1f\x7f\xff-+.e09untf"
	from := r.IntN(len(body) + 1)
	to := min(from+r.IntN(3), len(body))
	switch r.IntN(4) {
	case 0:
		return body[:from]
	case 1:
		return body[:from] + body[to:]
	case 2:
		return body[:from] + pick(r, scalars) + body[to:]
	}
	at := r.IntN(len(splinters))
	return body[:from] + splinters[at:at+1] + body[to:]
}

func TestDecodeAgreesWithEncodingJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var bodies []string
	for _, value := range slices.Concat(scalars, documents) {
		bodies = append(bodies, placements(value, pick(r, scalars))...)
	}
	for range 500 {
		bodies = append(bodies, pick(r, placements(randomValue(r, 4), randomValue(r, 4))), mutate(r, pick(r, documents)))
	}
	for _, body := range bodies[:len(bodies):len(bodies)] {
		bodies = append(bodies, mutate(r, body))
	}

	accepted := 0
	for _, agree := range slices.Concat(comparisons...) {
		for _, body := range bodies {
			if agree(t, []byte(body)) {
				accepted++
			}
		}
	}
	if accepted < 20_000 {
		t.Errorf("only %d bodies were accepted, so few values were compared", accepted)
	}
	t.Logf("%d bodies, %d types, %d values compared", len(bodies), len(slices.Concat(comparisons...)), accepted)
}

func FuzzDecode(f *testing.F) {
	for family := range comparisons {
		for _, body := range slices.Concat(documents, placements(`"1"`, `1.5`)) {
			f.Add(uint8(family), []byte(body))
		}
	}
	f.Fuzz(func(t *testing.T, family uint8, body []byte) {
		for _, agree := range comparisons[int(family)%len(comparisons)] {
			agree(t, body)
		}
	})
}
