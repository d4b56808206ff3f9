package main

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/rabbitmq"
)

const (
	rabbitQueues   = 4
	rabbitSettings = "RabbitMQ: 1 node; 4 quorum queues with a single active consumer; heartbeat 1 s."
)

var rabbitScript = script{name: "rabbitmq", nodes: 1}

type rabbitVenue struct {
	url    string
	queues []string
	taken  written // reading a queue empties it
}

func openRabbit(url, topic string) venue {
	v := &rabbitVenue{url: url}
	for shard := range rabbitQueues {
		v.queues = append(v.queues, fmt.Sprint(topic, "-", shard))
	}
	return v
}

func (v *rabbitVenue) sources() []string { return v.queues }

func (v *rabbitVenue) create(context.Context) error { return nil }

func (v *rabbitVenue) broker() hearken.Broker {
	b := &rabbitmq.Broker{URL: v.url, Config: amqp.Config{Heartbeat: time.Second}}
	for _, name := range v.queues {
		b.Queues = append(b.Queues, rabbitmq.Queue{Name: name, Type: rabbitmq.Quorum, Args: amqp.Table{"x-single-active-consumer": true}})
	}
	return b
}

func (v *rabbitVenue) readBack(ctx context.Context) (written, error) {
	connection, err := amqp.Dial(v.url)
	if err != nil {
		return v.taken, err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { _ = connection.CloseDeadline(time.Now()) })()
	channel, err := connection.Channel()
	if err != nil {
		return v.taken, err
	}
	for _, queue := range v.queues {
		if err := v.takeDeadLetters(channel, queue); err != nil {
			return v.taken, err
		}
	}
	return v.taken, nil
}

func (v *rabbitVenue) takeDeadLetters(channel *amqp.Channel, queue string) error {
	for {
		letter, found, err := channel.Get(deadLettersOf(queue), true)
		if err != nil || !found {
			return err
		}
		number, err := numberOf(letter.Body)
		if err != nil {
			return err
		}
		v.taken.deadLetters = append(v.taken.deadLetters, number)
	}
}
