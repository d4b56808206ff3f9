package deadletter_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/hearkentest"
	"github.com/hearken-go/hearken/internal/wire"
)

func springLetter(group, message string) hearken.Outgoing {
	return hearken.Outgoing{Topic: "orders-dlt", Headers: []hearken.Header{
		{Key: wire.ExceptionClass, Value: []byte("org.springframework.kafka.listener.ListenerExecutionFailedException")},
		{Key: wire.ExceptionCause, Value: []byte("java.lang.IllegalStateException")},
		{Key: wire.ExceptionMessage, Value: []byte(message)},
		{Key: wire.OriginalTopic, Value: []byte("payments")},
		{Key: wire.OriginalGroup, Value: []byte(group)},
	}}
}

func offsetsOf(listing deadletter.Listing) string {
	var offsets []int64
	for _, letter := range listing.Letters {
		offsets = append(offsets, letter.ID.Offset)
	}
	return fmt.Sprint(offsets, " of ", listing.Total)
}

func TestFiltersAndPages(t *testing.T) {
	withLetters(t, 3, nil, func(t *testing.T, s scene) {
		time.Sleep(time.Hour)
		later := time.Now().Truncate(time.Second)
		s.run.Deliver(numbered("card", 2)...)
		s.broker.Publish(springLetter("legacy", "boom"))
		x := s.index
		expect(t, "refresh", x.Refresh(t.Context()), nil)
		must(x.Dismiss(t.Context(), deadletter.Filter{IDs: []deadletter.ID{{Offset: 1}}}))

		b := must(x.Causes(t.Context(), all))
		expect(t, "names", fmt.Sprint(b.Groups, b.Origins), "[billing legacy] [orders payments]")
		expect(t, "states of a cause", b.Causes[0].States, deadletter.Counts{Open: 2, Dismissed: 1})
		expect(t, "Spring's class", b.Causes[2].Class, "java.lang.IllegalStateException")
		expect(t, "first seen", b.Causes[1].First.Truncate(time.Second).Equal(later), true)
		expect(t, "histogram", b.Causes[1].Histogram[later.Sub(b.Start)/b.Step], 2)

		for _, c := range []struct {
			filter deadletter.Filter
			want   string
		}{
			{all, "[5 4 3 2 1 0] of 6"},
			{deadletter.Filter{Cause: b.Causes[1].ID[:4]}, "[4 3] of 2"},
			{deadletter.Filter{Group: "legacy"}, "[5] of 1"},
			{deadletter.Filter{Origin: "orders", Since: later}, "[4 3] of 2"},
			{deadletter.Filter{Until: later}, "[2 1 0] of 3"},
			{deadletter.Filter{States: []deadletter.State{deadletter.StateDismissed}}, "[1] of 1"},
			{deadletter.Filter{IDs: []deadletter.ID{{Offset: 4}, {Offset: 0}, {Partition: 1}}}, "[4 0] of 2"},
			{deadletter.Filter{Key: "card-1"}, "[4] of 1"},
			{deadletter.Filter{Header: "kind"}, "[4 3 2 1 0] of 5"},
			{deadletter.Filter{Header: "kind=card"}, "[4 3] of 2"},
			{deadletter.Filter{Body: " 1"}, "[4 1] of 2"},
			{deadletter.Filter{Body: " 1", Until: later}, "[1] of 1"},
		} {
			expect(t, fmt.Sprintf("%+v", c.filter), offsetsOf(must(x.List(t.Context(), c.filter, deadletter.Page{}))), c.want)
		}
		expect(t, "page", offsetsOf(must(x.List(t.Context(), all, deadletter.Page{Offset: 1, Limit: 2, OldestFirst: true}))), "[1 2] of 6")

		for _, bad := range []deadletter.Filter{{Cause: "zz"}, {States: []deadletter.State{"lost"}}} {
			_, err := x.Causes(t.Context(), bad)
			expect(t, "a bad filter", errors.Is(err, deadletter.ErrBadFilter), true)
		}
		_, err := x.Show(t.Context(), deadletter.ID{Offset: 6})
		expect(t, "a missing letter", errors.Is(err, deadletter.ErrNotFound), true)
	})
}

func TestHostileLettersShowAndExportWhole(t *testing.T) {
	broker := new(hearkentest.Broker)
	stored := broker.Publish(
		hearken.Outgoing{Topic: "orders-dlt", Key: []byte{0xff, 0}, Body: []byte{}},
		hearken.Outgoing{Topic: "orders-dlt", Headers: []hearken.Header{
			{Key: wire.OriginalTopic, Value: bytes.Repeat([]byte{0x1b}, 9000)},
			{Key: wire.OriginalOffset, Value: []byte("x")},
			{Key: wire.OriginalTimestamp, Value: bytes.Repeat([]byte{0x7f}, 8)},
			{Key: wire.RedriveHeader, Value: []byte("v1 letter=0:2 dlt=orders-dlt")},
		}},
		hearken.Outgoing{Topic: "orders-dlt", Headers: []hearken.Header{
			{Key: wire.ExceptionMessage, Value: bytes.Repeat([]byte("\x1b[J<script>\xff"), 50_000)},
			{Key: wire.RedriveHeader, Value: []byte("v1 letter=0:1 dlt=orders-dlt")},
		}},
	)
	x := load(t, broker)
	causes := must(x.Causes(t.Context(), all)).Causes
	expect(t, "unexplained", fmt.Sprint(causes[0].Count, causes[0].Text), "2(no failure headers, or malformed ones)")
	expect(t, "a huge error is cut", len(causes[1].Text)+len(causes[1].Sample) < 1000, true)
	expect(t, "events in a circular story", len(must(x.Show(t.Context(), deadletter.ID{Offset: 1})).Story), 2)

	var out bytes.Buffer
	expect(t, "exported", must(x.Export(t.Context(), all, &out)), 3)
	for i, line := range strings.Split(strings.TrimSpace(out.String()), "\n") {
		var got deadletter.Exported
		expect(t, "decoding", json.Unmarshal([]byte(line), &got), nil)
		rec := hearken.Record{Topic: got.Topic, Offset: got.ID.Offset, Key: got.Key, Body: got.Body, Time: stored[i].Time}
		for _, header := range got.Headers {
			rec.Headers = append(rec.Headers, hearken.Header(header))
		}
		expect(t, "the record is whole", got.Version == 1 && reflect.DeepEqual(rec, stored[i]), true)
	}
}

func TestCausesAreBounded(t *testing.T) {
	broker := new(hearkentest.Broker)
	for i := range 5000 {
		broker.Publish(springLetter(fmt.Sprint(i), string(rune(0x4e00+i))))
	}
	b := must(load(t, broker).Causes(t.Context(), all))
	expect(t, "letters", b.Count, 5000)
	expect(t, "bounded", len(b.Causes) <= 4096 && len(b.Groups) <= 1024, true)
	expect(t, "the rest", strings.HasPrefix(b.Causes[0].Text, "(other errors"), true)
}
