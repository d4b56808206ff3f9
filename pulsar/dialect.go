package pulsar

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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

// returns lists the topics that the group reads besides its sources. The retry topic is among
// them even with no delays, since earlier settings may have left records there.
func (d *dialect) returns() []returnTopic {
	var topics []returnTopic
	for _, source := range d.sub.Topics {
		way := wire.PulsarReturn{Group: d.sub.Group, Source: source}
		topics = append(topics, returnTopic{Name: wire.PulsarRetryTopic(way.Group, source), PulsarReturn: way})
		if !d.sub.NoDeadLetter {
			way.Redrive = true
			topics = append(topics, returnTopic{Name: wire.PulsarRedriveTopic(way.Group, source), PulsarReturn: way})
		}
	}
	return topics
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
