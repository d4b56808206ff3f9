package rabbitmq_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

const (
	victimQueueVariable = "HEARKEN_TEST_VICTIM_QUEUE"
	killedStatus        = 77
)

// runVictim is the subprocess. It dies of each killer, and stops once it has handled the last message.
func runVictim(t *testing.T, url, queue string) {
	ctx, stop := context.WithTimeout(t.Context(), amqptest.Patience)
	defer stop()
	listener := hearken.Listener{
		Name: "victim", Topics: []string{queue}, Logger: slog.New(slog.DiscardHandler),
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error {
			switch m.Value {
			case "killer":
				os.Exit(killedStatus)
			case "last":
				stop()
			}
			return nil
		}),
	}
	if err := listener.Run(ctx, &rabbitmq.Broker{URL: url, Prefetch: 50}); err != nil {
		t.Fatal(err)
	}
}

func TestKillerIsConvictedAndItsNeighboursAreNot(t *testing.T) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		if queue := os.Getenv(victimQueueVariable); queue != "" {
			runVictim(t, server.URL, queue)
			return
		}
		s := newScenario(t, server, amqptest.Quorum())
		s.publish(slices.Concat(numbered("before", 5), []string{"killer"}, numbered("after", 10), []string{"last"})...)

		deaths := 0
		for ; deaths < 10; deaths++ {
			victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			victim.Env = append(os.Environ(), victimQueueVariable+"="+s.queue)
			output, err := victim.CombinedOutput()
			if err == nil {
				break
			}
			if victim.ProcessState.ExitCode() != killedStatus {
				t.Fatalf("%v: %s", err, output)
			}
		}
		s.wantCount("deaths, two of them alone", deaths, 7)
		s.wantBodies(s.deadLetterQueue(), "killer")
		s.wantBodies(s.queue)
	})
}

func TestCleanRestartsConvictNothing(t *testing.T) {
	onLoneScenario(t, amqptest.Quorum(), func(s *scenario) {
		const restarts = 10
		s.broker.Prefetch = 10
		s.listener.Grace = time.Millisecond
		s.handle(func(ctx context.Context, _ hearken.Message[string]) error {
			if len(s.calls.all()) <= restarts {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		s.publish("1", "2", "3")
		for run := 1; run <= restarts; run++ {
			stop := s.start()
			s.awaitCalls(run)
			stop()
		}
		s.start()
		s.awaitAcks(3)
		s.wantCount("successes", len(s.resultsOf(hearken.Succeeded)), 3)
	})
}

func TestTheReturnsOfARollingDeployDoNotMakeAMessageRunAlone(t *testing.T) {
	onLoneScenario(t, amqptest.Quorum(), func(s *scenario) {
		s.listener.Order, s.listener.Workers = hearken.Unordered, 2
		neighbourRan := make(chan struct{})
		s.handle(func(ctx context.Context, m hearken.Message[string]) error {
			if m.Value == "neighbour" {
				close(neighbourRan)
			}
			select {
			case <-neighbourRan:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		s.publish("returned")
		s.giveBackFirst(4)
		s.start()
		s.awaitCalls(1)
		s.publish("neighbour")
		s.awaitAcks(2)
	})
}

func TestStopsInEveryBackoffEndInADeadLetterWithNoExchange(t *testing.T) {
	const limit, attempts = 2, 4
	onLoneScenario(t, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": limit}, func(s *scenario) {
		s.broker.DeliveryLimit = limit
		s.listener.Policy = hearken.Policy{Attempts: attempts, Backoff: hearken.Fixed(time.Hour)}
		s.alwaysFail()
		s.publish("poison")
		for run := 1; run <= attempts; run++ {
			stop := s.start()
			s.awaitCalls(run)
			stop()
		}
		s.wantBodies(s.deadLetterQueue(), "poison")
		s.wantBodies(s.queue)
	})
}

func TestAttemptsOutlastALostChannel(t *testing.T) {
	onScenario(t, nil, func(s *scenario) {
		s.listener.Order = hearken.Unordered
		s.listener.Policy = hearken.Policy{Attempts: 2, Backoff: hearken.Fixed(time.Hour)}
		s.handle(func(_ context.Context, m hearken.Message[string]) error {
			if m.Value == "poison" {
				return errScenario
			}
			return nil
		})
		s.start()
		s.publish("poison")
		s.awaitCalls(1)
		s.publish("marker") // its commit tells the driver of the first attempt
		s.awaitAcks(1)
		s.proxy.Cut()
		s.awaitResults(hearken.DeadLettered, 1)
		if got := s.resultsOf(hearken.DeadLettered)[0]; !errors.Is(got.Err, errScenario) || len(s.callsOf("poison")) != 2 {
			s.Errorf("gave up after %d calls with %v, want 2 and the handler's error", len(s.callsOf("poison")), got.Err)
		}
	})
}
