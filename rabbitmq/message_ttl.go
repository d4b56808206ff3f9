package rabbitmq

import (
	"strconv"
	"time"
)

// AMQP leaves the meaning of the expiration property open. RabbitMQ takes it for a number of
// milliseconds to live, and Qpid for the Unix time of death, so that it drops at once a
// message with RabbitMQ's kind.

// maxTTL is the longest that RabbitMQ accepts, for a message or a queue.
const maxTTL = 10 * 365 * 24 * time.Hour

func formatTTL(ttl time.Duration) string {
	if ttl == 0 {
		return ""
	}
	return strconv.FormatInt(max(ttl.Milliseconds(), 0), 10)
}

// parseTTL is zero for an expiration that is absent or invalid.
func parseTTL(expiration string) time.Duration {
	if expiration == "" {
		return 0
	}
	ms, err := strconv.ParseInt(expiration, 10, 64)
	if err != nil || ms < 0 || ms > maxTTL.Milliseconds() {
		return 0
	}
	return max(time.Duration(ms)*time.Millisecond, time.Nanosecond)
}

// receivedTTL reads either broker's expiration: every time since 1980 exceeds maxTTL.
func receivedTTL(expiration string) time.Duration {
	if ttl := parseTTL(expiration); ttl != 0 || expiration == "" {
		return ttl
	}
	ms, err := strconv.ParseInt(expiration, 10, 64)
	if err != nil || ms < 0 {
		return 0
	}
	return min(max(time.Until(time.UnixMilli(ms)), time.Nanosecond), maxTTL)
}

// qpidExpiration is when a message that is sent now expires.
func qpidExpiration(ttl time.Duration) string {
	if ttl == 0 {
		return ""
	}
	return strconv.FormatInt(time.Now().Add(ttl).UnixMilli(), 10)
}
