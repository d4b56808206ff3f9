package wire

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/hearken-go/hearken/driver"
)

// The headers of Spring AMQP's RepublishMessageRecoverer.
const (
	amqpMessage    = "x-exception-message"
	amqpTrace      = "x-exception-stacktrace"
	amqpExchange   = "x-original-exchange"
	amqpRoutingKey = "x-original-routingKey"
)

// The headers that say what Spring's do not. failureHeader is a [ticket], and its version
// covers the others, which are text.
const (
	failureHeader = "hearken_failure"
	amqpQueue     = "hearken_queue"
	amqpListener  = "hearken_listener"
	amqpClass     = "hearken_exception_class"
	amqpCause     = "hearken_exception_cause"
)

// AMQPTexts names the headers that [Shorten] may cut, the least useful first.
func AMQPTexts() []string { return []string{amqpTrace, amqpMessage, amqpCause, amqpClass} }

// AMQPFailure returns the headers that describe the failure of a message, which reached
// the queue by the exchange and routing key given. All are text.
func AMQPFailure(queue, exchange, routingKey string, fault *driver.Fault, now time.Time) []driver.Header {
	t := ticket{attempts: int64(fault.Attempts), since: fault.Since.UnixMilli(), failed: now.UnixMilli()}
	if fault.Key {
		t.badKey = 1
	}
	var list headerList
	list.addText(amqpMessage, newText(fault.Message, maxMessage))
	list.addText(amqpTrace, newText(fault.Trace, maxTrace))
	list.add(amqpExchange, []byte(exchange))
	list.add(amqpRoutingKey, []byte(routingKey))
	list.add(failureHeader, t.appendTo(nil))
	list.add(amqpQueue, []byte(queue))
	list.addText(amqpListener, newText(fault.Group, maxName))
	list.addText(amqpClass, newText(fault.Class, maxName))
	list.addText(amqpCause, newText(fault.Cause, maxName))
	return list.headers
}

// ExplainAMQP is [Explain] for a message that Hearken or Spring republished or, failing
// that, one that RabbitMQ dead-lettered. All three keep the message's timestamp.
func ExplainAMQP(headers []driver.Header, timestamp time.Time) (Explanation, bool) {
	g, ok := glanceAMQP(headers, timestamp)
	return g.Explanation(), ok
}

func glanceAMQP(headers []driver.Header, timestamp time.Time) (Glimpse, bool) {
	has := func(key string) bool { return lastIndex(headers, key) >= 0 }
	get := func(key string) []byte { return driver.LastHeader(headers, key) }
	death := func(last, first string) []byte {
		if value := get(last); len(value) > 0 {
			return value
		}
		return get(first)
	}

	g := Glimpse{source: source{partition: -1, offset: -1, time: timestamp}}
	if !has(amqpMessage) && !has(amqpExchange) && !has(failureHeader) {
		g.topic = death("x-last-death-queue", "x-first-death-queue")
		g.Message = death("x-last-death-reason", "x-first-death-reason")
		g.Failed = latestDeath(get("x-death"))
		return g, len(g.topic) > 0
	}

	t := parseTicket(get(failureHeader))
	g.topic, g.group = get(amqpQueue), get(amqpListener)
	g.Class, g.Cause, g.Message, g.Trace = get(amqpClass), get(amqpCause), get(amqpMessage), get(amqpTrace)
	g.KeyAtFault, g.Failed = t.badKey == 1, timeAt(t.failed)
	if g.Failed.IsZero() {
		g.Failed = latestDeath(get("x-death"))
	}
	if len(g.topic) == 0 && len(get(amqpExchange)) == 0 { // the default exchange routes by the queue's name
		g.topic = get(amqpRoutingKey)
	}
	return g, true
}

// latestDeath reads the time from an x-death header, whose text is JSON. It is zero if there is none.
func latestDeath(header []byte) time.Time {
	if len(header) == 0 {
		return time.Time{}
	}
	var deaths []struct{ Time time.Time } // the latest first
	if json.Unmarshal(header, &deaths) != nil || len(deaths) == 0 {
		return time.Time{}
	}
	return deaths[0].Time
}

// FormatHistory returns the value of [RetryHeader] for a message whose wait the broker times.
func FormatHistory(h driver.History) string {
	return string(ticket{attempts: int64(h.Attempts), stage: int64(h.Stage), since: h.Since.UnixMilli()}.appendTo(nil))
}

// ParseHistory reads what [FormatHistory] wrote. What is missing or damaged is zero.
func ParseHistory(value string) driver.History {
	t := parseTicket([]byte(value))
	return driver.History{Attempts: asCount(t.attempts), Stage: asCount(t.stage), Since: timeAt(t.since)}
}

// DelayQueue names the queue in which a queue's messages wait for a delay.
func DelayQueue(queue string, delay time.Duration) string {
	return queue + retryInfix + strconv.FormatInt(millis(delay), 10)
}

// DelayOf reverses [DelayQueue], in whole milliseconds. It reports false for any other name.
func DelayOf(queue, name string) (time.Duration, bool) {
	digits, hasPrefix := strings.CutPrefix(name, queue+retryInfix)
	ms, isNumber := parseNumber(digits)
	return time.Duration(ms) * time.Millisecond, hasPrefix && isNumber
}
