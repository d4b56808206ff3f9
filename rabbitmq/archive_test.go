package rabbitmq_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/driver"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

var unlimitedQuorum = amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int64(-1)}

// onDeadLetterQueues runs the test with each kind of dead-letter queue that Hearken creates.
func onDeadLetterQueues(t *testing.T, test func(*scenario)) {
	for kind, args := range map[string]amqp.Table{"classic": nil, "quorum": unlimitedQuorum} {
		t.Run(kind, func(t *testing.T) { onDeadLetterQueue(t, args, test) })
	}
}

func onDeadLetterQueue(t *testing.T, args amqp.Table, test func(*scenario)) {
	onScenario(t, nil, func(s *scenario) {
		s.server.Declare(s, s.deadLetterQueue(), args)
		s.Cleanup(func() { s.server.Delete(s, s.deadLetterQueue()+".ledger") })
		test(s)
	})
}

func (s *scenario) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scenario) openLetters() *deadletter.Client {
	s.Helper()
	client, err := deadletter.Open(s.Context(), s.broker)
	s.check(err)
	s.Cleanup(func() { _ = client.Close() })
	return client
}

func (s *scenario) loadLetters() *deadletter.Index {
	s.Helper()
	index, err := s.openLetters().Load(s.Context(), s.deadLetterQueue())
	s.check(err)
	return index
}

func (s *scenario) openArchive() driver.Archive {
	s.Helper()
	archive, err := s.broker.OpenArchive(s.Context())
	s.check(err)
	s.Cleanup(func() { _ = archive.Close() })
	return archive
}

// look goes through the dead-letter queue once.
func (s *scenario) look(archive driver.Archive) (ids []driver.LetterID, bodies []string, err error) {
	_, err = archive.Scan(s.Context(), s.deadLetterQueue(), nil, func(id driver.LetterID, rec *driver.Record) error {
		ids, bodies = append(ids, id), append(bodies, string(rec.Body))
		return nil
	})
	return ids, bodies, err
}

func (s *scenario) wantLook(archive driver.Archive, want []string) []driver.LetterID {
	s.Helper()
	ids, bodies, err := s.look(archive)
	if err != nil || !slices.Equal(bodies, want) {
		s.Errorf("a look found %d letters, %.200q, and the error %v; want all %d in order", len(bodies), strings.Join(bodies, " "), err, len(want))
	}
	return ids
}

func TestLooksLeaveEveryLetterInOrder(t *testing.T) {
	onDeadLetterQueues(t, func(s *scenario) {
		bodies := append(numbered("", 100), "twin", "twin")
		s.server.Publish(s, s.deadLetterQueue(), bodies...)
		archive := s.openArchive()
		first := s.wantLook(archive, bodies)
		if first[100] == first[101] {
			s.Errorf("identical letters share the ID %v", first[100])
		}

		enough := errors.New("enough")
		_, err := archive.Scan(s.Context(), s.deadLetterQueue(), nil, func(driver.LetterID, *driver.Record) error { return enough })
		if !errors.Is(err, enough) {
			s.Errorf("a look that was given up returned %v", err)
		}
		for i := range 25 {
			if !slices.Equal(s.wantLook(archive, bodies), first) {
				s.Fatalf("the IDs have changed at look %d", i)
			}
		}
		s.wantBodies(s.deadLetterQueue(), bodies...)
	})
}

func TestLookersTakeTurns(t *testing.T) {
	onDeadLetterQueues(t, func(s *scenario) {
		bodies := numbered("", 300)
		s.server.Publish(s, s.deadLetterQueue(), bodies...)
		var lookers sync.WaitGroup
		for range 3 {
			archive := s.openArchive()
			lookers.Go(func() {
				for range 3 {
					s.wantLook(archive, bodies)
				}
			})
		}
		lookers.Wait()
	})
}

func TestLookersWithNoTurnSeeAllOrFail(t *testing.T) {
	amqptest.Each(t, func(t *testing.T, server *amqptest.Server) {
		s, bodies := newScenario(t, server, nil), numbered("", 300)
		s.broker.NoCreate, s.broker.DeliveryLimit = true, -1
		server.Declare(t, s.deadLetterQueue(), nil)
		server.Publish(t, s.deadLetterQueue(), bodies...)
		archive := s.openArchive()
		var lookers sync.WaitGroup
		for range 3 {
			lookers.Go(func() {
				ids, _, err := s.look(archive)
				if err == nil {
					s.wantCount("letters", len(ids), len(bodies))
				} else if !strings.Contains(err.Error(), "another consumer") {
					t.Error(err)
				}
			})
		}
		lookers.Wait()
		s.wantLook(archive, bodies)
	})
}

func TestLookAtALongQueue(t *testing.T) {
	test := func(s *scenario) {
		bodies := numbered("", 9000)
		s.server.Publish(s, s.deadLetterQueue(), bodies...)
		archive := s.openArchive()
		s.wantLook(archive, bodies)
		s.wantLook(archive, bodies)
	}
	onDeadLetterQueues(t, test)
	t.Run("stream", func(t *testing.T) { onDeadLetterQueue(t, amqp.Table{"x-queue-type": "stream"}, test) })
}

func TestLookRefusesAQueueWithAnotherConsumer(t *testing.T) {
	onDeadLetterQueue(t, nil, func(s *scenario) {
		_, err := s.server.Channel(s).Consume(s.deadLetterQueue(), "", false, false, false, false, nil)
		s.check(err)
		if _, _, err := s.look(s.openArchive()); err == nil || !strings.Contains(err.Error(), "another consumer") {
			s.Errorf("got %v, want an error that names the other consumer", err)
		}
	})
}

func TestLookRefusesADeliveryLimit(t *testing.T) {
	limited := amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int64(5)}
	for name, c := range map[string]struct {
		args   amqp.Table
		broker rabbitmq.Broker
		advice string // empty if the look is allowed
	}{
		"argument":           {args: limited, advice: "limit of 5"},
		"argument, denied":   {args: limited, broker: rabbitmq.Broker{DeliveryLimit: -1}, advice: "limit of 5"},
		"default":            {args: amqptest.Quorum(), advice: "Broker.DeliveryLimit"},
		"policy":             {args: unlimitedQuorum, broker: rabbitmq.Broker{DeliveryLimit: 9}, advice: "Broker.DeliveryLimit"},
		"unknown":            {broker: rabbitmq.Broker{NoCreate: true}, advice: "Broker.DeliveryLimit"},
		"unknown, with none": {broker: rabbitmq.Broker{NoCreate: true, DeliveryLimit: -1}},
	} {
		t.Run(name, func(t *testing.T) {
			onDeadLetterQueue(t, c.args, func(s *scenario) {
				s.server.Publish(s, s.deadLetterQueue(), "letter")
				s.broker.NoCreate, s.broker.DeliveryLimit = c.broker.NoCreate, c.broker.DeliveryLimit
				if c.advice == "" {
					s.wantLook(s.openArchive(), []string{"letter"})
					return
				}
				if _, _, err := s.look(s.openArchive()); err == nil || !strings.Contains(err.Error(), c.advice) {
					s.Errorf("got %v, want an error with %q", err, c.advice)
				}
				s.wantCount("deliveries", s.proxy.Traffic(s.deadLetterQueue()).Delivered, 0)
			})
		})
	}
}

func TestUnchangedQueueIsNotReadAgain(t *testing.T) {
	onDeadLetterQueues(t, func(s *scenario) {
		s.server.Publish(s, s.deadLetterQueue(), "a", "b")
		index := s.loadLetters()
		s.check(index.Refresh(s.Context()))
		page, err := index.List(s.Context(), deadletter.Filter{}, deadletter.Page{})
		s.check(err)
		s.wantCount("letters listed", len(page.Letters), 2)
		s.wantCount("deliveries", s.proxy.Traffic(s.deadLetterQueue()).Delivered, 2)

		s.server.Publish(s, s.deadLetterQueue(), "c")
		s.check(index.Refresh(s.Context()))
		s.wantCount("open letters", index.Counts().Open, 3)
	})
}

func TestQpidShowsLettersButKeepsNoLedger(t *testing.T) {
	amqptest.OnQpid(t, func(t *testing.T, server *amqptest.Server) {
		s := newScenario(t, server, nil)
		s.die("a", "b")
		index := s.loadLetters()
		s.wantCount("open letters", index.Counts().Open, 2)
		_, topicsErr := s.openLetters().Topics(context.Background())
		_, dismissErr := index.Dismiss(s.Context(), deadletter.Filter{})
		for _, err := range []error{topicsErr, dismissErr} {
			if !errors.Is(err, errors.ErrUnsupported) {
				s.Errorf("got %v, want ErrUnsupported", err)
			}
		}
	})
}
