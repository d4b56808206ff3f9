package kafka_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// No epoch fences a plain commit, so a late one would overwrite a later transaction's offsets.
func TestOffsetsWithNoOutputsCommitInATransaction(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		r := newRelay(t, c, 0)
		m := newMember(t, r.group, r.in, func(_ context.Context, m message) error {
			if m.Offset%3 == 2 {
				m.Send(hearken.Outgoing{Topic: r.out, Key: m.Key})
			}
			return nil
		})
		m.ExactlyOnce = true
		var plain atomic.Int32
		m.start(brokerOf(c, intercept(func(key kmsg.Key) error {
			if key == kmsg.OffsetCommit {
				plain.Add(1)
			}
			return nil
		})))
		for i, key := range "012345" {
			c.Produce(t, &kgo.Record{Topic: r.in, Key: []byte{byte(key)}})
			c.AwaitCommitted(t, r.group, r.in, 0, int64(i+1))
		}
		m.finish()
		wantKeys(t, c, r.out, []int64{2, 5})
		if n, failed := plain.Load(), m.eventsOf(hearken.EventCommitFailed); n > 0 || len(failed) > 0 {
			t.Errorf("%d plain commits and the failures %v, want none", n, failed)
		}
	})
}

func TestFailedCommitOfOffsetsAloneIsRepeatedWithNoReplay(t *testing.T) {
	t.Parallel()
	r := newRelay(t, kafkatest.Fake(t), 10)
	r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.ProducerFenced, Count: 2})
	m := newMember(t, r.group, r.in, succeed)
	m.ExactlyOnce = true
	m.start(brokerOf(r.cluster))
	r.AwaitCommitted(t, r.group, r.in, 0, 10)
	m.awaitEvent(hearken.EventCommitFailed)
	m.wantOffsets(0, span(0, 10))
}

func TestSlowTransactionNamesItsTimeOut(t *testing.T) {
	t.Parallel()
	const timeout = 100 * time.Millisecond
	r := newRelay(t, kafkatest.Fake(t), 1)
	r.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidProducerEpoch})
	m := r.member(nil).start(brokerOf(r.cluster, kgo.TransactionTimeout(timeout), intercept(func(key kmsg.Key) error {
		if key == kmsg.Produce {
			time.Sleep(2 * timeout) // a slow link
		}
		return nil
	})))
	wantError(t, m.awaitEvent(hearken.EventAborted).Err, "kgo.TransactionTimeout")
}

func TestAbortNamesTheDriverOnce(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		m := newRelay(t, c, 1).member(func(_ message, out *hearken.Outgoing) { out.Topic = "not a name" }).start(brokerOf(c))
		if err := m.awaitEvent(hearken.EventAborted).Err; strings.Count(err.Error(), "kafka: ") != 1 {
			t.Errorf("the error is %q", err)
		}
	})
}
