package rabbitmq

import (
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// queuePoll is how often a queue is looked at: for its backlog, and because Qpid does not say
// when one is deleted.
const queuePoll = 2 * time.Second

func (f *feed) checkQueue() error {
	if f.blind {
		return nil
	}
	state, err := f.scratch.inspect(f.queue)
	if err == nil {
		f.consumer.sub.NoteEnd(f.assignment, f.next+int64(state.Messages))
		f.window.distance.polled(state.Messages > 0)
	}
	if !f.conn.qpid {
		f.blind = replyCode(err) == amqp.AccessRefused
		return nil
	}
	if replyCode(err) == amqp.NotFound || err == nil && state.Consumers == 0 && !f.away {
		return errCancelled
	}
	return err
}

func (s *scratchChannel) inspect(queue string) (state amqp.Queue, err error) {
	err = s.call(func(ch *amqp.Channel) (err error) {
		state, err = ch.QueueDeclarePassive(queue, true, false, false, false, nil)
		return err
	})
	return state, err
}
