//go:build brokers

package pulsar_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	native "github.com/apache/pulsar-client-go/pulsar"
	"go.uber.org/goleak"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/pulsar"
)

// The stop comes as a consumer is about to subscribe: each in turn, from the first to the last.
func TestAStopDuringASubscribeLeavesNoGoroutine(t *testing.T) {
	const consumers = 7 // the options' check, then a probe, a seat and a link for the topic and for its redrives
	c := sharedCluster(t)
	for last := range int32(consumers) {
		topic := c.newTopic(1)
		before := goleak.IgnoreCurrent()
		ctx, stop := context.WithTimeout(t.Context(), clusterTimeout)
		var made atomic.Int32
		broker := &pulsar.Broker{URL: c.url, Consumer: func(*native.ConsumerOptions) {
			if made.Add(1) > last {
				stop()
			}
		}}
		listener := hearken.Listener{
			Name: memberGroup, Topics: []string{topic}, Logger: slog.New(slog.DiscardHandler),
			Handler: hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error { return nil }),
		}
		if err := listener.Run(ctx, broker); err != nil {
			t.Errorf("stopped at consumer %d: %v", last, err)
		}
		stop()
		goleak.VerifyNone(t, before)
	}
}
