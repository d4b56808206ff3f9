package drivertest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/hearken-go/hearken"
)

func replyCases() []testCase {
	return slices.Concat(
		[]testCase{
			{name: "I13 a publisher's first request is answered", run: firstRequestIsAnswered, needs: Replies},
			{name: "a request is answered after a delay", run: delayedRequestIsAnswered, needs: Replies | Delays},
			{name: "a request gives up by its deadline, and takes no other's reply", run: lateReplyIsDropped, needs: Replies},
			{name: "a reply with no address dead-letters its request", run: unaddressedReplyDeadLetters, needs: Replies},
			{name: "a reply commits with its transaction", run: exactlyOnceReplies, needs: Replies | Transactions},
		},
		vary(testCase{name: "each request gets its own reply, even as a dead letter", needs: Replies}, shapes, requestsGetOwnReplies),
	)
}

func answer(_ context.Context, m message) error {
	m.Reply(hearken.Outgoing{Body: fmt.Append(nil, m.Value, " ", m.Attempt)})
	return nil
}

// wantReply may be called on any goroutine.
func (f *fixture) wantReply(name, body string) {
	f.Helper()
	reply, err := f.publisher.Request(f.bounded(), f.record(0, name))
	f.wantErr("the request "+name, err, nil)
	want(f, "the reply to "+name, string(reply.Body), body)
}

// The answer comes at once, so a publisher that sent before it was positioned would miss it.
func firstRequestIsAnswered(f *fixture) {
	f.start(f.listener(f.each(answer))).await(hearken.EventStarted, 1)
	for _, name := range series("r", 3) {
		f.publisher = f.newPublisher()
		f.wantReply(name, name+" 1")
	}
}

func requestsGetOwnReplies(f *fixture, s shape) {
	l := f.listener(f.handler(s, func(ctx context.Context, m message) error {
		if err := answer(ctx, m); m.Value != "poison" {
			return err
		}
		return errBoom
	}))
	l.Policy.Decide = func(_ context.Context, failure hearken.Failure) hearken.Action {
		if failure.Final {
			failure.Reply(hearken.Outgoing{Body: []byte("sorry")})
		}
		return hearken.Action{}
	}
	f.start(l)

	var callers sync.WaitGroup
	callers.Go(func() { f.wantReply("poison", "sorry") })
	for _, name := range series("r", 20) {
		callers.Go(func() { f.wantReply(name, name+" 1") })
	}
	callers.Wait()
	f.awaitSettled()
	f.wantDeadLetters("poison")
}

func delayedRequestIsAnswered(f *fixture) {
	f.start(f.delaying(f.each(func(ctx context.Context, m message) error {
		if m.Attempt == 1 {
			return errBoom
		}
		return answer(ctx, m)
	}), brief))
	f.wantReply("a", "a 2")
}

func lateReplyIsDropped(f *fixture) {
	givenUp := f.gate()
	f.start(f.listener(f.each(func(ctx context.Context, m message) error {
		if m.Value == "late" {
			givenUp.wait()
		}
		return answer(ctx, m)
	})))
	f.wantReply("a", "a 1")

	ctx, cancel := context.WithTimeout(f.Context(), shortGrace)
	defer cancel()
	f.wantPrompt("Request", func() {
		_, err := f.publisher.Request(ctx, f.record(0, "late"))
		f.wantErr("Request", err, context.DeadlineExceeded)
	})
	givenUp.open()
	f.wantReply("b", "b 1")
}

func unaddressedReplyDeadLetters(f *fixture) {
	f.publish(0, "a")
	f.finish(f.listener(f.each(answer)))
	f.wantAttempts("a", 1)
	f.wantDeadLetters("a")
}

func exactlyOnceReplies(f *fixture) {
	l := f.listener(f.each(answer))
	l.ExactlyOnce = true
	f.start(l)
	f.wantReply("a", "a 1")
	f.awaitSettled()
}
