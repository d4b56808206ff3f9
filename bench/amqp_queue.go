package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/bench/internal/trial"
)

// An orderQueue is the fixture of workloads that consume a durable classic queue of orders.
type orderQueue struct {
	url                        string
	conn                       *amqp.Connection
	channel                    *amqp.Channel
	name, deadLetters, scratch string
	orders                     sequence
	poisoned                   bool // faulty orders must end as dead letters
}

func consumeQueue(_ context.Context, b *bench, w workload) (fixture, error) {
	return newOrderQueue(b, w)
}

func newOrderQueue(b *bench, w workload) (q *orderQueue, err error) {
	name := uniqueName()
	q = &orderQueue{
		url: b.address(), poisoned: w.task == "poison",
		name: name, deadLetters: name + "-dlt", scratch: name + "-scratch",
	}
	if q.orders, err = b.sequence(w.data); err != nil {
		return nil, err
	}
	if q.conn, err = amqp.Dial(q.url); err != nil {
		return nil, fmt.Errorf("connect to RabbitMQ: %w", err)
	}
	b.cleanUps = append(b.cleanUps, func(context.Context) error { return errors.Join(q.delete(), q.conn.Close()) })
	if q.channel, err = q.conn.Channel(); err != nil {
		return nil, err
	}
	return q, q.channel.Confirm(false)
}

func (q *orderQueue) queues() []string { return []string{q.name, q.deadLetters, q.scratch} }

// delete has a channel of its own, since an error may have closed the other.
func (q *orderQueue) delete() error {
	channel, err := q.conn.Channel()
	if err != nil {
		return err
	}
	defer channel.Close()
	for _, name := range q.queues() {
		if _, err := channel.QueueDelete(name, false, false, false); err != nil {
			return fmt.Errorf("delete queue %s: %w", name, err)
		}
	}
	return nil
}

func (q *orderQueue) stage(ctx context.Context) (trial.Job, error) {
	for _, name := range q.queues() {
		if _, err := q.channel.QueueDeclare(name, true, false, false, false, amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeClassic}); err != nil {
			return trial.Job{}, fmt.Errorf("declare queue %s: %w", name, err)
		}
	}
	if err := q.publish(ctx, q.name, q.orders); err != nil {
		return trial.Job{}, fmt.Errorf("fill queue %s: %w", q.name, err)
	}
	debug.FreeOSMemory() // now, so that our collector does not compete with the contender
	job := q.orders.job(q.url, q.name, q.name)
	job.DeadLetters, job.Scratch = q.deadLetters, q.scratch
	return job, nil
}

// publish returns once the broker has confirmed every body, as a persistent message.
func (q *orderQueue) publish(ctx context.Context, queue string, bodies [][]byte) (err error) {
	confirms := make([]*amqp.DeferredConfirmation, len(bodies))
	for i, body := range bodies {
		message := amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body}
		if confirms[i], err = q.channel.PublishWithDeferredConfirmWithContext(ctx, "", queue, false, false, message); err != nil {
			return err
		}
	}
	for _, confirm := range confirms {
		if acked, err := confirm.WaitContext(ctx); !acked {
			return errors.Join(errors.New("a message was not confirmed"), err)
		}
	}
	return nil
}

func (q *orderQueue) verify(_ context.Context, job trial.Job, r trial.Report) error {
	queue, err := q.channel.QueueDeclarePassive(q.name, true, false, false, false, nil)
	if err != nil {
		return err
	}
	if err := q.orders.audit(job, r, queue.Messages); err != nil {
		return err
	}
	if err := q.checkDeadLetters(len(q.orders) - queue.Messages); err != nil {
		return err
	}
	return q.delete()
}

// checkDeadLetters wants one for each order that failed and is among the first acked, and none for another.
func (q *orderQueue) checkDeadLetters(acked int) error {
	unseen := make(map[string]int) // places, by body
	for place, body := range q.orders {
		if q.poisoned && trial.Faulty(body) {
			unseen[string(body)] = place
		}
	}
	for {
		letter, found, err := q.channel.Get(q.deadLetters, true)
		if err != nil {
			return err
		}
		if !found {
			break
		}
		if _, ok := unseen[string(letter.Body)]; !ok {
			return fmt.Errorf("a dead letter is repeated or not faulty: %s", letter.Body)
		}
		delete(unseen, string(letter.Body))
	}
	for _, place := range unseen {
		if place < acked {
			return fmt.Errorf("order %d is acknowledged with no dead letter", place)
		}
	}
	return nil
}
