// Amqp-watermill is Watermill's router over its AMQP subscriber, which handles one
// message at a time and so keeps key order.
package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

const prefetch = 2000

func main() {
	trial.Main(map[string]trial.Func{"drain": drain, "poison": poison, "sleep": sleep})
}

func drain(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return route(ctx, job, func(m *message.Message) error {
		meter.CountOrder(m.Payload)
		return nil
	})
}

func poison(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	config := amqp.NewDurableQueueConfig(job.Brokers[0])
	config.Publish.ConfirmDelivery = true
	config.Publish.ChannelPoolSize = 1 // the default opens a channel for each message
	publisher, err := amqp.NewPublisher(config, watermill.NopLogger{})
	if err != nil {
		return err
	}
	defer publisher.Close()
	poisonQueue, err := middleware.PoisonQueue(publisher, job.DeadLetters)
	if err != nil {
		return err
	}
	return route(ctx, job, func(m *message.Message) error {
		meter.CountOrder(m.Payload)
		if trial.Faulty(m.Payload) {
			return trial.ErrFaulty
		}
		return nil
	}, poisonQueue)
}

func sleep(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return route(ctx, job, func(m *message.Message) error {
		time.Sleep(job.Sleep)
		meter.CountOrder(m.Payload)
		return nil
	})
}

func route(ctx context.Context, job trial.Job, handle message.NoPublishHandlerFunc, middlewares ...message.HandlerMiddleware) error {
	config := amqp.NewDurableQueueConfig(job.Brokers[0])
	config.Consume.Qos.PrefetchCount = prefetch
	subscriber, err := amqp.NewSubscriber(config, watermill.NopLogger{})
	if err != nil {
		return err
	}
	router, err := message.NewRouter(message.RouterConfig{}, watermill.NopLogger{})
	if err != nil {
		return err
	}
	acked := make(chan struct{})
	router.AddMiddleware(lastMessage(ctx, acked))
	router.AddMiddleware(middlewares...)
	router.AddConsumerHandler(job.Task, job.Topic, subscriber, handle)

	stopped := make(chan error, 1)
	go func() { stopped <- router.Run(context.WithoutCancel(ctx)) }()
	select {
	case err := <-stopped:
		return err
	case <-acked:
	}
	return errors.Join(subscriber.Close(), router.Close(), <-stopped)
}

// lastMessage handles nothing after the message during which ctx ends, and closes
// acked once that one is, since closing the subscriber drops an ack that is on its way.
func lastMessage(ctx context.Context, acked chan<- struct{}) message.HandlerMiddleware {
	var over atomic.Bool
	return func(next message.HandlerFunc) message.HandlerFunc {
		return func(m *message.Message) ([]*message.Message, error) {
			settled := m.Context() // the subscriber ends it after its ack or nack
			if over.Load() {
				<-settled.Done()
				return nil, settled.Err()
			}
			outputs, err := next(m)
			if ctx.Err() != nil {
				over.Store(true)
				context.AfterFunc(settled, func() { close(acked) })
			}
			return outputs, err
		}
	}
}
