package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/deadletter/cli"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/internal/wire"
	"github.com/hearken-go/hearken/kafka"
	"github.com/hearken-go/hearken/rabbitmq"
)

func TestFailuresToSucceededOnKafka(t *testing.T) {
	kafkatest.Each(t, func(t *testing.T, cluster *kafkatest.Cluster) {
		topic := cluster.Topic(t, 1)
		s := stage{
			broker: &kafka.Broker{Seeds: cluster.Seeds}, flag: "--brokers=" + strings.Join(cluster.Seeds, ","),
			to: hearken.Outgoing{Topic: topic}, billed: topic, audited: topic,
			billing: kafkatest.Name("billing"), audit: kafkatest.Name("audit"),
		}
		cluster.DeleteLater(t, wire.RedriveTopic(s.billing, topic), wire.RedriveTopic(s.audit, topic), wire.LedgerTopic(topic+"-dlt"))
		s.play(t)
	})
}

func TestFailuresToSucceededOnRabbitMQ(t *testing.T) {
	amqptest.OnRabbitMQ(t, func(t *testing.T, server *amqptest.Server) {
		url := server.Proxy(t).URL // which deletes the queues that are declared through it
		s := stage{
			broker: &rabbitmq.Broker{URL: url}, flag: "--amqp=" + url,
			to:     hearken.Outgoing{Exchange: server.Exchange(t, "fanout")},
			billed: server.Queue(t, amqptest.Quorum()), audited: server.Queue(t, nil),
			billing: "billing", audit: "audit",
		}
		server.Bind(t, s.billed, s.to.Exchange, "")
		server.Bind(t, s.audited, s.to.Exchange, "")
		s.play(t)
	})
}

// A stage is a broker on which two groups get all that is published.
type stage struct {
	broker          hearken.Broker
	flag            string
	to              hearken.Outgoing
	billing, audit  string // the groups
	billed, audited string // what each reads
}

func (s stage) play(t *testing.T) {
	cleanEnvironment(t)
	var cured atomic.Bool
	var charged, audited atomic.Int32
	var sawLast atomic.Bool
	s.listen(t, s.billing, s.billed, func(m hearken.Message[string]) error {
		switch {
		case m.Value == "bad":
			return hearken.Permanent(errors.New("no such currency"))
		case !cured.Load():
			return hearken.Permanent(fmt.Errorf("order %s: the gateway is down", m.Value))
		case m.Redriven:
			charged.Add(1)
		}
		return nil
	})
	s.listen(t, s.audit, s.audited, func(m hearken.Message[string]) error {
		audited.Add(1)
		sawLast.Store(m.Value == "last")
		return nil
	})

	s.publish(t, "1", "2", "3", "4", "5", "bad")
	dlt := s.billed + "-dlt"
	kafkatest.Eventually(t, "six letters", func() bool {
		_, stdout, _ := execute(t, "dlt", "causes", s.flag, dlt) // the topic may not exist yet
		return strings.Contains(stdout, "6 letters: 6 open")
	})
	found := causes(t, s.flag, dlt).Causes
	if len(found) != 2 || found[0].Count != 5 || !strings.Contains(found[0].Text, "order <n>: the gateway is down") {
		t.Fatalf("the causes are %+v", found)
	}

	kafkatest.Eventually(t, "the way back, which a listener makes in the background", func() bool {
		code, _, _ := execute(t, "dlt", "redrive", s.flag, dlt, "--dry-run")
		return code == cli.ExitOK
	})

	cured.Store(true)
	run(t, cli.ExitOK, "dlt", "redrive", s.flag, dlt, "--yes", "--cause", found[0].ID)
	run(t, cli.ExitOK, "dlt", "redrive", s.flag, dlt, "--yes", "--cause", found[0].ID) // nothing is left to send
	run(t, cli.ExitFailedAgain, "dlt", "redrive", s.flag, dlt, "--yes", "--cause", found[1].ID)
	kafkatest.Eventually(t, "the new letter", func() bool { return causes(t, s.flag, dlt).Count == 7 })
	run(t, cli.ExitOK, "dlt", "dismiss", s.flag, dlt, "--yes")
	if got, want := causes(t, s.flag, dlt).States, (deadletter.Counts{Succeeded: 5, FailedAgain: 1, Dismissed: 1}); got != want {
		t.Errorf("the states are %+v, want %+v", got, want)
	}

	s.publish(t, "last") // a repeat would come before it
	kafkatest.Eventually(t, "the audit", sawLast.Load)
	if charged.Load() != 5 || audited.Load() != 7 {
		t.Errorf("billing charged %d redriven orders and audit saw %d records, want 5 and 7", charged.Load(), audited.Load())
	}
}

func (s stage) listen(t *testing.T, group, topic string, handle func(hearken.Message[string]) error) {
	listener := &hearken.Listener{
		Name: group, Topics: []string{topic}, Logger: slog.New(slog.DiscardHandler),
		Handler: hearken.Each(hearken.String, func(_ context.Context, m hearken.Message[string]) error { return handle(m) }),
	}
	ended := make(chan error, 1)
	go func() { ended <- listener.Run(t.Context(), s.broker) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Errorf("%s ended with: %v", group, err)
		}
	})
}

func (s stage) publish(t *testing.T, bodies ...string) {
	publisher, err := hearken.NewPublisher(t.Context(), s.broker)
	if err != nil {
		t.Fatal(err)
	}
	defer publisher.Close()
	for _, body := range bodies {
		s.to.Body = []byte(body)
		if err := publisher.Publish(t.Context(), s.to); err != nil {
			t.Fatal(err)
		}
	}
}
