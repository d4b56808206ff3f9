package rabbitmq

import (
	"math"

	amqp "github.com/rabbitmq/amqp091-go"
)

// closeChannel gives back what is unsettled, and nothing that has been acknowledged.
func (f *feed) closeChannel() error {
	if !f.conn.qpid && !f.nature.classic && !f.away { // one that is away has a fresh channel
		f.flushAcks()
	}
	return f.channel.Close()
}

// flushAcks waits for a quorum queue to catch up with the channel, which keeps acknowledgements
// back while the queue is behind, and forgets them when it closes.
//
// Cancelling our consumer would do that too, but would let the next single active consumer
// overtake the messages held here. So one of the lowest priority comes and goes instead, and
// the one message that it may be given goes back behind ours. If that fails, the channel is closed.
func (f *feed) flushAcks() {
	tag := f.consumerTag() + "-flush"
	if f.channel.Qos(1, 0, false) != nil {
		return
	}
	if _, err := f.channel.Consume(f.queue, tag, false, false, false, false, amqp.Table{"x-priority": int32(math.MinInt32)}); err == nil {
		_ = f.channel.Cancel(tag, false)
	}
}
