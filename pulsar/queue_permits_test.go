//go:build brokers

package pulsar_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	native "github.com/apache/pulsar-client-go/pulsar"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/pulsar"
)

// leaveGaps fills a topic with batches, and acknowledges all but the first message of each.
func leaveGaps(t *testing.T, c *cluster, topic string, batches int) {
	const size = 10
	earlier, err := c.client.Subscribe(native.ConsumerOptions{
		Topic: topic, SubscriptionName: memberGroup, AckWithResponse: true, EnableBatchIndexAcknowledgment: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	defer earlier.Close()
	producer := c.producer(native.ProducerOptions{Topic: topic, BatchingMaxMessages: size, BatchingMaxPublishDelay: time.Hour})
	for i := range batches * size {
		producer.SendAsync(t.Context(), &native.ProducerMessage{Payload: []byte(strconv.Itoa(i))}, func(native.MessageID, *native.ProducerMessage, error) {})
	}
	if err := producer.FlushWithCtx(t.Context()); err != nil {
		t.Fatal(err)
	}
	var done []native.MessageID
	for range batches * size {
		if id := await(t, earlier.Chan()).ID(); id.BatchIdx() > 0 {
			done = append(done, id)
		}
	}
	if err := earlier.AckIDList(done); err != nil {
		t.Fatal(err)
	}
}

// Each call waits for the last one's ack, whose answer a flooded connection would hold up.
func TestPartlyAcknowledgedBatchesDoNotBlockTheConnection(t *testing.T) {
	t.Parallel()
	const batches, watched = 300, 10
	for name, order := range map[string]hearken.Order{"ordered": hearken.ByPartition, "unordered": hearken.Unordered} {
		t.Run(name, func(t *testing.T) {
			c := sharedCluster(t)
			topic := c.newTopic(1)
			leaveGaps(t, c, topic, batches)

			var calls atomic.Int32
			turns := make(chan struct{}, watched)
			joinGroup(t, &pulsar.Broker{URL: c.url}, &hearken.Listener{
				Topics: []string{topic}, Order: order, Workers: 1, Buffer: hearken.Buffer{Records: 32},
				Handler: hearken.Each(hearken.JSON, func(context.Context, hearken.Message[int]) error {
					<-turns
					calls.Add(1)
					return nil
				}),
			})
			func() {
				defer close(turns)
				for done := 1; done <= watched; done++ {
					turns <- struct{}{}
					eventually(t, "the next ack", func() bool { return c.backlog(memberGroup, topic) == batches-done })
				}
			}()
			eventually(t, "every message to be acknowledged", func() bool { return c.backlog(memberGroup, topic) == 0 })
			if got := calls.Load(); got != batches {
				t.Errorf("got %d calls, want %d", got, batches)
			}
		})
	}
}
