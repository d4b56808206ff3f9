package pulsar

import (
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
)

const (
	// shortestQueue keeps a small Buffer from costing a round trip for every small message.
	shortestQueue = 16

	// leastQueueBytes keeps a small Buffer from costing a new link for a few messages.
	leastQueueBytes = 1 << 20

	// regrowAfter is how many messages must be small before a shortened queue grows again.
	regrowAfter = 10_000

	// slack is how far sizes must move for a queue to be refitted, so that this is rare.
	slack = 4
)

// A queueGauge weighs the client's queue of one link. That queue counts only messages, and its
// length is fixed when the link opens, so the gauge says when a link of another length is due.
// The client's own scaling is no use: it never releases most of the memory that it books for a
// batch, and producers wait on the same account.
type queueGauge struct {
	length, longest int
	budget          int           // in bytes
	misfit          chan struct{} // closed when wanted is set

	mu           sync.Mutex
	queued, seen load // seen restarts every regrowAfter messages
	wanted       int  // the length for the next link
}

type load struct{ messages, bytes int }

func (l *load) add(messages, bytes int) { l.messages, l.bytes = l.messages+messages, l.bytes+bytes }

// newQueueGauge gives the queues of all partitions half a Buffer. A length of 0 means the longest.
func newQueueGauge(w window, length int) *queueGauge {
	longest := max(w.records, shortestQueue)
	if length == 0 {
		length = longest
	}
	return &queueGauge{length: length, longest: longest, budget: max(w.bytes*windowsPerBuffer/2, leastQueueBytes), misfit: make(chan struct{})}
}

// watch puts the gauge in a consumer's options, unless the user has chosen the length.
func (g *queueGauge) watch(o *pulsar.ConsumerOptions) {
	if o.ReceiverQueueSize == g.length {
		o.Interceptors = append(pulsar.ConsumerInterceptors{g}, o.Interceptors...)
	}
	// The channel adds to the queue, so it shrinks with it.
	o.MessageChannel = make(chan pulsar.ConsumerMessage, min(cap(o.MessageChannel), max(o.ReceiverQueueSize, 0)/2))
}

// BeforeConsume implements [pulsar.ConsumerInterceptor]. The client calls it as a message enters its queue.
func (g *queueGauge) BeforeConsume(m pulsar.ConsumerMessage) {
	size := weigh(m)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queued.add(1, size)
	g.seen.add(1, size)
	switch {
	case g.wanted != 0:
	case g.queued.bytes > g.budget:
		// A producer's batch comes whole, however short the queue, so it alone is no reason.
		if length := g.fit(g.queued); length <= g.length/2 {
			g.want(length)
		}
	case g.seen.messages >= regrowAfter:
		if length := g.fit(g.seen); length >= slack*g.length {
			g.want(length)
		}
		g.seen = load{}
	}
}

func (*queueGauge) OnAcknowledge(pulsar.Consumer, pulsar.MessageID)        {}
func (*queueGauge) OnNegativeAcksSend(pulsar.Consumer, []pulsar.MessageID) {}

// took notes that a message has left the queue.
func (g *queueGauge) took(m pulsar.Message) {
	size := weigh(m)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queued.add(-1, -size)
}

// fit returns the length that suits messages like these.
func (g *queueGauge) fit(like load) int {
	mean := max(like.bytes/like.messages, 1)
	return min(max(g.budget/slack/mean, 1), g.longest)
}

func (g *queueGauge) want(length int) {
	g.wanted = length
	close(g.misfit)
}

func weigh(m pulsar.Message) int {
	size := len(m.Payload()) + len(m.Key())
	for key, value := range m.Properties() {
		size += len(key) + len(value)
	}
	return size
}
