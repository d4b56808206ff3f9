package wire

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// springRecord reads a record that a raw consumer captured from Spring for Apache
// Kafka 4.2.0. Stack traces were cut to 200 characters afterwards.
func springRecord(t *testing.T, name string) *driver.Record {
	t.Helper()
	var captures []struct {
		Case, Topic       string
		Partition         int32
		Offset, Timestamp int64
		Key, Value        *string
		Headers           []struct{ Key, Text, Hex string }
	}
	data, err := os.ReadFile("testdata/spring.json")
	if err == nil {
		err = json.Unmarshal(data, &captures)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range captures {
		if c.Case != "kafka/"+name {
			continue
		}
		rec := &driver.Record{Topic: c.Topic, Partition: c.Partition, Offset: c.Offset, Time: time.UnixMilli(c.Timestamp), Key: []byte(*c.Key)}
		if c.Value != nil {
			rec.Body = []byte(*c.Value)
		}
		for _, header := range c.Headers {
			value, err := hex.AppendDecode([]byte(header.Text), []byte(header.Hex))
			if err != nil {
				t.Fatal(err)
			}
			rec.Headers = append(rec.Headers, driver.Header{Key: header.Key, Value: value})
		}
		return rec
	}
	t.Fatalf("no capture is named %s", name)
	return nil
}

// faultOf is the failure that one of Spring's dead letters describes.
func faultOf(letter *driver.Record) *driver.Fault {
	text := func(key string) string { return string(driver.LastHeader(letter.Headers, key)) }
	return &driver.Fault{
		Group:   text(OriginalGroup),
		Class:   text(ExceptionClass) + text(KeyExceptionClass),
		Cause:   text(ExceptionCause),
		Message: text(ExceptionMessage) + text(KeyExceptionMessage),
		Trace:   text(ExceptionTrace) + text(KeyExceptionTrace),
		Key:     text(KeyExceptionClass) != "",
	}
}

// untyped drops the header that Spring's JSON codec, not its recoverer, removes and appends.
func untyped(headers []driver.Header) []driver.Header {
	return slices.DeleteFunc(slices.Clone(headers), func(h driver.Header) bool { return h.Key == "__TypeId__" })
}

func TestDeadLetterEqualsSprings(t *testing.T) {
	tombstone := springRecord(t, "dlt/tombstone")
	stamp := binary.BigEndian.Uint64(driver.LastHeader(tombstone.Headers, OriginalTimestamp))

	for name, source := range map[string]*driver.Record{
		"dlt/exception-with-cause":  springRecord(t, "dlt/source"),
		"dlt/second-failure":        springRecord(t, "dlt/exception-with-cause"),
		"dlt/value-deserialization": springRecord(t, "dlt/value-deserialization-source"),
		"dlt/key-deserialization":   springRecord(t, "dlt/key-deserialization-source"),
		"dlt/tombstone":             {Topic: "tomb", Key: []byte("k"), Time: time.UnixMilli(int64(stamp))},
	} {
		t.Run(name, func(t *testing.T) {
			spring := springRecord(t, name)
			source.Headers = untyped(source.Headers)
			want := driver.Outgoing{
				Topic:     spring.Topic,
				Partition: &spring.Partition,
				Key:       spring.Key,
				Body:      source.Body, // Spring encodes a decoded value afresh; we keep its bytes
				Headers:   untyped(spring.Headers),
			}
			if got := DeadLetter(source, faultOf(spring), CreateTime); !reflect.DeepEqual(got, want) {
				t.Errorf("got %s/%d %q=%q\n%q\nwant\n%q", got.Topic, *got.Partition, got.Key, got.Body, got.Headers, want.Headers)
			}
		})
	}
}

func TestEveryEarlierFailureIsReplaced(t *testing.T) {
	for _, name := range []string{"dlt/key-and-value-deserialization", "retry-fatal/key-deserialization"} {
		source := springRecord(t, name)
		got := DeadLetter(source, boom(), CreateTime).Headers

		want := slices.DeleteFunc(keys(source.Headers), isException)
		want = append(want, keys(DeadLetter(&driver.Record{}, boom(), CreateTime).Headers)...)
		if !slices.Equal(keys(got), want) {
			t.Errorf("%s: got %q, want %q", name, keys(got), want)
		}
	}
}
