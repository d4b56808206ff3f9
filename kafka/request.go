package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/wire"
)

// mostPending is how many requests may await a reply at once. More wait their turn.
const mostPending = 10_000

// Reply implements [driver.Dialect].
func (*consumer) Reply(request *driver.Record, reply *driver.Outgoing) { wire.Reply(request, reply) }

// Request implements [driver.Producer].
func (p *producer) Request(ctx context.Context, request driver.Outgoing) (driver.Record, error) {
	replyTopic, err := p.listenForReply(ctx, request)
	if err != nil {
		return driver.Record{}, fmt.Errorf("kafka: %w", err)
	}
	request, id := wire.Request(request, replyTopic)
	pending, closed := p.inbox.pending, p.conn.Context().Done()
	select {
	case pending.places <- struct{}{}:
		defer func() { <-pending.places }()
	case <-ctx.Done():
		return driver.Record{}, fmt.Errorf("kafka: %d other requests await their replies: %w", mostPending, ctx.Err())
	}
	answer := pending.add(string(id), replyTopic)
	defer pending.remove(string(id))

	if errs := p.Publish(ctx, []driver.Outgoing{request}); errs != nil {
		return driver.Record{}, errs[0]
	}
	select {
	case a := <-answer:
		return a.reply, a.err
	case <-ctx.Done():
		err = ctx.Err()
	case <-closed:
		err = kgo.ErrClientClosed
	}
	return driver.Record{}, fmt.Errorf("kafka: no reply on topic %q: %w", replyTopic, err)
}

// listenForReply returns the topic of the request's reply, once none there can be missed.
func (p *producer) listenForReply(ctx context.Context, request driver.Outgoing) (string, error) {
	// This comes first, so that a misspelt topic leaves no reply topic behind.
	addressed := parcel{Write: driver.Write{Outgoing: request}}
	if err := p.address(ctx, &addressed); err != nil {
		return "", err
	}
	topic := cmp.Or(p.set.replyTopic, addressed.Topic+"-replies")
	if topic == addressed.Topic {
		return "", refused(errors.New("a request to the reply topic would be its own reply: name another in Broker.ReplyTopic"))
	}
	return topic, p.inbox.listen(ctx, topic)
}

// pendingRequests are those that await a reply, by correlation id.
type pendingRequests struct {
	places chan struct{} // holds a token for each

	mu   sync.Mutex
	byID map[string]pendingRequest
}

type pendingRequest struct {
	replyTopic string
	answer     chan answer // has room for the one that it gets
}

type answer struct {
	reply driver.Record
	err   error
}

func newPendingRequests() *pendingRequests {
	return &pendingRequests{places: make(chan struct{}, mostPending), byID: map[string]pendingRequest{}}
}

func (p *pendingRequests) add(id, replyTopic string) <-chan answer {
	p.mu.Lock()
	defer p.mu.Unlock()
	request := pendingRequest{replyTopic, make(chan answer, 1)}
	p.byID[id] = request
	return request.answer
}

func (p *pendingRequests) remove(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.byID, id)
}

func (p *pendingRequests) none() bool { return len(p.places) == 0 }

// deliver drops a reply that is late, repeated or another publisher's.
func (p *pendingRequests) deliver(record *kgo.Record) {
	var reply driver.Record
	readRecord(record, &reply)
	id := driver.LastHeader(reply.Headers, wire.CorrelationHeader)
	p.mu.Lock()
	defer p.mu.Unlock()
	if request, ok := p.byID[string(id)]; ok {
		delete(p.byID, string(id))
		detach(&reply)
		request.answer <- answer{reply: reply}
	}
}

// fail ends the requests whose replies would come on the topic.
func (p *pendingRequests) fail(replyTopic string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, request := range p.byID {
		if request.replyTopic == replyTopic {
			delete(p.byID, id)
			request.answer <- answer{err: err}
		}
	}
}
