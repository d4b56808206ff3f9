package kafka_test

import (
	"context"
	"encoding/binary"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/kafka"
)

// A tappedConn shows the test each request. An error from a tap loses the answer.
type tappedConn struct {
	net.Conn
	tap  func(kmsg.Key) error
	lost atomic.Pointer[error]
}

// intercept calls tap before each request is sent.
func intercept(tap func(kmsg.Key) error) kgo.Opt {
	return kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &tappedConn{Conn: conn, tap: tap}, nil
	})
}

func (c *tappedConn) Write(request []byte) (int, error) {
	if err := c.tap(kmsg.Key(binary.BigEndian.Uint16(request[4:]))); err != nil {
		c.lost.Store(&err)
	}
	return c.Conn.Write(request)
}

func (c *tappedConn) Read(answer []byte) (int, error) {
	n, err := c.Conn.Read(answer)
	if lost := c.lost.Load(); lost != nil {
		return 0, *lost
	}
	return n, err
}

// The stale member is frozen with its offsets about to go, so only the broker can stop it.
func TestStaleMemberIsFenced(t *testing.T) {
	eachProtocol(t, func(t *testing.T, c *cluster, broker *kafka.Broker) {
		if c.Fake != nil && strings.Contains(t.Name(), "server-side") {
			t.Skip("kfake cannot evict a member of such a group")
		}
		r := newRelay(t, c, 10)
		var produced, frozen atomic.Bool
		stalled, thawed := make(chan struct{}), make(chan struct{})
		thaw := sync.OnceFunc(func() { close(thawed) })
		defer thaw()
		stale := *broker
		stale.Options = append([]kgo.Opt{kgo.InstanceID("stale"), intercept(func(key kmsg.Key) error {
			if key == kmsg.Produce {
				produced.Store(true)
			}
			if key == kmsg.TxnOffsetCommit && produced.Load() && !frozen.Swap(true) {
				close(stalled)
			}
			if frozen.Load() {
				<-thawed
			}
			return nil
		})}, broker.Options...)
		a := r.member(nil).start(&stale)
		receive(t, stalled)

		evict := kmsg.NewPtrLeaveGroupRequest()
		evict.Group, evict.Members = r.group, []kmsg.LeaveGroupRequestMember{{InstanceID: new("stale")}}
		_, err := evict.RequestWith(t.Context(), c.Client(t))
		must(t, err)
		b := r.member(nil).start(broker)
		c.AwaitCommitted(t, r.group, r.in, 0, 10)

		thaw()
		a.awaitEvent(hearken.EventAborted)
		b.finish()
		c.Produce(t, &kgo.Record{Topic: r.in, Key: []byte("10")})
		r.want(11)
	})
}
