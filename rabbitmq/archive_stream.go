package rabbitmq

import (
	"context"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// streamOffset is an argument of a consumer, and a header of its deliveries.
	streamOffset = "x-stream-offset"

	streamBurst = 1024

	// emptyStreamPatience is the silence after which a stream is taken to be empty. Its length
	// cannot tell, since the broker updates that only every few seconds.
	emptyStreamPatience = 3 * time.Second
)

// readStream shows take a stream's messages from an offset on, and returns the offset after them.
//
// AMQP does not mark the end. But RabbitMQ sends a new consumer all that it has, up to the
// prefetch, before it answers a cancel. So each burst begins at the last message known, which
// is sure to come, and one that falls short of the prefetch is the last.
func (v *visit) readStream(ctx context.Context, queue string, next int64, take func(*amqp.Delivery) error) (int64, error) {
	for ctx.Err() == nil {
		count, err := v.burst(queue, max(next-1, 0), func(d *amqp.Delivery) error {
			offset, _ := d.Headers[streamOffset].(int64)
			if delete(d.Headers, streamOffset); offset < next {
				return nil
			}
			next = offset + 1
			return take(d)
		})
		switch {
		case err == nil && count == 0 && next > 0: // it has been deleted and declared again
			next = 0
		case err != nil || count < streamBurst:
			return next, err
		}
	}
	return next, ctx.Err()
}

func (v *visit) burst(queue string, from int64, take func(*amqp.Delivery) error) (count int, _ error) {
	r, err := v.openReader(queue, streamBurst, amqp.Table{streamOffset: from})
	if err != nil {
		return 0, err
	}
	first, err := r.next(emptyStreamPatience)
	if err != nil {
		return 0, err
	}
	if err := r.channel.Cancel(readerTag, false); err != nil {
		return 0, err
	}
	if first != nil {
		count, err = 1, take(first)
	}
	for d := range r.deliveries {
		if count++; err == nil {
			err = take(&d)
		}
	}
	if err == nil && r.channel.IsClosed() { // which cuts the deliveries short
		err = amqp.ErrClosed
	}
	return count, errors.Join(err, r.channel.Close())
}
