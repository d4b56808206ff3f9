package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/amqptest"
)

func openPublisher(t *testing.T, b Broker) *publisher {
	t.Helper()
	s, err := b.settings()
	if err != nil {
		t.Fatal(err)
	}
	p, err := newPublisher(t.Context(), s, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func toQueue(queue, body string) driver.Outgoing {
	return driver.Outgoing{Topic: queue, Body: []byte(body)}
}

func mustPublish(t *testing.T, p *publisher, records ...driver.Outgoing) {
	t.Helper()
	if errs := p.Publish(t.Context(), records); errs != nil {
		t.Fatal(errors.Join(errs...))
	}
}

// failsAlone publishes a bad record between two good ones, and returns its error.
func failsAlone(t *testing.T, server *amqptest.Server, p *publisher, bad driver.Outgoing) error {
	t.Helper()
	queue, pool := server.Queue(t, nil), p.pool
	mustPublish(t, p, toQueue(queue, "first"))
	errs := p.Publish(t.Context(), []driver.Outgoing{toQueue(queue, "before"), bad, toQueue(queue, "after")})
	if len(errs) != 3 || errs[0] != nil || errs[1] == nil || errs[2] != nil {
		t.Fatalf("got %v, want only the second to fail", errs)
	}
	wantSame(t, "the queue", server.Bodies(t, queue), []string{"first", "before", "after"})
	wantSame(t, "the connection is closed", pool.conn.IsClosed(), false)
	return errs[1]
}

func TestBadRecordFailsAlone(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		p, queue := openPublisher(t, Broker{URL: server.URL}), server.Queue(t, nil)
		refused := badRecords(queue)
		if !server.Qpid {
			refused["user_id"] = driver.Outgoing{Topic: queue, Headers: Properties{UserID: "nobody"}.Headers()}
			refused["message size"] = driver.Outgoing{Topic: queue, Body: make([]byte, 17<<20)}
			refused["CC"] = driver.Outgoing{Topic: queue, Headers: Typed("CC", 1)}
		}
		for mention, bad := range refused {
			wantRefusal(t, failsAlone(t, server, p, bad), mention)
		}

		for mention, lost := range map[string]driver.Outgoing{"404": {Exchange: amqptest.Name("missing")}, "312": {Topic: amqptest.Name("missing")}} {
			if err := failsAlone(t, server, p, lost); errors.Is(err, driver.ErrRefused) || !strings.Contains(err.Error(), mention) {
				t.Errorf("got %v, want a %s that may pass", err, mention)
			}
		}
		mustPublish(t, p, driver.Outgoing{Topic: amqptest.Name("missing"), Optional: true})
	})
}

func TestExchangeThatVanishesFailsOnlyItsOwn(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		p, queue := openPublisher(t, Broker{URL: server.URL}), server.Queue(t, nil)
		doomed := driver.Outgoing{Exchange: server.Exchange(t, amqp.ExchangeFanout), Optional: true}
		mustPublish(t, p, doomed, toQueue(queue, "first"))
		server.Do(t, "delete the exchange", func(ch *amqp.Channel) error { return ch.ExchangeDelete(doomed.Exchange, false, false) })

		errs := p.Publish(t.Context(), []driver.Outgoing{toQueue(queue, "before"), doomed, toQueue(queue, "after")})
		if len(errs) != 3 || errs[0] != nil || replyCode(errs[1]) != amqp.NotFound || errs[2] != nil {
			t.Errorf("got %v, want only the second to fail", errs)
		}
		wantSame(t, "the queue, repeats aside", slices.Compact(server.Bodies(t, queue)), []string{"first", "before", "after"})
	})
}

func TestPipelinedReturnsFindTheirMessages(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		p, queue, exchange := openPublisher(t, Broker{URL: server.URL}), server.Queue(t, nil), server.Exchange(t, amqp.ExchangeHeaders)
		server.Do(t, "bind", func(ch *amqp.Channel) error {
			return ch.QueueBind(queue, "", exchange, false, amqp.Table{"x-match": "all", "third": "0"})
		})
		records := make([]driver.Outgoing, 600)
		for i := range records {
			records[i] = driver.Outgoing{Exchange: exchange, Body: []byte("same"), Headers: Typed("third", fmt.Sprint(i%3))}
		}
		errs := p.Publish(t.Context(), records)
		for i := range records {
			if errors.Is(errs[i], errUnroutable) != (i%3 != 0) {
				t.Fatalf("record %d: got %v", i, errs[i])
			}
		}
		server.AwaitReady(t, queue, len(records)/3)
	})
}

func TestReturnIsNeverLeftForTheNextPublish(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		p, queue := openPublisher(t, Broker{URL: server.URL}), server.Queue(t, nil)
		lost := []driver.Outgoing{toQueue(amqptest.Name("missing"), "v")}
		for range 200 {
			if err := errors.Join(p.Publish(t.Context(), lost)...); !errors.Is(err, errUnroutable) {
				t.Fatalf("got %v, want a return", err)
			}
		}
		mustPublish(t, p, toQueue(queue, "v"))
	})
}

func TestHeadersThatJustFitAreAccepted(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		p, queue := openPublisher(t, Broker{URL: server.URL, Config: amqp.Config{FrameSize: 8192}}), server.Queue(t, nil)
		out := driver.Outgoing{Topic: queue, Body: []byte("v"), Headers: append(Properties{Priority: 1, AppID: "a"}.Headers(), Typed("pad", "")...)}
		size, _, _ := mustMessage(t, driver.Write{Outgoing: out}).measure()
		pad := &out.Headers[len(out.Headers)-1].Value
		*pad = make([]byte, 8192-size)
		mustPublish(t, p, out)
		*pad = append(*pad, 0)
		wantRefusal(t, failsAlone(t, server, p, out), "pad")
	})
}

func TestConcurrentCallersOutnumberTheChannels(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		p, queue := openPublisher(t, Broker{URL: server.URL, Config: amqp.Config{ChannelMax: 8}}), server.Queue(t, nil)
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() {
				if errs := p.Publish(t.Context(), []driver.Outgoing{toQueue(queue, "v")}); errs != nil {
					t.Error(errs)
				}
			})
		}
		callers.Wait()
		server.AwaitReady(t, queue, 100)
	})
}

func TestPublisherReconnectsAndRedeclares(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		queue := server.QueueName(t)
		p := openPublisher(t, Broker{URL: server.URL, Queues: []Queue{{Name: queue}}})
		server.Delete(t, queue)
		p.pool.conn.sever()
		mustPublish(t, p, toQueue(queue, "v"))
		wantSame(t, "the queue", server.Bodies(t, queue), []string{"v"})

		p.Close()
		wantSame(t, "after Close", p.Publish(t.Context(), []driver.Outgoing{toQueue(queue, "v")}), []error{errPublisherClosed})
	})
}

func TestRequestOutlastsANeighboursBadMessage(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		p, queue := openPublisher(t, Broker{URL: server.URL}), server.Queue(t, nil)
		ctx, cancel := context.WithTimeout(t.Context(), amqptest.Patience)
		defer cancel()
		var caller sync.WaitGroup
		caller.Go(func() {
			if reply, err := p.Request(ctx, toQueue(queue, "ping")); err != nil || string(reply.Body) != "pong" {
				t.Errorf("got %q, %v, want pong", reply.Body, err)
			}
		})
		request := nextDelivery(t, server, queue)
		if p.Publish(ctx, []driver.Outgoing{{Exchange: amqptest.Name("missing")}}) == nil {
			t.Error("a missing exchange took a message")
		}
		answer := func(replyTo string) {
			request.ReplyTo = replyTo
			rec, _ := recordOf(request, queue, 0)
			reply := driver.Outgoing{Body: []byte("pong")}
			new(dialect).Reply(&rec, &reply)
			mustPublish(t, p, reply)
		}
		answer(request.ReplyTo)
		caller.Wait()

		for _, gone := range []string{request.ReplyTo, directReplyTo + ".nonsense", amqptest.Name("missing"), amqptest.Name("missing") + "/key"} {
			answer(gone)
		}
	})
}
