package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/hearken-go/hearken/driver"
)

func boom() *driver.Fault {
	return &driver.Fault{Group: "billing", Class: "*fmt.wrapError", Cause: "*errors.errorString", Message: "boom", Trace: "*fmt.wrapError: boom"}
}

func faultWith(text string) *driver.Fault {
	return &driver.Fault{Group: text, Class: text, Cause: text, Message: text, Trace: text}
}

func keys(headers []driver.Header) (keys []string) {
	for _, header := range headers {
		keys = append(keys, header.Key)
	}
	return keys
}

func isException(key string) bool { return strings.Contains(key, "exception") }

func TestDeadLetterKeepsTheUsersBytes(t *testing.T) {
	user := []driver.Header{{Key: "a", Value: []byte{0xff}}, {Key: "a"}, {Key: "", Value: []byte{}}}
	rec := &driver.Record{Topic: "orders", Body: []byte{}, Headers: slices.Grow(slices.Clone(user), 20)}

	got := DeadLetter(rec, boom(), CreateTime)
	if got.Key != nil || got.Body == nil || !reflect.DeepEqual(got.Headers[:len(user)], user) {
		t.Errorf("got %#v", got)
	}
	if spare := rec.Headers[:len(user)+1]; spare[len(user)].Key != "" {
		t.Error("the source's header slice was appended to")
	}
}

func TestAppendingToAValueLeavesTheNextAlone(t *testing.T) {
	got := DeadLetter(&driver.Record{Topic: "orders"}, boom(), CreateTime)
	_ = append(driver.LastHeader(got.Headers, ExceptionMessage), "!"...)
	if trace := driver.LastHeader(got.Headers, ExceptionTrace); string(trace) != boom().Trace {
		t.Errorf("trace = %q", trace)
	}
}

func TestWhatIsUnknown(t *testing.T) {
	got := DeadLetter(&driver.Record{Topic: "orders"}, &driver.Fault{}, NoTimestampType).Headers
	for _, header := range got {
		if len(header.Value) == 0 || header.Key == OriginalGroup {
			t.Errorf("%s = %q", header.Key, header.Value)
		}
	}
	if stamp := int64(binary.BigEndian.Uint64(driver.LastHeader(got, OriginalTimestamp))); stamp != -1 {
		t.Errorf("timestamp = %d, want -1", stamp)
	}
}

func TestHistoryKeepsTheFirstAndLatestHops(t *testing.T) {
	rec := &driver.Record{}
	for hop := range 20 {
		rec.Topic, rec.Offset = fmt.Sprint(hop), int64(hop)
		rec.Headers = DeadLetter(rec, boom(), CreateTime).Headers
	}
	var topics []string
	var offsets []uint64
	for _, header := range rec.Headers {
		switch header.Key {
		case OriginalTopic:
			topics = append(topics, string(header.Value))
		case OriginalOffset:
			offsets = append(offsets, binary.BigEndian.Uint64(header.Value))
		}
	}
	if want := "[0 16 17 18 19]"; fmt.Sprint(topics) != want || fmt.Sprint(offsets) != want {
		t.Errorf("topics %v and offsets %v, want %s", topics, offsets, want)
	}
	if want := exceptionHeaders + maxHops*originHeaders; len(rec.Headers) != want {
		t.Errorf("%d headers, want %d", len(rec.Headers), want)
	}
}

func TestText(t *testing.T) {
	for _, c := range []struct{ in, want string }{
		{"", "unknown"},
		{"twelve bytes", "twelve bytes"},
		{"thirteen byte", "thir...[cut]"},
		{"ab€€€€", "ab...[cut]"},
		{"a€€€€", "a€...[cut]"},
		{"a\xff\xfeb", "a\uFFFDb"},
		{"\xffa\xffa\xffa\xffa", "\uFFFDa...[cut]"},
	} {
		if got := newText(c.in, 12).appendTo(nil); string(got) != c.want {
			t.Errorf("newText(%q) = %q, want %q", c.in, got, c.want)
		}
	}
}

func TestHeadersStayWithinBudget(t *testing.T) {
	huge := strings.Repeat("é\xff", 1<<16)
	fault := faultWith(huge)
	fault.Key = true
	rec := &driver.Record{Topic: huge}
	for range 3 * maxHops {
		rec.Headers = DeadLetter(rec, fault, NoTimestampType).Headers
	}
	size := 0
	for _, header := range rec.Headers {
		size += len(binary.AppendVarint(binary.AppendVarint(nil, int64(len(header.Key))), int64(len(header.Value))))
		size += len(header.Key) + len(header.Value)
		if isException(header.Key) && (!utf8.Valid(header.Value) || !bytes.HasSuffix(header.Value, []byte(cutMark))) {
			t.Errorf("%s is invalid UTF-8 or lacks its mark", header.Key)
		}
	}
	if size > HeaderBudget || size < HeaderBudget*9/10 {
		t.Errorf("the headers take %d bytes, and HeaderBudget is %d", size, HeaderBudget)
	}
}

func TestFit(t *testing.T) {
	rec := &driver.Record{Topic: "orders", Headers: []driver.Header{{Key: "app", Value: make([]byte, 100)}}}
	for _, c := range []struct {
		excess int
		want   [4]int // the lengths of class, cause, message and trace
	}{
		{0, [4]int{100, 100, 100, 100}},
		{10, [4]int{100, 100, 100, 90}},
		{11, [4]int{100, 100, 100, 88}}, // not inside a rune
		{102, [4]int{100, 100, 90, 8}},
		{194, [4]int{100, 90, 8, 8}},
		{368, [4]int{8, 8, 8, 8}},
		{10_000, [4]int{8, 8, 8, 8}},
	} {
		for _, key := range []bool{false, true} {
			fault := faultWith(strings.Repeat("é", 50))
			fault.Key = key
			shared := DeadLetter(rec, fault, CreateTime)
			out := shared
			Fit(&out, out.Size()-c.excess)

			for i, header := range out.Headers {
				want := len(shared.Headers[i].Value)
				if isException(header.Key) {
					want = c.want[i-len(rec.Headers)]
				}
				if len(header.Value) != want {
					t.Errorf("%d over: %s has %d bytes, want %d", c.excess, header.Key, len(header.Value), want)
				}
			}
			if !reflect.DeepEqual(shared, DeadLetter(rec, fault, CreateTime)) {
				t.Errorf("%d over: Fit changed shared memory", c.excess)
			}
		}
	}
}

func BenchmarkDeadLetter(b *testing.B) {
	rec, fault := &driver.Record{Topic: "orders", Key: []byte("c-1"), Body: make([]byte, 200)}, boom()
	b.ReportAllocs()
	for b.Loop() {
		DeadLetter(rec, fault, CreateTime)
	}
}
