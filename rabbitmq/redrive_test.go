package rabbitmq_test

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/amqptest"
)

// die makes a dead letter of each body, and leaves the listener stopped.
func (s *scenario) die(bodies ...string) {
	s.Helper()
	s.alwaysFail()
	stop := s.start()
	s.publish(bodies...)
	s.awaitAcks(len(bodies))
	stop()
}

func (s *scenario) redrive(index *deadletter.Index, options deadletter.RedriveOptions) (deadletter.Progress, error) {
	s.Helper()
	plan, err := index.PlanRedrive(s.Context(), deadletter.Filter{}, options)
	s.check(err)
	return plan.Run(s.Context(), nil)
}

func (s *scenario) mustRedrive(options deadletter.RedriveOptions) {
	s.Helper()
	_, err := s.redrive(s.loadLetters(), options)
	s.check(err)
}

// wantStates asks a new client, which knows only what the broker keeps.
func (s *scenario) wantStates(want deadletter.Counts) {
	s.Helper()
	if got := s.loadLetters().Counts(); got != want {
		s.Errorf("the states are %+v, want %+v", got, want)
	}
}

// bindWithBystander binds the queue and another to a new exchange.
func (s *scenario) bindWithBystander(key string) (exchange, bystander string) {
	exchange, bystander = s.server.Exchange(s, amqp.ExchangeTopic), s.server.Queue(s, nil)
	s.server.Bind(s, s.queue, exchange, key)
	s.server.Bind(s, bystander, exchange, key)
	return exchange, bystander
}

func TestRedriveReachesOnlyTheQueueThatFailed(t *testing.T) {
	onDeadLetterQueues(t, func(s *scenario) {
		exchange, bystander := s.bindWithBystander("order.*")
		var seen history[hearken.Message[string]]
		s.handle(func(_ context.Context, m hearken.Message[string]) error {
			if seen.add(m); !m.Redriven {
				return errScenario
			}
			return nil
		})
		s.start()
		s.server.Send(s, exchange, "order.paid", amqp.Publishing{
			Body: []byte("\xff\x00"), MessageId: "m1", Priority: 3, Timestamp: time.Unix(1767225600, 0),
			Headers: amqp.Table{"n": int32(7), "CC": []any{"order.copied"}},
		})
		s.awaitAcks(1)

		progress, err := s.redrive(s.loadLetters(), deadletter.RedriveOptions{Wait: amqptest.Patience})
		s.check(err)
		s.wantCount("succeeded", progress.Succeeded, 1)
		s.wantStates(deadletter.Counts{Succeeded: 1})
		s.wantCount("messages for the bystander", s.server.Ready(s, bystander), 1)
		calls := seen.all()
		first, again := calls[0].Record, calls[1].Record
		if again.Offset = first.Offset; !reflect.DeepEqual(again, first) {
			s.Errorf("the redriven record is\n%+v, want\n%+v", again, first)
		}
	})
}

func TestRedriveFailsAgainAfterADelay(t *testing.T) {
	onDeadLetterQueues(t, func(s *scenario) {
		s.die("poison")
		s.listener.Policy.Later = []time.Duration{50 * time.Millisecond}
		s.start()
		s.mustRedrive(deadletter.RedriveOptions{Wait: amqptest.Patience})
		s.awaitAcks(3)
		s.wantStates(deadletter.Counts{FailedAgain: 1, Open: 1})

		index := s.loadLetters()
		page, err := index.List(s.Context(), deadletter.Filter{}, deadletter.Page{})
		s.check(err)
		detail, err := index.Show(s.Context(), page.Letters[0].ID)
		s.check(err)
		s.wantCount("events: died, redriven, failed again, died", len(detail.Story), 4)
	})
}

func TestRedriveResumesWithoutSendingTwice(t *testing.T) {
	const txCommit, txCommitOK amqptest.Method = 90<<16 | 20, 90<<16 | 21
	for name, lost := range map[string]amqptest.Method{"commit lost": txCommit, "answer lost": txCommitOK} {
		t.Run(name, func(t *testing.T) {
			onDeadLetterQueue(t, nil, func(s *scenario) {
				bodies := numbered("", 3)
				s.die(bodies...)
				s.proxy.CutAt(func(f amqptest.Frame) bool { return f.Method == lost })
				if _, err := s.redrive(s.loadLetters(), deadletter.RedriveOptions{}); err == nil {
					s.Fatal("the redrive did not notice its lost connection")
				}
				s.proxy.Restore()
				s.mustRedrive(deadletter.RedriveOptions{})
				s.wantBodies(s.queue, bodies...)
				s.wantStates(deadletter.Counts{Redriven: 3})
			})
		})
	}
}

func TestDismissedLettersStayAndAreNotRedriven(t *testing.T) {
	onDeadLetterQueues(t, func(s *scenario) {
		s.die("keep", "drop")
		_, err := s.loadLetters().Dismiss(s.Context(), deadletter.Filter{Body: "drop"})
		s.check(err)
		s.mustRedrive(deadletter.RedriveOptions{})
		s.wantStates(deadletter.Counts{Redriven: 1, Dismissed: 1})
		s.wantBodies(s.queue, "keep")
		s.wantBodies(s.deadLetterQueue(), "keep", "drop")
	})
}

// springLetter sends what Spring's RepublishMessageRecoverer does, which names no queue.
func (s *scenario) springLetter(exchange, key string, own amqp.Table) {
	headers := amqp.Table{
		"x-exception-message": "boom", "x-exception-stacktrace": "java.lang.IllegalStateException: boom",
		"x-original-exchange": exchange, "x-original-routingKey": key,
	}
	maps.Copy(headers, own)
	s.server.Send(s, "", s.deadLetterQueue(), amqp.Publishing{Body: []byte("order"), Headers: headers})
}

// sendToSource returns the outcome of the only letter.
func (s *scenario) sendToSource() error {
	s.Helper()
	archive := s.openArchive()
	ids, _, err := s.look(archive)
	s.check(err)
	var letters []driver.Letter
	s.check(archive.Read(s.Context(), s.deadLetterQueue(), ids, func(id driver.LetterID, rec *driver.Record) error {
		letters = append(letters, driver.Letter{ID: id, Record: *rec})
		return nil
	}))
	s.wantCount("letters", len(letters), 1)
	return errors.Join(archive.Redrive(s.Context(), s.deadLetterQueue(), letters, true)...)
}

func TestSpringLetterGoesToItsSource(t *testing.T) {
	onDeadLetterQueue(t, nil, func(s *scenario) {
		exchange, bystander := s.bindWithBystander("order.*")
		own := amqp.Table{"__TypeId__": "Order", "n": int32(7)}
		s.springLetter(exchange, "order.paid", own)
		plan, err := s.loadLetters().PlanRedrive(s.Context(), deadletter.Filter{}, deadletter.RedriveOptions{})
		s.check(err)
		s.wantCount("letters with no way to one queue", plan.Blocked, 1)

		s.check(s.sendToSource())
		s.wantStates(deadletter.Counts{Redriven: 1})
		s.wantBodies(bystander, "order")
		if got := s.server.ReadAll(s, s.queue)[0]; got.RoutingKey != "order.paid" || !reflect.DeepEqual(got.Headers, own) {
			s.Errorf("got the key %q and the headers %v, want the original's", got.RoutingKey, got.Headers)
		}
	})
}

func TestLetterThatIsTurnedAwayStaysOpen(t *testing.T) {
	for key, reason := range map[string]string{"unbound": "no queue took", "bound": "may be full"} {
		t.Run(key, func(t *testing.T) {
			onDeadLetterQueue(t, nil, func(s *scenario) {
				exchange, full := s.server.Exchange(s, amqp.ExchangeDirect), s.server.Queue(s, fullQueueArgs)
				s.server.Bind(s, full, exchange, "bound")
				s.server.Publish(s, full, "earlier")
				s.springLetter(exchange, key, nil)
				if err := s.sendToSource(); err == nil || !strings.Contains(err.Error(), reason) {
					s.Errorf("got %v, want an error with %q", err, reason)
				}
				s.wantStates(deadletter.Counts{Open: 1})
			})
		})
	}
}

func TestBrokersOwnLetterIsRedriven(t *testing.T) {
	onDeadLetterQueue(t, nil, func(s *scenario) {
		queue := s.server.Queue(s, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": s.deadLetterQueue()})
		s.server.Send(s, "", queue, amqp.Publishing{Body: []byte("late"), Expiration: "0"})
		s.server.AwaitReady(s, s.deadLetterQueue(), 1)
		recent, err := s.loadLetters().Causes(s.Context(), deadletter.Filter{Since: time.Now().Add(-time.Hour)})
		s.check(err)
		s.wantCount("letters dated by x-death", recent.Count, 1)
		s.listener.Topics = []string{queue}
		s.start()
		s.mustRedrive(deadletter.RedriveOptions{Wait: amqptest.Patience})
		s.wantStates(deadletter.Counts{Succeeded: 1})
		if rec := s.results.all()[0].Record; string(rec.Key) != queue || rec.Header("x-death") != nil {
			s.Errorf("got the key %q and the headers %q, want the original's", rec.Key, rec.Headers)
		}
	})
}

func TestFullQueueKeepsOnlyItsOwnLettersOpen(t *testing.T) {
	onDeadLetterQueue(t, nil, func(s *scenario) {
		full, healthy := s.server.Queue(s, fullQueueArgs), s.server.Queue(s, nil)
		s.server.Publish(s, full, "earlier")
		s.springLetter("", healthy, nil)
		s.springLetter("", full, nil)
		s.server.AwaitReady(s, s.deadLetterQueue(), 2)
		for range 2 {
			if _, err := s.redrive(s.loadLetters(), deadletter.RedriveOptions{}); err == nil || !strings.Contains(err.Error(), full) {
				s.Errorf("got %v, want an error that names %q", err, full)
			}
		}
		s.wantStates(deadletter.Counts{Open: 1, Redriven: 1})
		s.wantCount("messages in the healthy queue", s.server.Ready(s, healthy), 1)
	})
}

func TestRefreshForgetsLettersThatAreGone(t *testing.T) {
	onDeadLetterQueue(t, nil, func(s *scenario) {
		s.die("gone")
		index := s.loadLetters()
		s.server.AwaitReady(s, s.deadLetterQueue(), 1)
		s.server.Do(s, "purge the dead letters", func(ch *amqp.Channel) error {
			_, err := ch.QueuePurge(s.deadLetterQueue(), false)
			return err
		})
		s.server.AwaitReady(s, s.deadLetterQueue(), 0)
		for range 2 {
			s.check(index.Refresh(s.Context()))
			s.wantCount("open letters", index.Counts().Open, 0)
		}
	})
}
