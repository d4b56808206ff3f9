package kafka_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/kafkatest"
)

// A wait for each of these topics in turn would outlast the test's patience.
func TestRequestsThatNameMissingReplyTopicsAreDeadLettered(t *testing.T) {
	t.Parallel()
	const lost = 100
	for _, exactlyOnce := range []bool{false, true} {
		t.Run(fmt.Sprint("ExactlyOnce ", exactlyOnce), func(t *testing.T) {
			t.Parallel()
			kafkatest.Each(t, func(t *testing.T, c *cluster) {
				r := newRelay(t, c, 0)
				request := func(i int, replyTopic string) *kgo.Record {
					return &kgo.Record{Topic: r.in, Key: []byte(strconv.Itoa(i)), Headers: []kgo.RecordHeader{{Key: "kafka_replyTopic", Value: []byte(replyTopic)}}}
				}
				var requests []*kgo.Record
				for i := range lost {
					requests = append(requests, request(i, fmt.Sprint(r.out, "-gone-", i/2)))
				}
				c.Produce(t, append(requests, request(lost, r.out))...)
				m := newMember(t, r.group, r.in, func(_ context.Context, m message) error {
					m.Reply(hearken.Outgoing{})
					return nil
				})
				m.ExactlyOnce = exactlyOnce
				m.start(brokerOf(c))
				c.AwaitCommitted(t, r.group, r.in, 0, lost+1)
				wantKeys(t, c, r.out, []int64{lost})
				if n := len(awaitRecords(t, c, r.in+"-dlt", lost)); n != lost {
					t.Errorf("%d dead letters, want %d", n, lost)
				}
			})
		})
	}
}
