package pulsar

import (
	"reflect"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"
)

// A permitKeeper corrects the client's flow control for batches that are partly acknowledged, as
// a partition's last owner leaves them. The broker charges a permit only for each message that
// remains, but the client gives one back for every message. The surplus overfills its queue, which
// blocks the connection, with every ack and every other partition on it.
//
// The client has no call that withholds a permit, so the keeper reaches for its counter.
// Only the connection's reader calls it.
type permitKeeper struct {
	permits *int32 // those that the client has yet to send
	last    place
}

// miscountsPermits is false for a client that may count rightly, or keep its counter elsewhere.
var miscountsPermits = sync.OnceValue(func() bool {
	const client = "github.com/apache/pulsar-client-go"
	miscounting := []string{"v0.20.0", "v0.21.0"}
	build, ok := debug.ReadBuildInfo()
	return !ok || !slices.ContainsFunc(build.Deps, func(m *debug.Module) bool {
		return m.Path == client && (!slices.Contains(miscounting, m.Version) || m.Replace != nil)
	})
})

func keepPermits(o *pulsar.ConsumerOptions) {
	if miscountsPermits() {
		o.Interceptors = append(pulsar.ConsumerInterceptors{&permitKeeper{last: nowhere}}, o.Interceptors...)
	}
}

// BeforeConsume implements [pulsar.ConsumerInterceptor]. It withholds a whole batch's permits and
// returns one for each message that remains, before the client adds those of the others.
func (k *permitKeeper) BeforeConsume(m pulsar.ConsumerMessage) {
	id := m.ID()
	if id.BatchSize() <= 1 {
		return
	}
	if k.permits == nil {
		consumer := reflect.ValueOf(id).Elem().FieldByName("consumer").Elem().Elem()
		k.permits = (*int32)(consumer.FieldByName("availablePermits").Elem().FieldByName("permits").FieldByName("v").Addr().UnsafePointer())
	}
	at, change := placeOf(id), int32(1)
	if at.ledger != k.last.ledger || at.entry != k.last.entry || at.index <= k.last.index {
		change -= id.BatchSize()
	}
	k.last = at
	atomic.AddInt32(k.permits, change)
}

func (*permitKeeper) OnAcknowledge(pulsar.Consumer, pulsar.MessageID)        {}
func (*permitKeeper) OnNegativeAcksSend(pulsar.Consumer, []pulsar.MessageID) {}
