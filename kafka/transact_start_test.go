package kafka_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken/internal/kafkatest"
)

// openClients is a hook that counts them.
type openClients struct{ atomic.Int32 }

func (o *openClients) OnNewClient(*kgo.Client)    { o.Add(1) }
func (o *openClients) OnClientClosed(*kgo.Client) { o.Add(-1) }

func TestAStartThatFailsBetweenItsTransactionalIDsLeavesNoClient(t *testing.T) {
	c := kafkatest.Fake(t, kfake.SeedTopics(1, "orders"))
	c.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.TransactionalIDAuthorizationFailed, Count: -1,
		When: func(req kmsg.Request) bool {
			id := req.(*kmsg.InitProducerIDRequest).TransactionalID
			return id != nil && strings.HasSuffix(*id, ":offsets")
		},
	})
	m := newMember(t, newGroup(), "orders", succeed)
	m.ExactlyOnce = true
	var open openClients
	wantError(t, m.start(brokerOf(c, kgo.WithHooks(&open))).wait(), ":offsets", "denied")
	if n := open.Load(); n != 0 {
		t.Errorf("%d clients are still open", n)
	}
}
