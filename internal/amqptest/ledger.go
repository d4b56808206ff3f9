package amqptest

import "maps"

// Traffic is what a [Proxy] has seen of one queue. It makes up for AMQP, which has no
// way to ask how many messages are unacknowledged.
type Traffic struct {
	Published int // to the queue by name
	Delivered int // redeliveries included
	Held      int // delivered on a channel that is still open, and not yet answered
	Settled   int // acknowledged, or rejected without a requeue
}

// A ledger follows messages through the frames of every link.
type ledger struct {
	traffic  map[string]Traffic
	channels map[channelID]*channelState
	declared map[string]bool
}

type channelID struct {
	link   *link
	number uint16
}

type channelState struct {
	consumers map[string]string // queues by consumer tag
	held      map[uint64]string // queues by delivery tag
}

func newLedger() *ledger {
	return &ledger{traffic: map[string]Traffic{}, channels: map[channelID]*channelState{}, declared: map[string]bool{}}
}

func (l *ledger) note(f Frame) {
	id, args := channelID{f.link, f.channel}, f.args
	if l.channels[id] == nil {
		l.channels[id] = &channelState{consumers: map[string]string{}, held: map[uint64]string{}}
	}
	ch := l.channels[id]

	const firstFlag, secondFlag = 1, 2
	switch {
	case f.Method == ChannelClose:
		delete(l.channels, id)
	case f.Method == BasicDeliver:
		queue := ch.consumers[args.shortString()]
		ch.held[args.tag()] = queue
		l.count(queue, func(t *Traffic) { t.Delivered++ })
	case !f.FromClient:
	case f.Method == QueueDeclare:
		args.skipReserved()
		if queue, passive := args.shortString(), args.flags()&firstFlag != 0; !passive && queue != "" {
			l.declared[queue] = true
		}
	case f.Method == BasicConsume:
		args.skipReserved()
		queue, consumer := args.shortString(), args.shortString()
		ch.consumers[consumer] = queue
	case f.Method == BasicPublish:
		args.skipReserved()
		if exchange, key := args.shortString(), args.shortString(); exchange == "" {
			l.count(key, func(t *Traffic) { t.Published++ })
		}
	case f.Method == BasicAck, f.Method == BasicNack:
		tag, flags := args.tag(), args.flags()
		l.answer(ch, tag, flags&firstFlag != 0, flags&secondFlag != 0)
	case f.Method == BasicReject:
		l.answer(ch, args.tag(), false, args.flags()&firstFlag != 0)
	}
}

func (l *ledger) answer(ch *channelState, tag uint64, multiple, requeue bool) {
	maps.DeleteFunc(ch.held, func(held uint64, queue string) bool {
		answered := held == tag || multiple && (held < tag || tag == 0)
		if answered && !requeue {
			l.count(queue, func(t *Traffic) { t.Settled++ })
		}
		return answered
	})
}

func (l *ledger) count(queue string, change func(*Traffic)) {
	traffic := l.traffic[queue]
	change(&traffic)
	l.traffic[queue] = traffic
}

// forget drops the channels of a link that has ended.
func (l *ledger) forget(ended *link) {
	maps.DeleteFunc(l.channels, func(id channelID, _ *channelState) bool { return id.link == ended })
}

func (l *ledger) of(queue string) Traffic {
	traffic := l.traffic[queue]
	for _, ch := range l.channels {
		for _, from := range ch.held {
			if from == queue {
				traffic.Held++
			}
		}
	}
	return traffic
}
