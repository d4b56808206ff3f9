package hearken_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/hearkentest"
)

func TestMiddlewareWrapsEachAttemptOfEveryShape(t *testing.T) {
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, b *hearkentest.Broker) {
				var steps journal[string]
				l := listen(shape(func(ctx context.Context, m message) error {
					steps.add(fmt.Sprint("handle ", ctx.Value(contextKey{})))
					echo(m)
					return map[int]error{1: errBoom}[m.Attempt]
				}))
				layer := func(name string) hearken.Middleware {
					return func(ctx context.Context, call hearken.Call, next func(context.Context) error) error {
						record, attempt := call.Record(call.Len() - 1)
						call.AddHeader("trace", fmt.Append(nil, name, attempt))
						err := next(context.WithValue(ctx, contextKey{}, name))
						steps.add(fmt.Sprintf("%s %s%d %v", name, record.Body, attempt, err))
						return err
					}
				}
				l.Middleware = []hearken.Middleware{layer("outer"), layer("inner")}
				b.Start(t, l).Deliver(records("a")...)

				equal(t, "steps", steps.all(), []string{"handle inner", "inner a1 boom", "outer a1 boom", "handle inner", "inner a2 <nil>", "outer a2 <nil>"})
				equal(t, "the output's headers", fmt.Sprintf("%s", b.Records("out")[0].Headers), "[{trace outer2}]")
			})
		})
	}
}

func TestMiddlewareSeesPanicsAndDecodeErrorsAndCannotRetry(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var seen journal[string]
		l := listen(hearken.Each(hearken.JSON, func(context.Context, hearken.Message[int]) error { panic("oops") }))
		l.Policy.Attempts = 1
		l.Middleware = []hearken.Middleware{func(ctx context.Context, call hearken.Call, next func(context.Context) error) error {
			call.AddHeader("trace", []byte("t"))
			err := next(ctx)
			_, panicked := errors.AsType[*hearken.PanicError](err)
			seen.add(fmt.Sprintf("%v %v %.30v", panicked, errors.Is(err, hearken.ErrDecode), next(ctx)))
			return err
		}}
		b.Start(t, l).Deliver(records("1", "x")...)
		equal(t, "seen", seen.all(), []string{"true false a middleware called next twice", "false true a middleware called next twice"})
		equal(t, "the dead letter's header", string(b.Records(dlt)[1].Header("trace")), "t")
	})
}

func TestDispatchChoosesByHeader(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var calls journal[string]
		handlers := map[string]hearken.Handler{
			"number": hearken.Each(hearken.JSON, func(_ context.Context, m hearken.Message[int]) error {
				calls.add(fmt.Sprint(m.Value + 1))
				return nil
			}),
			"text": hearken.Async(hearken.String, func(_ context.Context, m message, ack hearken.Ack) {
				calls.add(m.Value + "!")
				ack.Done(nil)
			}),
		}
		var outs []hearken.Outgoing
		for _, kind := range []string{"number", "text", "other"} {
			outs = append(outs, hearken.Outgoing{Topic: topic, Body: []byte("1"), Headers: []hearken.Header{{Key: "type", Value: []byte(kind)}}})
		}
		run := b.Start(t, listen(hearken.Dispatch("type", handlers)))
		equal(t, "errors", fmt.Sprint(run.Deliver(outs...)[2].Errs), `[no handler for type "other": there are handlers for number, text]`)
		stop(t, run)

		handlers[""] = handlers["text"]
		b.Start(t, listen(hearken.Dispatch("type", handlers))).Deliver(outs[2])
		equal(t, "calls", calls.all(), []string{"2", "1!", "1!"})
	})
}

func TestMiddlewareSeesWhatThePolicyWill(t *testing.T) {
	bubble(t, func(t *testing.T, b *hearkentest.Broker) {
		var seen journal[string]
		l := listen(hearken.Batch(hearken.String, hearken.BatchLimits{}, func(ctx context.Context, batch []message) error {
			if batch[0].Attempt == 1 {
				<-ctx.Done()
				return errBoom
			}
			return hearken.FailedEach(make([]error, len(batch)))
		}))
		l.Timeout = time.Second
		l.Middleware = []hearken.Middleware{func(ctx context.Context, _ hearken.Call, next func(context.Context) error) error {
			err := next(ctx)
			seen.add(fmt.Sprint(err))
			return err
		}}
		b.Start(t, l).Deliver(records("a")...)
		equal(t, "seen", seen.all(), []string{"the attempt timed out: boom", "<nil>"})
	})
}
