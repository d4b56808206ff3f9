package wire

import (
	"cmp"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// Retry builds the record that brings rec back after Delays[fault.History.Stage]. rec
// is from the chain's source topic or from [Chain.Restore]. The result shares its bytes.
//
// In a chain of our own, rec's headers stay as they are, even those of an earlier dead
// letter. [RetryHeader] marks their end, and the kafka_dlt family follows.
func (c Chain) Retry(rec *driver.Record, fault *driver.Fault, timestampType string) driver.Outgoing {
	to := c.topicFor(fault.History.Stage)
	due := unixMilliUp(time.Now().Add(to.Delay))
	list := headerList{headers: without(rec.Headers, func(key string) bool { return key == RetryHeader })}
	if c.Spring != nil {
		list.addSpringHop(rec, fault, timestampType, due)
		if extra := fault.Attempts - springDelivery(fault.History.Trail); extra > 0 {
			list.addTicket(ticket{extra: int64(extra)})
		}
		return forward(rec, to.Name, list.headers)
	}

	list.addTicket(ticket{
		attempts: int64(fault.Attempts),
		stage:    int64(fault.History.Stage) + 1,
		due:      due,
		delay:    to.Delay.Milliseconds(),
		since:    fault.Since.UnixMilli(),
	})
	list.addFailure(deadLetterFamily, fault)
	list.addOrigin(deadLetterFamily, rec, fault.Group, timestampType)
	list.addRedrive(fault)
	return forward(rec, to.Name, list.headers)
}

// DeadLetter builds the dead letter of a record such as [Chain.Retry] takes. Under
// Spring's names it is one more hop, in the family of Spring's retry topics.
func (c Chain) DeadLetter(rec *driver.Record, fault *driver.Fault, timestampType string) driver.Outgoing {
	if c.Spring == nil {
		return DeadLetter(rec, fault, timestampType)
	}
	// What an earlier trip left would be mistaken for this one, and pile up.
	inherited, _ := splitTrail(rec.Headers)
	list := headerList{headers: without(inherited, func(key string) bool { return roleOf(key).isText() || key == RetryHeader || key == RedriveHeader })}
	list.addSpringHop(rec, fault, timestampType, time.Now().UnixMilli())
	return forward(rec, c.DeadLetterTopic(), list.headers)
}

// Restore turns a record of one of the chain's retry topics back into the one that was
// first received, and returns its history. It writes to neither the old header slice nor
// its values. fetched is when this process first saw the record.
//
// A record whose headers are damaged or missing waits for the topic's delay and goes on
// from there. If its origin is unknown it gets the source's topic and a negative offset,
// which no record of the source has.
func (c Chain) Restore(rec *driver.Record, on RetryTopic, fetched time.Time) driver.History {
	var (
		history driver.History
		from    []driver.Header // those that name the origin
	)
	if c.Spring != nil {
		rec.Headers, from = splitTrail(rec.Headers)
		history = c.springHistory(from, on, rec.Time)
	} else {
		rec.Headers, from = splitOwn(rec.Headers)
		history = c.ownHistory(from, on)
	}
	c.recallRedrive(&history, driver.LastHeader(from, RedriveHeader))
	if len(rec.Headers) == 0 {
		rec.Headers = nil
	}

	written := cmp.Or(rec.Time, fetched)
	history.Since = cmp.Or(history.Since, written)
	history.Due = dueAt(history.Due, written, fetched, on)

	if source := readOrigin(from); string(source.topic) == c.Topic && source.partition >= 0 && source.offset >= 0 {
		rec.Partition, rec.Offset, rec.Time = source.partition, source.offset, source.time
	} else {
		rec.Offset = -1 - rec.Offset
	}
	rec.Topic = c.Topic
	return history
}

// splitOwn parts the headers that a record came with from those that [Chain.Retry] added.
func splitOwn(headers []driver.Header) (user, added []driver.Header) {
	start := lastIndex(headers, RetryHeader)
	if start < 0 {
		return headers, nil
	}
	user, added = slices.Clip(headers[:start]), headers[start:]
	for _, header := range added {
		if roleOf(header.Key) == foreign { // from Policy.Forward or a client's hook
			user = append(user, header)
		}
	}
	return slices.Clip(user), added
}

func (c Chain) ownHistory(added []driver.Header, on RetryTopic) driver.History {
	t := parseTicket(driver.LastHeader(added, RetryHeader))
	return driver.History{
		Attempts: asCount(t.attempts),
		Stage:    cmp.Or(asCount(t.stage), on.first, len(c.Delays), 1),
		Since:    timeAt(t.since),
		Due:      timeAt(t.due),
	}
}

// dueAt trusts a stamp only up to the delay after the fetch, since the writer's clock
// may be ahead (I9).
func dueAt(stamp, written, fetched time.Time, on RetryTopic) time.Time {
	delay := on.Delay
	switch {
	case stamp.IsZero():
		stamp = written.Add(delay).Add(time.Millisecond) // a record's time is rounded down
	case delay == 0 && on.first == 0:
		delay = stamp.Sub(written) // the name of a stray topic did not tell
	}
	if latest := fetched.Add(delay); latest.Before(stamp) {
		return latest
	}
	return stamp
}

func unixMilliUp(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }

// lastMilli is the end of the year 9999. Later times are damage, and could overflow.
const lastMilli = 253_402_300_799_999

// timeAt is the zero Time for a number that is no plausible stamp.
func timeAt(unixMilli int64) time.Time {
	if unixMilli <= 0 || unixMilli > lastMilli {
		return time.Time{}
	}
	return time.UnixMilli(unixMilli)
}
