package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// printTotals uses a plain AMQP client, so that nothing is taken on the listener's word.
func printTotals(url string, w *Worker, out io.Writer) error {
	return withChannel(url, func(ch *amqp.Channel) error {
		waiting, err := peek(ch, waitingQueues(w)...)
		if err != nil {
			return err
		}
		letters, err := peek(ch, deadLetterQueue(w))
		if err != nil {
			return err
		}
		var lines []string
		for _, letter := range letters {
			lines = append(lines, fmt.Sprintf("    %s  %s\n", letter.Headers[idHeader], letter.Headers["x-exception-message"]))
		}
		slices.Sort(lines)
		fmt.Fprintf(out, "\nRead back from the broker:\n  waiting       %d\n  dead letters  %d\n%s",
			len(waiting), len(letters), strings.Join(lines, ""))
		return nil
	})
}

// peek acks nothing, so the messages go back when the channel closes.
func peek(ch *amqp.Channel, queues ...string) (messages []amqp.Delivery, err error) {
	for _, queue := range queues {
		for {
			message, found, err := ch.Get(queue, false)
			if err != nil {
				return nil, fmt.Errorf("read %s: %w", queue, err)
			}
			if !found {
				break
			}
			messages = append(messages, message)
		}
	}
	return messages, nil
}

func deleteQueues(url string, w *Worker) error {
	return withChannel(url, func(ch *amqp.Channel) error {
		for _, queue := range append(waitingQueues(w), deadLetterQueue(w)) {
			if _, err := ch.QueueDelete(queue, false, false, false); err != nil {
				return fmt.Errorf("delete %s: %w", queue, err)
			}
		}
		return nil
	})
}

// waitingQueues names the worker's queue, and the one that Hearken creates for each delay.
func waitingQueues(w *Worker) []string {
	queues := []string{w.Queue}
	for _, delay := range w.Later {
		queues = append(queues, fmt.Sprintf("%s.retry.%d", w.Queue, delay.Milliseconds()))
	}
	return queues
}

func deadLetterQueue(w *Worker) string { return w.Queue + "-dlt" }

func withChannel(url string, use func(*amqp.Channel) error) error {
	conn, err := amqp.Dial(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	return use(ch)
}
