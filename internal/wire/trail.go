package wire

import (
	"math"
	"slices"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// A trail is what Spring's retry topics have added to a record and pass on: its origin,
// and a set of headers for each hop. The failure's texts are written afresh each time.

const (
	hopHeaders = 3

	// maxTrailHops is how many hops a trail keeps: its first and its latest. Spring keeps
	// all, but reads only the last.
	maxTrailHops = 16
)

// addSpringHop adds the trail that the record arrived with, and this hop, in Spring's order.
func (l *headerList) addSpringHop(rec *driver.Record, fault *driver.Fault, timestampType string, due int64) {
	trail := fault.History.Trail
	l.addTrail(trail)
	l.addFailure(retryFamily, fault)
	if lastIndex(trail, retryOriginalTopic) < 0 {
		l.addOrigin(retryFamily, rec, fault.Group, timestampType)
	}
	first, ok := readBig(driver.LastHeader(trail, hopTimestamp))
	if !ok {
		first = timestamp(rec)
	}
	l.addBig(hopTimestamp, first)
	l.addInt32(hopAttempts, int32(springDelivery(trail))+1)
	l.addBig(hopDue, due)
	l.addRedrive(fault)
}

func (l *headerList) addTrail(trail []driver.Header) {
	excess := hopHeaders * (1 - maxTrailHops)
	for _, header := range trail {
		if roleOf(header.Key) == retryHop {
			excess++
		}
	}
	seen := 0
	for _, header := range trail {
		role := roleOf(header.Key)
		if role == retryHop {
			seen++
		}
		if role != ours && role != redriven && (role != retryHop || seen <= hopHeaders || seen > hopHeaders+excess) {
			l.headers = append(l.headers, header)
		}
	}
}

// splitTrail parts the headers that a record came with from its latest trail, and drops
// that trail's texts. An earlier trail, of a dead letter that was tried again, is the user's.
func splitTrail(headers []driver.Header) (user, trail []driver.Header) {
	start := max(lastIndex(headers, retryOriginalTopic), 0)
	for start > 0 && retryFamily.describes(headers[start-1].Key) {
		start-- // the first hop's texts precede the origin
	}
	for start < len(headers) && roleOf(headers[start].Key) == foreign {
		start++
	}

	user, trail = slices.Clip(headers[:start]), make([]driver.Header, 0, len(headers)-start)
	previous := ""
	for _, header := range headers[start:] {
		switch role := roleOf(header.Key); {
		case role == retryOrigin || role == retryHop || role == ours || role == redriven,
			header.Key == OriginalGroup && previous == retryOriginalTimestampType: // both families have it
			trail = append(trail, header)
		case !retryFamily.describes(header.Key):
			user = append(user, header)
		}
		previous = header.Key
	}
	return slices.Clip(user), trail
}

// springDelivery is the number that Spring gives to the delivery of a record with this trail.
func springDelivery(trail []driver.Header) int {
	value := driver.LastHeader(trail, hopAttempts)
	n := readFixed(value, 4)
	if len(value) == 1 { // as Spring 2.7 wrote it
		n = int64(value[0])
	}
	if n < 1 || n > math.MaxInt16 {
		return 1
	}
	return int(n)
}

// springHistory takes the trail over.
func (c Chain) springHistory(trail []driver.Header, on RetryTopic, written time.Time) driver.History {
	detach(trail)
	deliveries := springDelivery(trail) - 1
	due, _ := readBig(driver.LastHeader(trail, hopDue))

	// Spring goes by the topic that the record is on, and by the count only to leave a
	// topic that serves several stages or to end the chain early.
	stage := max(deliveries, 1)
	if on.first > 0 && deliveries < len(c.Delays) {
		stage = min(max(deliveries, on.first), on.last)
	}
	return driver.History{
		Attempts: deliveries + asCount(parseTicket(driver.LastHeader(trail, RetryHeader)).extra),
		Stage:    stage,
		Since:    c.firstFailure(trail, written),
		Due:      timeAt(due),
		Trail:    trail,
	}
}

// firstFailure works back from when the first retry was due, as Spring stores no such time.
func (c Chain) firstFailure(trail []driver.Header, written time.Time) time.Time {
	first := slices.IndexFunc(trail, func(h driver.Header) bool { return h.Key == hopDue })
	if first < 0 || len(c.Delays) == 0 {
		return written
	}
	due, _ := readBig(trail[first].Value)
	if since := timeAt(due - millis(c.Delays[0])); since.Before(written) {
		return since
	}
	return written
}
