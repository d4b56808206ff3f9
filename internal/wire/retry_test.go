package wire

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hearken-go/hearken/driver"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// inBothDialects runs a test, in virtual time, on a chain of ours and on one of Spring's.
func inBothDialects(t *testing.T, delays []time.Duration, test func(*testing.T, Chain)) {
	for name, spring := range map[string]*SpringNames{"own": nil, "Spring": {}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, Chain{Group: "billing", Topic: "orders", Delays: delays, Spring: spring}) })
		})
	}
}

func order() driver.Record {
	return driver.Record{
		Topic: "orders", Partition: 2, Offset: 7, Key: []byte("k"), Body: []byte("v"), Time: time.UnixMilli(900_000_000_000),
		Headers: []driver.Header{{Key: "app", Value: []byte("x")}},
	}
}

// stored is what a consumer fetches once out has been published.
func stored(out driver.Outgoing) driver.Record {
	return driver.Record{Topic: out.Topic, Offset: 99, Key: out.Key, Body: out.Body, Headers: out.Headers, Time: time.UnixMilli(time.Now().UnixMilli())}
}

func restore(c Chain, rec *driver.Record) driver.History {
	topics := c.Topics()
	return c.Restore(rec, topics[slices.IndexFunc(topics, func(t RetryTopic) bool { return t.Name == rec.Topic })], time.Now())
}

// after is the fault of the next call for a record with the history.
func after(history driver.History, fault *driver.Fault) *driver.Fault {
	fault.Attempts, fault.Since, fault.History = history.Attempts+1, time.Now(), history
	if !history.Since.IsZero() {
		fault.Since = history.Since
	}
	return fault
}

func TestVersion1(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, rec, fault := Chain{Group: "billing", Topic: "orders", Delays: ms(60_000)}, order(), boom()
		fault.Attempts, fault.Since = 2, time.Now().Add(-time.Second)
		golden := []driver.Header{
			{Key: "app", Value: []byte("x")},
			{Key: "hearken_retry", Value: []byte("v1 attempts=2 stage=1 due=946684860000 delay=60000 since=946684799000")},
			{Key: "kafka_dlt-exception-fqcn", Value: []byte("*fmt.wrapError")},
			{Key: "kafka_dlt-exception-cause-fqcn", Value: []byte("*errors.errorString")},
			{Key: "kafka_dlt-exception-message", Value: []byte("boom")},
			{Key: "kafka_dlt-exception-stacktrace", Value: []byte("*fmt.wrapError: boom")},
			{Key: "kafka_dlt-original-topic", Value: []byte("orders")},
			{Key: "kafka_dlt-original-partition", Value: []byte{0, 0, 0, 2}},
			{Key: "kafka_dlt-original-offset", Value: []byte{0, 0, 0, 0, 0, 0, 0, 7}},
			{Key: "kafka_dlt-original-timestamp", Value: []byte{0, 0, 0, 0xd1, 0x8c, 0x2e, 0x28, 0}},
			{Key: "kafka_dlt-original-timestamp-type", Value: []byte("CreateTime")},
			{Key: "kafka_dlt-original-consumer-group", Value: []byte("billing")},
		}
		out := c.Retry(&rec, fault, CreateTime)
		equal(t, "the retry", out, driver.Outgoing{Topic: "billing.orders.retry.60000", Partition: new(int32(2)), Key: rec.Key, Body: rec.Body, Headers: golden})

		back := stored(out)
		equal(t, "the history", restore(c, &back), driver.History{Attempts: 2, Stage: 1, Since: time.UnixMilli(946684799000), Due: time.UnixMilli(946684860000)})

		c.Spring = &SpringNames{}
		equal(t, "under Spring's names", string(driver.LastHeader(c.Retry(&rec, fault, CreateTime).Headers, RetryHeader)), "v1 extra=1")
	})
}

func TestParseTicket(t *testing.T) {
	for value, want := range map[string]ticket{
		"v1 colour=red stage=2":                      {stage: 2},
		"v1 attempts=-1 stage=x due= delay since=5":  {since: 5},
		"v1 attempts=99999999999999999999 stage=1 =": {stage: 1},
		"v2 stage=2":  {},
		"v12 stage=2": {},
	} {
		equal(t, value, parseTicket([]byte(value)), want)
	}
}

func TestARecordReturnsAsItWasFirstReceived(t *testing.T) {
	for name, headers := range map[string][]driver.Header{
		"no headers":                  nil,
		"the user's":                  order().Headers,
		"a dead letter":               springRecord(t, "dlt/second-failure").Headers,
		"a retry chain's dead letter": springRecord(t, "retry-exponential/dlt").Headers,
	} {
		t.Run(name, func(t *testing.T) {
			inBothDialects(t, ms(10, 20, 20), func(t *testing.T, c Chain) {
				first := order()
				first.Headers = headers
				rec, history, began := first, driver.History{Attempts: 2}, time.Now()
				for stage := 1; stage <= len(c.Delays); stage++ {
					rec = stored(c.Retry(&rec, after(history, boom()), CreateTime))
					history = restore(c, &rec)
					equal(t, "the record", rec, first)
					equal(t, "stage, attempts and first failure", fmt.Sprint(history.Stage, history.Attempts, history.Since.Sub(began)), fmt.Sprint(stage, 2+stage, " 0s"))
					time.Sleep(time.Until(history.Due))
				}

				letter := c.DeadLetter(&rec, after(history, boom()), CreateTime).Headers
				equal(t, "our header on the dead letter", lastIndex(letter, RetryHeader), -1)
				got, _ := Explain(letter)
				equal(t, "the dead letter", got, Explanation{
					Topic: "orders", Partition: 2, Offset: 7, Time: first.Time, Group: "billing",
					Class: boom().Class, Cause: boom().Cause, Message: "boom", Trace: boom().Trace,
				})
			})
		})
	}
}

func TestAHeaderAddedOnTheWayIsKeptAndTheFetchIsNot(t *testing.T) {
	inBothDialects(t, ms(10), func(t *testing.T, c Chain) {
		rec := order()
		rec = stored(c.Retry(&rec, after(driver.History{}, boom()), CreateTime))
		rec.Headers = append(rec.Headers, driver.Header{Key: "build"})
		fetched, before := rec.Headers, fmt.Sprint(rec.Headers)
		history := restore(c, &rec)
		equal(t, "headers", keys(rec.Headers), []string{"app", "build"})
		for _, header := range history.Trail {
			clear(header.Value)
		}
		equal(t, "the fetch", fmt.Sprint(fetched), before)
	})
}

func TestHeadersStayWithinBudgetOverManyHops(t *testing.T) {
	inBothDialects(t, slices.Repeat(ms(1), 200), func(t *testing.T, c Chain) {
		rec, history, huge := order(), driver.History{Attempts: 1}, strings.Repeat("x", 10<<10)
		plain := rec.Size()
		var counts []int
		for range c.Delays {
			rec = stored(c.Retry(&rec, after(history, faultWith(huge)), CreateTime))
			if added := rec.Size() - plain + 6*len(rec.Headers); added > HeaderBudget {
				t.Fatalf("hop %d adds %d bytes", history.Stage+1, added)
			}
			counts, history = append(counts, len(rec.Headers)), restore(c, &rec)
		}
		equal(t, "headers at the last hop", counts[199], counts[maxTrailHops])
		equal(t, "stage and attempts", [2]int{history.Stage, history.Attempts}, [2]int{200, 201})
	})
}

func TestDue(t *testing.T) {
	const delay = 72 * time.Hour
	inBothDialects(t, []time.Duration{delay}, func(t *testing.T, c Chain) {
		time.Sleep(300 * time.Microsecond)
		rec, failed := order(), time.Now()
		out := c.Retry(&rec, after(driver.History{}, boom()), CreateTime)
		stray, _ := Chain{Group: c.Group, Topic: c.Topic, Spring: c.Spring}.Stray(out.Topic)
		const rounding = 700 * time.Microsecond

		for fetchedAfter, want := range map[time.Duration]time.Duration{
			time.Hour:        delay + rounding,
			2 * delay:        delay + rounding,
			-5 * time.Minute: delay - 5*time.Minute, // the writer's clock is ahead
		} {
			for _, on := range []RetryTopic{c.Topics()[0], stray} {
				rec = stored(out)
				if got := c.Restore(&rec, on, failed.Add(fetchedAfter)).Due.Sub(failed); got < want || got > want+time.Millisecond {
					t.Errorf("fetched after %v from %+v: due after %v, want %v", fetchedAfter, on, got, want)
				}
			}
		}
	})
}

func TestAForeignRecordWaitsAndGoesOnFromItsTopic(t *testing.T) {
	inBothDialects(t, ms(10, 20, 30), func(t *testing.T, c Chain) {
		rec := stored(driver.Outgoing{Topic: c.Topics()[1].Name, Headers: order().Headers})
		history := restore(c, &rec)
		equal(t, "the record", fmt.Sprint(rec.Topic, rec.Offset, keys(rec.Headers)), "orders-100 [app]")
		equal(t, "stage and wait", fmt.Sprint(history.Stage, time.Until(history.Due)), "2 20ms")
	})
}

func FuzzHeaders(f *testing.F) {
	names := []string{
		"app", RetryHeader, hopTimestamp, hopAttempts, hopDue, OriginalGroup, ExceptionClass, KeyExceptionClass, retryExceptionClass,
		OriginalTopic, OriginalPartition, OriginalOffset, OriginalTimestamp, replyTopicHeader, replyPartitionHeader, CorrelationHeader,
		retryOriginalTopic, retryOriginalPartition, retryOriginalOffset, retryOriginalTimestamp, retryOriginalTimestampType,
	}
	f.Add("\x01v1 attempts=9223372036854775807 stage=9223372036854775807 due=9223372036854775807|\x09orders|\x0a\x00\x00\x00\x01")
	f.Add("\x08|\x10orders|\x14|\x05g|\x03\x7f\xff\xff\xff|\x04\x80\x00\x00\x00\x00\x00\x00\x00|\x01v1 extra=1|\x0dr|\x0e\xff")
	f.Fuzz(func(t *testing.T, input string) {
		var headers []driver.Header
		for field := range strings.SplitSeq(input, "|") { // a byte that picks the name, and the value
			if field != "" {
				headers = append(headers, driver.Header{Key: names[int(field[0])%len(names)], Value: []byte(field[1:])})
			}
		}
		before := fmt.Sprint(headers)
		Explain(headers)
		Reply(&driver.Record{Headers: headers}, &driver.Outgoing{})

		for _, spring := range []*SpringNames{nil, {}} {
			c := Chain{Group: "billing", Topic: "orders", Delays: ms(10, 20, 20), Spring: spring}
			rec := stored(driver.Outgoing{Topic: c.Topics()[0].Name, Headers: headers})
			for hop := 0; ; hop++ {
				history := restore(c, &rec)
				if rec.Topic != "orders" || hop > len(c.Delays) || history.Stage < 1 || history.Attempts < 0 || time.Until(history.Due) > 20*time.Millisecond {
					t.Fatalf("after %d hops: %s with %+v", hop, rec.Topic, history)
				}
				if history.Stage >= len(c.Delays) {
					c.DeadLetter(&rec, after(history, boom()), CreateTime)
					break
				}
				rec = stored(c.Retry(&rec, after(history, boom()), CreateTime))
			}
		}
		equal(t, "the input", fmt.Sprint(headers), before)
	})
}

func BenchmarkRestore(b *testing.B) {
	c, rec := Chain{Group: "billing", Topic: "orders", Delays: ms(1000)}, order()
	waiting, on, now := stored(c.Retry(&rec, after(driver.History{}, boom()), CreateTime)), c.Topics()[0], time.Now()
	b.ReportAllocs()
	for b.Loop() {
		rec = waiting
		c.Restore(&rec, on, now)
	}
}
