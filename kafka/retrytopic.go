package kafka

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// retryMargin is the least time that a due record waits for a listener that is down.
const retryMargin = 7 * 24 * time.Hour

func (p *provisioner) ensureRetry(ctx context.Context, retry *retryTopic) error {
	const role = "retry topic"
	source := p.topics[retry.chain.Topic]
	topic, err := p.ensure(ctx, role, retrySpec(retry, source), source)
	if topic == nil {
		return err
	}
	if err := topic.check(role, kmsg.ACLOperationRead); err != nil {
		return err
	}
	if kept, err := strconv.ParseInt(topic.configs["retention.ms"], 10, 64); err == nil && kept >= 0 && kept <= retry.Delay.Milliseconds() {
		return fmt.Errorf("%s %q has retention.ms=%d, so a record may expire before its delay of %v is over: raise it to %d",
			role, topic.name, kept, retry.Delay, retention(retry.Delay))
	}
	p.warn(role, topic, risks(topic, "retries", []string{"retention.bytes"}, source))
	return nil
}

// retrySpec is a topic that can hold any record of the source, until long after it is due.
func retrySpec(retry *retryTopic, source *topicInfo) Topic {
	spec := deadLetterSpec(retry.Name, source)
	spec.Configs["retention.ms"] = strconv.FormatInt(retention(retry.Delay), 10)
	return spec
}

// retention is in milliseconds.
func retention(delay time.Duration) int64 {
	return delay.Milliseconds() + max(delay, retryMargin).Milliseconds()
}
