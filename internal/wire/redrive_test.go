package wire_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

var (
	firstReceived = driver.Record{
		Topic: "orders", Partition: 2, Offset: 1041, Key: []byte("k"), Body: []byte{0, 0xff},
		Headers: []driver.Header{{Key: "trace", Value: []byte("abc")}}, Time: time.UnixMilli(1767225599000),
	}
	letterSeven = driver.LetterID{Offset: 7}
)

func faultAfter(history driver.History) *driver.Fault {
	return &driver.Fault{Group: "billing", Class: "E", Cause: "E", Message: "no", Trace: "no", Attempts: 3, History: history}
}

func landed(out driver.Outgoing) *driver.Record {
	return &driver.Record{Topic: out.Topic, Offset: 99, Key: out.Key, Body: out.Body, Headers: out.Headers, Time: time.UnixMilli(1767225600000)}
}

func spelt(out driver.Outgoing) string {
	text := fmt.Sprintf("%s %q %q", out.Topic, out.Key, out.Body)
	if out.Partition != nil {
		text += fmt.Sprint(" to ", *out.Partition)
	}
	for _, header := range out.Headers {
		text += fmt.Sprintf(" [%s: %s]", header.Key, header.Value)
	}
	return text
}

func TestRedriveFormatVersion1(t *testing.T) {
	chain := wire.Chain{Group: "billing", Topic: "orders"}
	letter := landed(chain.DeadLetter(&firstReceived, faultAfter(driver.History{}), wire.CreateTime))
	redrive := wire.Redrive("orders-dlt", letterSeven, letter)
	history, _ := chain.RestoreRedriven(landed(redrive))

	for _, c := range []struct {
		out     driver.Outgoing
		golden  string
		kind    driver.EntryKind
		outcome string
	}{
		{wire.ToSource(letter), `orders "k" "\x00\xff" to 2 [trace: abc]`, 0, ""},
		{redrive, `billing.orders.redrive "k" "\x00\xff" to 2 [trace: abc] [hearken_redrive: v1 letter=0:7 origin=2:1041 time=1767225599000 dlt=orders-dlt]`, driver.Redriven, ""},
		{history.Receipt("skipped"), `billing.orders.redrive "0:7" "" [hearken_note: v1 letter=0:7 kind=ended outcome=skipped dlt=orders-dlt]`, driver.Ended, "skipped"},
		{wire.Note("orders-dlt", letterSeven, driver.Dismissed), `orders-dlt.ledger "0:7" "" [hearken_note: v1 letter=0:7 kind=dismissed dlt=orders-dlt]`, driver.Dismissed, ""},
		{wire.Note("orders-dlt", letterSeven, driver.RedrivenToSource), `orders-dlt.ledger "0:7" "" [hearken_note: v1 letter=0:7 kind=to-source dlt=orders-dlt]`, driver.RedrivenToSource, ""},
	} {
		if got := spelt(c.out); got != c.golden {
			t.Errorf("got  %s\nwant %s", got, c.golden)
		}
		rec := landed(c.out)
		dlt, entry, ok := wire.EntryOf(rec)
		want := driver.Entry{Letter: letterSeven, Kind: c.kind, Time: rec.Time, Outcome: c.outcome}
		if ok != (c.kind != 0) || ok && (dlt != "orders-dlt" || entry != want) {
			t.Errorf("EntryOf(%s) = %q, %+v, %t", c.golden, dlt, entry, ok)
		}
	}
	if _, isReceipt := chain.RestoreRedriven(landed(history.Receipt("succeeded"))); !isReceipt {
		t.Error("a receipt would reach the handler")
	}
}

func TestRedriveSurvivesRetryTopics(t *testing.T) {
	for name, spring := range map[string]*wire.SpringNames{"own": nil, "spring": {}} {
		t.Run(name, func(t *testing.T) {
			chain := wire.Chain{Group: "billing", Topic: "orders", Delays: []time.Duration{time.Second, time.Minute}, Spring: spring}
			letter := landed(chain.DeadLetter(&firstReceived, faultAfter(driver.History{}), wire.CreateTime))

			for _, id := range []driver.LetterID{letterSeven, {Offset: 8}} {
				rec := landed(wire.Redrive("orders-dlt", id, letter))
				history, isReceipt := chain.RestoreRedriven(rec)
				if isReceipt || history.Attempts != 0 || history.Stage != 0 || !reflect.DeepEqual(*rec, firstReceived) {
					t.Fatalf("redriven as %+v with %+v", rec, history)
				}
				for _, topic := range chain.Topics() {
					rec = landed(chain.Retry(rec, faultAfter(history), wire.CreateTime))
					history = chain.Restore(rec, topic, time.Now())
					if !history.Redriven || history.Receipt == nil || !reflect.DeepEqual(*rec, firstReceived) {
						t.Fatalf("after %s: %+v with %+v", topic.Name, rec, history)
					}
				}
				if _, entry, _ := wire.EntryOf(landed(history.Receipt("dead-lettered"))); entry.Letter != id {
					t.Errorf("the receipt is for %v, want %v", entry.Letter, id)
				}
				letter = landed(chain.DeadLetter(rec, faultAfter(history), wire.CreateTime))
				if dlt, from, ok := wire.RedrivenFrom(letter.Headers); !ok || dlt != "orders-dlt" || from != id {
					t.Errorf("the new letter came from %q %v, want %v", dlt, from, id)
				}
			}

			// A listener of the dead-letter topic has not been redriven, whatever its records say.
			rec := landed(chain.Retry(letter, faultAfter(driver.History{}), wire.CreateTime))
			if chain.Restore(rec, chain.Topics()[0], time.Now()).Redriven {
				t.Error("an inherited header counts as a redrive")
			}
			if _, _, ok := wire.RedrivenFrom(chain.DeadLetter(letter, faultAfter(driver.History{}), wire.CreateTime).Headers); ok {
				t.Error("a dead letter inherited the header of another's redrive")
			}
		})
	}
}

func TestDamagedRedriveStillRuns(t *testing.T) {
	for _, value := range []string{"", "v2 letter=0:7 dlt=d", "v1 letter=0:-7 dlt=d", "v1 letter=0:7", "v1 letter=0:7 dlt=" + strings.Repeat("d", 999)} {
		rec := landed(driver.Outgoing{Headers: []driver.Header{{Key: wire.RedriveHeader, Value: []byte(value)}}})
		if _, _, ok := wire.EntryOf(rec); ok {
			t.Errorf("%q counts as an entry", value)
		}
		history, isReceipt := wire.Chain{Group: "billing", Topic: "orders"}.RestoreRedriven(rec)
		if isReceipt || history.Receipt != nil || rec.Topic != "orders" || rec.Offset >= 0 {
			t.Errorf("%q gave %+v with %+v", value, rec, history)
		}
	}
}
