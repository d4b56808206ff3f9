// Pulsar-bare is the cost floor on Pulsar: a hand-written loop on the client. Like
// Hearken it acknowledges each message by itself, and has the broker confirm that.
package main

import (
	"context"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"golang.org/x/sync/errgroup"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

const (
	acksPerList = 2000
	// channelLength replaces the default of 10, with which the client's goroutines mostly wait.
	channelLength = 1000
)

func main() {
	trial.Main(map[string]trial.Func{"drain": drain})
}

func drain(_ context.Context, job trial.Job, meter *trial.Meter) error {
	client, err := pulsar.NewClient(pulsar.ClientOptions{URL: job.Brokers[0], Logger: log.DefaultNopLogger()})
	if err != nil {
		return err
	}
	defer client.Close()
	consumer, err := client.Subscribe(pulsar.ConsumerOptions{
		Topic:                          job.Topic,
		SubscriptionName:               job.Group,
		SubscriptionInitialPosition:    pulsar.SubscriptionPositionEarliest,
		AckWithResponse:                true,
		EnableBatchIndexAcknowledgment: true,
		MessageChannel:                 make(chan pulsar.ConsumerMessage, channelLength),
	})
	if err != nil {
		return err
	}
	defer consumer.Close()

	// The next list is read while the last is confirmed.
	var acking errgroup.Group
	acking.SetLimit(1)
	for left := job.Total(); left > 0; left -= acksPerList {
		ids := make([]pulsar.MessageID, min(left, acksPerList))
		for i := range ids {
			m := <-consumer.Chan()
			meter.CountOrder(m.Payload())
			ids[i] = m.ID()
		}
		acking.Go(func() error { return consumer.AckIDList(ids) })
	}
	return acking.Wait()
}
