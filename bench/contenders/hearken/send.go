package main

import (
	"context"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/bench/internal/trial"
	"github.com/hearken-go/hearken/kafka"
)

func exactlyOnce(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	return listen(ctx, job, &hearken.Listener{
		ExactlyOnce: true,
		Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
			m.Send(hearken.Outgoing{Topic: job.Output, Key: m.Key, Body: m.Value})
			meter.Count(m.Partition, m.Offset, int64(len(m.Value)))
			return nil
		}),
	})
}

func publish(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	publisher, err := hearken.NewPublisher(ctx, &kafka.Broker{Seeds: job.Brokers})
	if err != nil {
		return err
	}
	defer publisher.Close()
	return trial.Publish(job, meter,
		func(s trial.Sample) hearken.Outgoing {
			return hearken.Outgoing{Topic: job.Output, Key: s.Key, Body: s.Body}
		},
		func(records []hearken.Outgoing) error { return publisher.Publish(ctx, records...) })
}

func latency(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	publisher, err := hearken.NewPublisher(ctx, &kafka.Broker{Seeds: job.Brokers})
	if err != nil {
		return err
	}
	defer publisher.Close()
	send := func(ctx context.Context, partition int32, body []byte) error {
		return publisher.Publish(ctx, hearken.Outgoing{Topic: job.Topic, Partition: &partition, Body: body})
	}
	return trial.Feed(ctx, job, send, func(ctx context.Context) error {
		return listen(ctx, job, &hearken.Listener{
			Handler: hearken.Each(hearken.Bytes, func(_ context.Context, m hearken.Message[[]byte]) error {
				meter.Arrived(m.Partition, m.Offset, m.Value)
				return nil
			}),
		})
	})
}
