// Amqp-bare is the cost floor on RabbitMQ: a hand-written amqp091-go loop with no safety.
package main

import (
	"context"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

const (
	prefetch       = 2000
	messagesPerAck = 250
	// heldPerWorker keeps a worker busy though keys fall unevenly.
	heldPerWorker = 10
)

func main() {
	trial.Main(map[string]trial.Func{"drain": drain, "poison": poison, "sleep": sleep})
}

func drain(_ context.Context, job trial.Job, meter *trial.Meter) error {
	return consume(job, prefetch, new(errgroup.Group), func(d amqp.Delivery, last bool) error {
		meter.CountOrder(d.Body)
		if last || d.DeliveryTag%messagesPerAck == 0 {
			return d.Ack(true)
		}
		return nil
	})
}

// poison goes on reading while an ack waits for the dead letters that it covers to be confirmed.
func poison(_ context.Context, job trial.Job, meter *trial.Meter) error {
	conn, err := amqp.Dial(job.Brokers[0])
	if err != nil {
		return err
	}
	defer conn.Close()
	publisher, err := conn.Channel()
	if err != nil {
		return err
	}
	if err := publisher.Confirm(false); err != nil {
		return err
	}

	var acking errgroup.Group
	var letters []*amqp.DeferredConfirmation
	turn := make(chan struct{})
	close(turn)
	return consume(job, prefetch, &acking, func(d amqp.Delivery, last bool) error {
		meter.CountOrder(d.Body)
		if trial.Faulty(d.Body) {
			letter, err := publisher.PublishWithDeferredConfirm("", job.DeadLetters, false, false,
				amqp.Publishing{DeliveryMode: amqp.Persistent, Body: d.Body})
			if err != nil {
				return err
			}
			letters = append(letters, letter)
		}
		if last || d.DeliveryTag%messagesPerAck == 0 {
			turn, letters = ackInTurn(&acking, turn, letters, d), nil
		}
		return nil
	})
}

// ackInTurn acks up to d once turn is closed and the letters are confirmed. It returns the next turn.
func ackInTurn(acking *errgroup.Group, turn chan struct{}, letters []*amqp.DeferredConfirmation, d amqp.Delivery) chan struct{} {
	next := make(chan struct{})
	acking.Go(func() error {
		defer close(next)
		<-turn
		for _, letter := range letters {
			if !letter.Wait() {
				return errors.New("a dead letter was not confirmed")
			}
		}
		return d.Ack(true)
	})
	return next
}

// sleep keeps key order by giving each key to one goroutine, which acks its own messages.
func sleep(_ context.Context, job trial.Job, meter *trial.Meter) error {
	var workers errgroup.Group
	lanes := make([]chan *amqp.Delivery, job.Workers)
	for i := range lanes {
		lanes[i] = make(chan *amqp.Delivery, heldPerWorker*heldPerWorker)
		workers.Go(func() (err error) {
			for d := range lanes[i] {
				time.Sleep(job.Sleep)
				meter.CountOrder(d.Body)
				err = errors.Join(err, d.Ack(false))
			}
			return err
		})
	}
	return consume(job, heldPerWorker*job.Workers, &workers, func(d amqp.Delivery, last bool) error {
		lanes[trial.Customer(trial.KeyOf(d.Body))%len(lanes)] <- &d
		if last {
			for _, lane := range lanes {
				close(lane)
			}
		}
		return nil
	})
}

// consume hands each of the job's messages to handle, and disconnects once acking is done.
func consume(job trial.Job, prefetch int, acking *errgroup.Group, handle func(d amqp.Delivery, last bool) error) error {
	conn, err := amqp.Dial(job.Brokers[0])
	if err != nil {
		return err
	}
	defer conn.Close()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	defer channel.Close() // waits for the broker to take the acks
	if err := channel.Qos(prefetch, 0, false); err != nil {
		return err
	}
	deliveries, err := channel.Consume(job.Topic, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	total := uint64(job.Total())
	for d := range deliveries {
		last := d.DeliveryTag == total
		if err := handle(d, last); err != nil {
			return err
		}
		if last {
			return acking.Wait()
		}
	}
	return amqp.ErrClosed
}
