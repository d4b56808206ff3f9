package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// A browser holds a queue's messages unacknowledged, in handfuls. The client buffers all that
// the broker sends, so only a prefetch bounds the memory, and each prefetch needs a consumer.
// Each has a channel too: closing them one by one is what restores a quorum queue's order.
type browser struct {
	*visit
	queue    string
	handfuls []handful
	largest  int // of the messages so far, in bytes
}

type handful struct {
	channel  *amqp.Channel
	messages int
}

const (
	firstHandful = 16
	handfulBytes = 16 << 20
	maxHandfuls  = 1000

	// silence is how long a consumer waits before it asks whether anything is left.
	silence = 2 * time.Second
)

// browse shows take the first n messages of a queue, and gives them back. It goes to the end even
// if take fails, since a quorum queue would put a part behind the rest.
func (v *visit) browse(queue string, n int, take func(*amqp.Delivery) error) error {
	b := &browser{visit: v, queue: queue}
	var err, failure error
	for more := true; n > 0 && more && err == nil; {
		size := b.nextSize(n)
		more, err = b.grab(size, func(d *amqp.Delivery) {
			if b.largest = max(b.largest, len(d.Body)); failure == nil {
				failure = take(d)
			}
		})
		n -= size
	}
	if err == nil { // or else the connection's end gives them back
		err = b.giveBack()
	}
	return cmp.Or(failure, err)
}

func (b *browser) nextSize(left int) int {
	size := firstHandful
	if len(b.handfuls) > 0 {
		size = handfulBytes / (b.largest + 4*letterOverhead) // headers can hold a stack
	}
	channels := min(maxHandfuls, int(cmp.Or(b.conn.Config.ChannelMax, math.MaxUint16))-1) - len(b.handfuls)
	return min(max(size, left/max(channels, 1)+1), left, math.MaxUint16)
}

// grab takes so many messages, and reports false if the queue had fewer, as when some have expired.
func (b *browser) grab(size int, take func(*amqp.Delivery)) (full bool, _ error) {
	r, err := b.openReader(b.queue, size, nil)
	if err != nil {
		return false, err
	}
	b.handfuls = append(b.handfuls, handful{channel: r.channel})
	held := &b.handfuls[len(b.handfuls)-1].messages
	for waited := time.Duration(0); *held < size; {
		d, err := r.next(silence)
		if err != nil {
			return false, err
		}
		if d != nil {
			take(d)
			*held, waited = *held+1, 0
			continue
		}
		state, err := b.inspect(b.queue)
		if err != nil {
			return false, err
		}
		if state.Consumers > len(b.handfuls) || state.Messages == 0 || b.conn.qpid { // which counts those that we hold
			break
		}
		if waited += silence; waited >= requestTimeout {
			return false, errors.New("it has messages, but the broker delivers none")
		}
	}
	switch state, err := b.inspect(b.queue); {
	case err != nil:
		return false, err
	case state.Consumers > len(b.handfuls):
		return false, errShared
	case *held < size: // its consumer would take what the others give back
		return false, r.channel.Cancel(readerTag, false)
	}
	return true, nil
}

// giveBack returns once the messages are ready again, so that the next look finds them all.
func (b *browser) giveBack() error {
	state, err := b.inspect(b.queue)
	for _, h := range b.handfuls {
		if err = cmp.Or(err, h.channel.Close()); err != nil || b.conn.qpid {
			continue
		}
		want := state.Messages + h.messages // which is never reached if some expire, and that is no error
		err = pollUntil(context.Background(), settlePatience, nil, func() (_ bool, err error) {
			state, err = b.inspect(b.queue)
			return state.Messages >= want, err
		})
	}
	return err
}

// A reader is a consumer that acknowledges nothing, on a channel of its own.
type reader struct {
	channel    *amqp.Channel
	deliveries <-chan amqp.Delivery
}

const readerTag = "hearken-look"

func (v *visit) openReader(queue string, prefetch int, args amqp.Table) (r reader, err error) {
	if r.channel, err = v.conn.Channel(); err != nil {
		return r, err
	}
	if err = r.channel.Qos(prefetch, 0, false); err != nil {
		return r, err
	}
	r.deliveries, err = r.channel.Consume(queue, readerTag, false, false, false, false, args)
	return r, err
}

// next returns nil if nothing comes in time.
func (r reader) next(patience time.Duration) (*amqp.Delivery, error) {
	select {
	case d, open := <-r.deliveries:
		if !open {
			return nil, errCancelled
		}
		return &d, nil
	case <-time.After(patience):
		return nil, nil
	}
}
