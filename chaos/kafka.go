package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/kafka"
)

const kafkaSettings = "Kafka: 3 nodes, 3 replicas, 2 in sync, a node's session 4 s; 12 partitions; a member's session 3 s, " +
	"heartbeat 300 ms; transaction time-out 4 s, checked every second."

var kafkaScript = script{"kafka-cluster", 3, []string{"KAFKA_EXTRA=transaction.abort.timed.out.transaction.cleanup.interval.ms=1000"}}

type kafkaVenue struct {
	seeds []string
	topic string
}

func openKafka(address, topic string) venue { return kafkaVenue{strings.Split(address, ","), topic} }

func outputsOf(topic string) string     { return topic + "-out" }
func deadLettersOf(topic string) string { return topic + "-dlt" }

func (v kafkaVenue) sources() []string { return []string{v.topic} }

func (v kafkaVenue) broker() hearken.Broker {
	return &kafka.Broker{Seeds: v.seeds, Options: []kgo.Opt{
		kgo.SessionTimeout(3 * time.Second),
		kgo.HeartbeatInterval(300 * time.Millisecond),
		kgo.TransactionTimeout(4 * time.Second),
	}}
}

// create leaves the dead-letter topic to the listener.
func (v kafkaVenue) create(ctx context.Context) error {
	publisher, err := hearken.NewPublisher(ctx, &kafka.Broker{Seeds: v.seeds, Topics: []kafka.Topic{
		{Name: v.topic, Partitions: partitions},
		{Name: outputsOf(v.topic), Partitions: partitions},
	}})
	if err != nil {
		return err
	}
	return publisher.Close()
}

func (v kafkaVenue) readBack(ctx context.Context) (written, error) {
	deadLetters, deadErr := v.readCommitted(ctx, deadLettersOf(v.topic))
	outputs, err := v.readCommitted(ctx, outputsOf(v.topic))
	return written{deadLetters, outputs}, errors.Join(deadErr, err)
}

// readCommitted reads a topic to its present end, waiting for open transactions. A missing one is empty.
func (v kafkaVenue) readCommitted(ctx context.Context, topic string) (numbers []int, err error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(v.seeds...), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords()) // a marker may be the last record
	if err != nil {
		return nil, err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	topics, err := admin.ListTopics(ctx)
	if err != nil || !topics.Has(topic) {
		return nil, err
	}
	ends, err := admin.ListEndOffsets(ctx, topic)
	if err := errors.Join(err, ends.Error()); err != nil {
		return nil, err
	}
	unread := map[int32]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			unread[end.Partition] = end.Offset
		}
	})
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for r := range fetches.RecordsAll() {
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
			if r.Attrs.IsControl() {
				continue
			}
			number, err := numberOf(r.Value)
			if err != nil {
				return nil, err
			}
			numbers = append(numbers, number)
		}
	}
	return numbers, nil
}
