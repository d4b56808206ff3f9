// Watermill is its router over its Kafka subscriber, which handles one record of
// each partition at a time and so keeps key order too.
package main

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"
	"github.com/goccy/go-json"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// lastAckTime is the wait before closing, since the subscriber drops an ack that is on its way.
const lastAckTime = 250 * time.Millisecond

func main() {
	trial.Main(map[string]trial.Func{"drain": drain, "json": decodeJSON, "poison": poison, "retry": retry, "sleep": sleep})
}

func drain(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return route(ctx, job, func(r record) error {
		meter.Count(r.partition, r.offset, int64(len(r.body)))
		return nil
	})
}

func decodeJSON(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return route(ctx, job, func(r record) error {
		var order trial.Order
		if err := json.Unmarshal(r.body, &order); err != nil {
			return err
		}
		meter.Count(r.partition, r.offset, order.AmountCents)
		return nil
	})
}

func poison(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	config := kafka.DefaultSaramaSyncPublisherConfig()
	config.Version = sarama.MaxVersion
	config.Producer.RequiredAcks = sarama.WaitForAll
	publisher, err := kafka.NewPublisher(kafka.PublisherConfig{
		Brokers:               job.Brokers,
		Marshaler:             kafka.DefaultMarshaler{},
		OverwriteSaramaConfig: config,
	}, watermill.NopLogger{})
	if err != nil {
		return err
	}
	defer publisher.Close()
	poisonQueue, err := middleware.PoisonQueue(publisher, job.DeadLetters)
	if err != nil {
		return err
	}
	return route(ctx, job, func(r record) error {
		meter.Count(r.partition, r.offset, int64(len(r.body)))
		if trial.Faulty(r.body) {
			return trial.ErrFaulty
		}
		return nil
	}, poisonQueue)
}

func retry(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	policy := middleware.Retry{MaxRetries: 4, InitialInterval: job.Backoff, MaxInterval: job.Backoff, Multiplier: 1}
	return route(ctx, job, func(r record) error {
		if err := meter.FailOnce(r.key, r.offset, r.body); err != nil {
			return err
		}
		meter.CountKeyed(r.partition, r.key, r.offset, int64(len(r.body)))
		return nil
	}, policy.Middleware)
}

func sleep(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return route(ctx, job, func(r record) error {
		time.Sleep(job.Sleep)
		meter.CountKeyed(r.partition, r.key, r.offset, int64(len(r.body)))
		return nil
	})
}

// A record is a message with what the subscriber keeps of it in its context.
type record struct {
	partition int32
	offset    int64
	key, body []byte
}

func recordOf(m *message.Message) record {
	r := record{body: m.Payload}
	r.partition, _ = kafka.MessagePartitionFromCtx(m.Context())
	r.offset, _ = kafka.MessagePartitionOffsetFromCtx(m.Context())
	r.key, _ = kafka.MessageKeyFromCtx(m.Context())
	return r
}

func route(ctx context.Context, job trial.Job, handle func(record) error, middlewares ...message.HandlerMiddleware) error {
	config := kafka.DefaultSaramaSubscriberConfig()
	config.Version = sarama.MaxVersion
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	subscriber, err := kafka.NewSubscriber(kafka.SubscriberConfig{
		Brokers:               job.Brokers,
		ConsumerGroup:         job.Group,
		Unmarshaler:           kafka.DefaultMarshaler{},
		OverwriteSaramaConfig: config,
	}, watermill.NopLogger{})
	if err != nil {
		return err
	}
	router, err := message.NewRouter(message.RouterConfig{}, watermill.NopLogger{})
	if err != nil {
		return err
	}
	router.AddMiddleware(middlewares...)
	router.AddConsumerHandler(job.Task, job.Topic, subscriber, func(m *message.Message) error { return handle(recordOf(m)) })

	stopped := make(chan error, 1)
	go func() { stopped <- router.Run(context.WithoutCancel(ctx)) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	time.Sleep(lastAckTime)
	// The subscriber first, because the router would not wait for its last commit.
	return errors.Join(subscriber.Close(), router.Close(), <-stopped)
}
