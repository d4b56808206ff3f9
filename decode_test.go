package hearken_test

import (
	"encoding/json"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
)

type decodedAccount struct {
	Name    string
	Age     int8
	Pin     int `json:",string"`
	Since   time.Time
	Address netip.Addr
	Limits  map[string]int
	Cards   map[int8]string
}

func decodeJSON[T any](t *testing.T, body string) (value T, err error) {
	err = hearken.JSON(t.Context(), &hearken.Record{Body: []byte(body)}, &value)
	return value, err
}

func TestJSONAcceptsAByteOrderMark(t *testing.T) {
	got, err := decodeJSON[*decodedAccount](t, "\uFEFF {\"name\":\"Ada\"}")
	if err != nil || got.Name != "Ada" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestJSONRefusesABodyWithNoValue(t *testing.T) {
	for _, body := range []string{"", " \n", "\uFEFF", "null", "\t null\r\n", "\uFEFFnull"} {
		if _, err := decodeJSON[*decodedAccount](t, body); !hearken.IsPermanent(err) {
			t.Errorf("%q: got %v, want a permanent error", body, err)
		}
	}
}

func TestJSONRefusesAbsurdNesting(t *testing.T) {
	for _, open := range []string{`[`, `{"unknown":`} {
		body := strings.Repeat(open, 1<<20)
		_, anyErr := decodeJSON[any](t, body)
		_, structErr := decodeJSON[decodedAccount](t, body)
		_, rawErr := decodeJSON[json.RawMessage](t, body)
		for _, err := range []error{anyErr, structErr, rawErr} {
			if syntax, ok := errors.AsType[*json.SyntaxError](err); !ok || syntax.Offset > int64(len(body)/50) {
				t.Errorf("%s: got %v, want a syntax error near the start", open, err)
			}
		}
	}
}

func TestJSONErrorsLocateTheFaultWithoutQuotingIt(t *testing.T) {
	for body, want := range map[string]string{
		`{"name":Secret4242}`:          "invalid JSON at byte 9 of 19",
		`{"age":4242}`:                 "does not fit int8, the type of field Age",
		`{"limits":{"Secret":"4242"}}`: "does not fit int, the type of field Limits",
		`{"cards":{"Secret":""}}`:      "does not fit int8",
		`{"pin":"Secret4242"}`:         "JSON",
		`{"since":"Secret4242"}`:       "*time.ParseError",
		`{"address":"Secret4242"}`:     "decodedAccount",
	} {
		_, err := decodeJSON[decodedAccount](t, body)
		if !hearken.IsPermanent(err) {
			t.Fatalf("%s: got %v, want a permanent error", body, err)
		}
		if !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(want)) {
			t.Errorf("%s: %q does not say %q", body, err, want)
		}
		for _, quote := range []string{"Secret", "'S'", "4242"} {
			if strings.Contains(err.Error(), quote) {
				t.Errorf("%s: %q quotes the body", body, err)
			}
		}
	}
}

func TestJSONWrapsAMethodsError(t *testing.T) {
	_, err := decodeJSON[decodedAccount](t, `{"since":"yesterday"}`)
	if parse, ok := errors.AsType[*time.ParseError](err); !ok || parse.Value != "yesterday" {
		t.Errorf("got %v", err)
	}
}

func TestBytesAndString(t *testing.T) {
	rec := &hearken.Record{Body: []byte("a\xff")}
	var body []byte
	if err := hearken.Bytes(t.Context(), rec, &body); err != nil || len(body) != 2 || &body[0] != &rec.Body[0] {
		t.Errorf("Bytes gave %q, %v; want the body itself", body, err)
	}
	var text string
	if err := hearken.String(t.Context(), rec, &text); err != nil || text != "a\xff" {
		t.Errorf("String gave %q, %v", text, err)
	}
}

func TestUnmarshalMakesErrorsPermanent(t *testing.T) {
	refusal := errors.New("not my format")
	decode := hearken.Unmarshal[int](func([]byte, any) error { return refusal })
	if err := decode(t.Context(), &hearken.Record{Body: []byte("1")}, new(int)); !hearken.IsPermanent(err) || !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
	if hearken.Unmarshal[int](nil) != nil {
		t.Error("a nil function made a decoder")
	}
}
