package hearken

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/engine"
)

// problems collects what is wrong with a listener's settings, to report it all at once.
type problems []error

func (p *problems) when(wrong bool, format string, args ...any) {
	if wrong {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (l *Listener) check(broker Broker) error {
	var p problems
	p.when(broker == nil, "the Broker is nil: pass one, such as &kafka.Broker{Seeds: ...}")
	p.when(strings.TrimSpace(l.Name) == "", "Name is empty: set it to the consumer group")
	p.when(strings.TrimSpace(l.Name) != l.Name, "Name %q begins or ends with white space: remove it", l.Name)
	p.when(len(l.Topics) == 0 && l.Pattern == nil && len(l.Partitions) == 0, "Topics is empty: name at least one, or set Pattern or Partitions")
	p.when(len(l.Partitions) > 0 && (len(l.Topics) > 0 || l.Pattern != nil), "Partitions is set beside Topics or Pattern: use the one or the others")
	for _, part := range l.Partitions {
		p.when(part.Topic == "" || part.ID < 0, "Partitions has %+v: give each a topic and an ID from 0", part)
	}
	start := l.Start.position
	p.when(start.Kind == driver.AtOffset && start.Offset < 0, "Start is AtOffset(%d): use an offset from 0, Earliest or Latest", start.Offset)
	p.when(slices.ContainsFunc(l.Middleware, func(m Middleware) bool { return m == nil }), "Middleware has a nil entry: remove it")
	p.when(!(l.RateLimit >= 0), "RateLimit is %v: use a positive number of records a second, or zero for no limit", l.RateLimit)
	p.when(l.IdleAfter < 0, "IdleAfter is %v: use a positive duration, or zero for no idle events", l.IdleAfter)
	p.when(slices.Contains(l.topics(), ""), "Topics has an empty name: remove it")
	p.when(l.Order > Unordered, "Order is %d: use ByPartition, ByKey or Unordered", l.Order)
	p.when(l.Key != nil && l.Order != ByKey, "Key is set, which only Order: ByKey uses: set that, or remove Key")

	p.when(l.Workers < 0, "Workers is %d: use a positive number, or zero for the default", l.Workers)
	p.when(tooShort(l.Timeout), "Timeout is %v: use a duration of at least 1 ms, or zero for none", l.Timeout)
	p.when(tooShort(l.Grace), "Grace is %v: use a duration of at least 1 ms, or zero for %v", l.Grace, defaultGrace)
	p.when(l.Buffer.Records < 0, "Buffer.Records is %d: use a positive number, or zero for the default", l.Buffer.Records)
	p.when(l.Buffer.Bytes < 0, "Buffer.Bytes is %d: use a positive number, or zero for the default", l.Buffer.Bytes)
	p.when(l.Commit.Every < 0, "Commit.Every is %v: use a positive duration, or zero for the default", l.Commit.Every)

	l.Handler.check(&p, l.Buffer.withDefaults())
	l.Policy.check(&p, append(l.topics(), convert(l.Partitions, func(part Partition) string { return part.Topic })...))
	return errors.Join(p...)
}

// tooShort is true of a negative duration, and of a number with no unit: Timeout: 5.
func tooShort(d time.Duration) bool { return d != 0 && d < time.Millisecond }

func (h Handler) check(p *problems, buffer Buffer) {
	p.when(h.shape.Bind == nil, "Handler is not set: make one with hearken.Each, Batch or Async")
	p.when(h.problem != nil, "%w", h.problem)
	limits := h.shape.Batch
	if limits == nil {
		return
	}
	p.when(limits.Size < 0, "BatchLimits.Size is %d: use a positive number, or zero for the default", limits.Size)
	p.when(limits.Bytes < 0, "BatchLimits.Bytes is %d: use a positive number, or zero for no limit", limits.Bytes)
	p.when(limits.Wait < 0, "BatchLimits.Wait is %v: use a positive duration, or zero for no wait", limits.Wait)
	p.when(limits.Size > buffer.Records, "BatchLimits.Size is %d, but Buffer.Records holds %d: lower the one or raise the other", limits.Size, buffer.Records)
	p.when(limits.Size > buffer.Bytes/engine.RecordOverhead, "BatchLimits.Size is %d, but Buffer.Bytes holds %d at %d bytes a record: lower the one or raise the other",
		limits.Size, buffer.Bytes/engine.RecordOverhead, engine.RecordOverhead)
	p.when(limits.Bytes > buffer.Bytes, "BatchLimits.Bytes is %d, but Buffer.Bytes holds %d: lower the one or raise the other", limits.Bytes, buffer.Bytes)
}

func (policy *Policy) check(p *problems, topics []string) {
	p.when(policy.Attempts < Forever, "Policy.Attempts is %d: use a positive number, Forever, or zero for %d", policy.Attempts, defaultAttempts)
	p.when(policy.Breaker.After < Never, "Policy.Breaker.After is %d: use a positive number, Never, or zero for %d", policy.Breaker.After, defaultBreakAfter)
	p.when(policy.Crashes < Never, "Policy.Crashes is %d: use a positive number, Never, or zero for %d", policy.Crashes, defaultCrashes)
	for i, delay := range policy.Later {
		p.when(delay < time.Millisecond, "Policy.Later[%d] is %v: use a duration of at least 1 ms, such as 30 * time.Second", i, delay)
	}
	deadLetter := strings.TrimSpace(policy.DeadLetter)
	p.when(deadLetter != "" && slices.Contains(topics, deadLetter), "Policy.DeadLetter %q is also in Topics, so a bad record would circle for ever: name another topic", deadLetter)
}
