package pulsar

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// A dialect builds a listener's dead letters, retries and replies, and names their topics.
type dialect struct{ sub driver.Subscription }

var _ driver.Dialect = (*dialect)(nil)

func newDialect(sub driver.Subscription) *dialect { return &dialect{sub: sub} }

// DeadLetter implements [driver.Dialect].
func (d *dialect) DeadLetter(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	return wire.PulsarDeadLetter(d.deadLetterTopic(rec.Topic), rec, fault, time.Now())
}

func (d *dialect) deadLetterTopic(source string) string {
	return cmp.Or(d.sub.DeadLetter, wire.PulsarDeadLetterTopic(source))
}

// Retry implements [driver.Dialect].
func (d *dialect) Retry(rec *driver.Record, fault *driver.Fault) driver.Outgoing {
	return wire.PulsarRetry(rec, fault, d.sub.Later[fault.History.Stage], time.Now())
}

// Reply implements [driver.Dialect]. A reply with no key gets the request's.
func (*dialect) Reply(request *driver.Record, reply *driver.Outgoing) {
	if topic := driver.LastHeader(request.Headers, replyTopicHeader); len(topic) > 0 {
		reply.Topic, reply.Exchange, reply.Partition = string(topic), "", nil
	}
	if reply.Key == nil {
		reply.Key = bytes.Clone(request.Key)
	}
	if id := driver.LastHeader(request.Headers, correlationHeader); id != nil {
		reply.Headers = withHeader(reply.Headers, correlationHeader, bytes.Clone(id))
	}
}

// A returnTopic is one through which a source's records come back to the group. The broker
// honours a delay only for a Shared or KeyShared subscription.
type returnTopic struct {
	Name string
	wire.PulsarReturn
}

// returns lists the topics that the group reads besides its sources.
func (d *dialect) returns(ctx context.Context, client pulsar.Client) []returnTopic {
	var topics []returnTopic
	for _, source := range d.sub.Topics {
		way := wire.PulsarReturn{Group: d.sub.Group, Source: source}
		for _, name := range d.retryTopics(ctx, client, source) {
			topics = append(topics, returnTopic{Name: name, PulsarReturn: way})
		}
		if !d.sub.NoDeadLetter {
			way.Redrive = true
			topics = append(topics, returnTopic{Name: wire.PulsarRedriveTopic(way.Group, source), PulsarReturn: way})
		}
	}
	return topics
}

// retryTopics names a topic for each delay, and those in which earlier delays may have left
// records. A failed search is only reported, since the present delays work without.
func (d *dialect) retryTopics(ctx context.Context, client pulsar.Client, source string) []string {
	namespace, prefix := wire.PulsarNamespace(wire.PulsarRetryPrefix(d.sub.Group, source))
	names, err := findTopics(ctx, client, namespace, regexp.QuoteMeta(prefix)+`\d+`)
	if err != nil && ctx.Err() == nil {
		event := driver.NewEvent(driver.RiskySetting, "the search for the retry topics of removed delays failed, so any records there wait until the next start", err)
		d.sub.Report(event.At(source, -1, -1))
	}
	for _, delay := range d.sub.Later {
		names = append(names, wire.PulsarRetryTopic(d.sub.Group, source, delay))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// prepare makes the dead-letter and redrive topics keep their messages. A redrive topic is also
// the record of what was sent back, which must outlast the group's acknowledgements.
func (d *dialect) prepare(ctx context.Context, client pulsar.Client) error {
	if d.sub.NoDeadLetter {
		return nil
	}
	var topics []string
	for _, source := range d.sub.Topics {
		topics = append(topics, d.deadLetterTopic(source), wire.PulsarRedriveTopic(d.sub.Group, source))
	}
	slices.Sort(topics)
	var errs []error
	for _, topic := range slices.Compact(topics) {
		errs = append(errs, keep(ctx, client, topic))
	}
	return cmp.Or(ctx.Err(), errors.Join(errs...))
}
