package wire

import (
	"encoding/hex"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// Each of Spring's hops is made anew from the one before, at the moment when Spring made it.
func TestEveryHopEqualsSprings(t *testing.T) {
	for name, c := range map[string]Chain{
		"retry-exponential": {Group: "g-exp", Topic: "exp", Delays: ms(1000, 2000, 4000), Spring: &SpringNames{}},
		"retry-fixed":       {Group: "g-fixed", Topic: "fixed", Delays: ms(500, 500), Spring: &SpringNames{}},
	} {
		synctest.Test(t, func(t *testing.T) {
			source := springRecord(t, name+"/source")
			rec, history := source, driver.History{}
			for stage := 0; stage <= len(c.Delays); stage++ {
				hop, build, delay := "dlt", c.DeadLetter, time.Duration(0)
				if stage < len(c.Delays) {
					hop, build, delay = fmt.Sprint("hop-", stage+1), c.Retry, c.Delays[stage]
				}
				spring := springRecord(t, name+"/"+hop)
				due, _ := readBig(driver.LastHeader(spring.Headers, hopDue))
				time.Sleep(time.Until(time.UnixMilli(due).Add(-delay)))

				told, _ := Explain(spring.Headers)
				fault := &driver.Fault{Group: c.Group, Class: told.Class, Cause: told.Cause, Message: told.Message, Trace: told.Trace}
				want := driver.Outgoing{Topic: spring.Topic, Partition: &spring.Partition, Key: spring.Key, Body: spring.Body, Headers: spring.Headers}
				equal(t, name+"/"+hop, build(rec, after(history, fault), CreateTime), want)

				if hop != "dlt" {
					rec, history = spring, restore(c, spring)
					equal(t, "the record", rec, source)
					equal(t, "stage and attempts", [2]int{history.Stage, history.Attempts}, [2]int{stage + 1, stage + 1})
					equal(t, "due", history.Due.UnixMilli(), due)
				}
			}
		})
	}
}

func TestSpringsAttemptsHeader(t *testing.T) {
	c := Chain{Topic: "t", Delays: ms(1, 2, 3, 3, 3), Spring: &SpringNames{}}
	for _, test := range []struct {
		topic, attempts string
		stage           int
		next            string
	}{
		{"t-retry-1", "7f", 126, "00000080"}, // past the last delay
		{"t-retry-1", "0000007f", 126, "00000080"},
		{"t-retry-1", "ff", 254, "00000100"},
		{"t-retry-1", "7fffffff", 1, "00000002"},
		{"t-retry-1", "80000000", 1, "00000002"},
		{"t-retry-1", "0004", 1, "00000002"},
		{"t-retry-1", "00000005", 1, "00000006"}, // the topic counts, not the number
		{"t-retry-3", "00000002", 3, "00000003"},
		{"t-retry-3", "00000005", 4, "00000006"},
	} {
		value, _ := hex.DecodeString(test.attempts)
		rec := &driver.Record{Topic: test.topic, Headers: []driver.Header{{Key: hopAttempts, Value: value}}}
		history := restore(c, rec)
		letter := c.DeadLetter(rec, after(history, boom()), CreateTime).Headers
		got := fmt.Sprintf("%d %x %x", history.Stage, letter[0].Value, driver.LastHeader(letter, hopAttempts))
		equal(t, test.topic, got, fmt.Sprint(test.stage, " ", test.attempts, " ", test.next))
	}
}

func TestRetryHeadersOnTheMainTopicAreIgnored(t *testing.T) {
	c := Chain{Topic: "exp", Delays: ms(1000, 2000), Spring: &SpringNames{}}
	replayed := springRecord(t, "retry-exponential/dlt")
	replayed.Topic = c.Topic
	out := c.Retry(replayed, after(driver.History{}, boom()), CreateTime)
	equal(t, "topic and delivery", fmt.Sprint(out.Topic, " ", springDelivery(out.Headers)), "exp-retry-1000 2")
}

func TestBigIntegers(t *testing.T) {
	for n, want := range map[int64]string{0: "00", -1: "ff", 127: "7f", 128: "0080", -129: "ff7f", 1767225600000: "019b76daa800"} {
		var list headerList
		list.addBig("n", n)
		back, _ := readBig(list.headers[0].Value)
		equal(t, "written and read", fmt.Sprintf("%x %d", list.headers[0].Value, back), fmt.Sprint(want, " ", n))
	}
}

func TestExplainSpringsDeadLetters(t *testing.T) {
	for name, want := range map[string]string{
		"dlt/exception-with-cause":          "plain/1@0 false",
		"dlt/second-failure":                "plain-dlt/1@0 false",
		"retry-exponential/dlt":             "exp/0@0 false",
		"retry-fatal/key-deserialization":   "xretry/0@1 true",
		"dlt/key-and-value-deserialization": "badboth/0@0 true",
	} {
		e, ok := Explain(springRecord(t, name).Headers)
		equal(t, name, fmt.Sprintf("%s/%d@%d %v", e.Topic, e.Partition, e.Offset, e.KeyAtFault), want)
		if !ok || e.Time.IsZero() || e.Group == "" || e.Class == "" || e.Cause == "" || e.Message == "" || e.Trace == "" {
			t.Errorf("%s: something is missing from %+v", name, e)
		}
	}

	// Spring leaves a key's failure in place when the record later fails in a listener.
	later := springRecord(t, "dlt/exception-with-cause").Headers
	got, _ := Explain(append(springRecord(t, "dlt/key-deserialization").Headers, later...))
	want, _ := Explain(later)
	equal(t, "after a key's failure", got, want)
}
