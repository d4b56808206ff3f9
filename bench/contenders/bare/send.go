package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

const (
	// A transaction takes in polls for transactionTime, as Hearken's does.
	transactionTime = 100 * time.Millisecond
	// transactionBuffer is more than a poll holds, so that Produce seldom waits.
	transactionBuffer = 250_000
)

func exactlyOnce(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	session, err := kgo.NewGroupTransactSession(
		kgo.SeedBrokers(job.Brokers...), kgo.ConsumerGroup(job.Group), kgo.ConsumeTopics(job.Topic),
		kgo.TransactionalID(job.Group), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.DefaultProduceTopic(job.Output), kgo.MaxBufferedRecords(transactionBuffer),
	)
	if err != nil {
		return err
	}
	defer session.Close()

	for ctx.Err() == nil {
		if err := transact(ctx, session, meter); err != nil {
			return err
		}
	}
	return nil
}

func transact(ctx context.Context, session *kgo.GroupTransactSession, meter *trial.Meter) error {
	if err := session.Begin(); err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	sent := kgo.AbortingFirstErrPromise(session.Client())
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < transactionTime; {
		fetches := session.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for r := range fetches.RecordsAll() {
			session.Produce(lasting, &kgo.Record{Key: r.Key, Value: r.Value}, sent.Promise())
			meter.Count(r.Partition, r.Offset, int64(len(r.Value)))
		}
	}
	if err := cmp.Or(session.Client().Flush(lasting), sent.Err()); err != nil {
		return err
	}
	committed, err := session.End(lasting, kgo.TryCommit)
	if err == nil && !committed {
		return errors.New("a transaction was aborted")
	}
	return err
}

// publish lingers only in a batch, where that keeps the first record from leaving
// alone. ProduceSync ends the wait once it has queued the last.
func publish(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	options := []kgo.Opt{kgo.SeedBrokers(job.Brokers...), kgo.DefaultProduceTopic(job.Output)}
	if job.PerCall == 1 {
		options = append(options, kgo.ProducerLinger(0))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	return trial.Publish(job, meter,
		func(s trial.Sample) *kgo.Record { return kgo.KeySliceRecord(s.Key, s.Body) },
		func(records []*kgo.Record) error { return client.ProduceSync(ctx, records...).FirstErr() })
}

func latency(ctx context.Context, job trial.Job, meter *trial.Meter) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(job.Brokers...), kgo.ProducerLinger(0), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	send := func(ctx context.Context, partition int32, body []byte) error {
		return client.ProduceSync(ctx, &kgo.Record{Topic: job.Topic, Partition: partition, Value: body}).FirstErr()
	}
	return trial.Feed(ctx, job, send, func(ctx context.Context) error {
		return poll(ctx, job, func(records []*kgo.Record) error {
			for _, r := range records {
				meter.Arrived(r.Partition, r.Offset, r.Value)
			}
			return nil
		})
	})
}
