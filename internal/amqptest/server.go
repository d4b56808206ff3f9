// Package amqptest runs one test on both RabbitMQ and Qpid Broker-J.
//
// They join in under the build tag "brokers", at AMQP_URL and QPID_URL. They are
// shared, so every name that a test uses must be unique.
package amqptest

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Patience is how long a test waits for what should happen.
const Patience = 30 * time.Second

// A Server is a running broker. Each of its methods uses a connection of its own, so
// a Server outlives a restart and leaves no goroutine behind.
type Server struct {
	URL string

	// Qpid says that the broker has none of RabbitMQ's extensions.
	Qpid bool
}

// Each runs the test as the subtests "rabbitmq" and "qpid", under the build tag alone.
func Each(t *testing.T, test func(*testing.T, *Server)) {
	t.Helper()
	OnRabbitMQ(t, test)
	OnQpid(t, test)
}

// OnRabbitMQ runs the test as the subtest "rabbitmq", under the build tag alone.
func OnRabbitMQ(t *testing.T, test func(*testing.T, *Server)) {
	t.Helper()
	if realBrokers {
		t.Run("rabbitmq", func(t *testing.T) { test(t, &Server{URL: urlIn(t, "AMQP_URL")}) })
	}
}

// OnQpid runs the test as the subtest "qpid", under the build tag alone.
func OnQpid(t *testing.T, test func(*testing.T, *Server)) {
	t.Helper()
	if realBrokers {
		t.Run("qpid", func(t *testing.T) { test(t, &Server{URL: urlIn(t, "QPID_URL"), Qpid: true}) })
	}
}

func urlIn(t *testing.T, variable string) string {
	t.Helper()
	url := os.Getenv(variable)
	if url == "" {
		t.Fatalf("%s is not set: name a broker there, or run make test", variable)
	}
	return url
}

// Channel opens a plain channel on a new connection, which is closed when the test ends.
func (s *Server) Channel(t testing.TB) *amqp.Channel {
	t.Helper()
	conn, ch, err := s.connect()
	if err != nil {
		t.Fatalf("connect: %v", err)
	}
	t.Cleanup(func() { hangUp(conn) })
	return ch
}

func (s *Server) connect() (conn *amqp.Connection, ch *amqp.Channel, err error) {
	err = despiteHangUps(func() (err error) {
		if conn, err = amqp.Dial(s.URL); err != nil {
			return err
		}
		if ch, err = conn.Channel(); err != nil {
			hangUp(conn)
		}
		return err
	})
	return conn, ch, err
}

// despiteHangUps repeats what a broken connection cut short. A busy Qpid now and then drops a new one.
func despiteHangUps(do func() error) error {
	const tries = 3
	for try := 1; ; try++ {
		err := do()
		if broken, ok := errors.AsType[*amqp.Error](err); !ok || broken.Server || try == tries {
			return err
		}
	}
}

// ensure is [Server.Do] for what does no harm if it is done twice.
func (s *Server) ensure(t testing.TB, what string, use func(*amqp.Channel) error) {
	t.Helper()
	if err := despiteHangUps(func() error { return s.try(use) }); err != nil {
		t.Fatalf("%s: %v", what, err)
	}
}

// Do calls use with a channel on a new connection, and fails the test on an error.
func (s *Server) Do(t testing.TB, what string, use func(*amqp.Channel) error) {
	t.Helper()
	if err := s.try(use); err != nil {
		t.Fatalf("%s: %v", what, err)
	}
}

func (s *Server) try(use func(*amqp.Channel) error) error {
	return s.trySteps(func(ch *amqp.Channel, _ func()) error { return use(ch) })
}

// trySteps gives up once use has not progressed for [Patience].
func (s *Server) trySteps(use func(ch *amqp.Channel, progressed func()) error) error {
	conn, ch, err := s.connect()
	if err != nil {
		return err
	}
	defer hangUp(conn)
	// The client's calls take no context, and a blocked broker answers none of them.
	giveUp := time.AfterFunc(Patience, func() { _ = conn.CloseDeadline(time.Now()) })
	defer giveUp.Stop()
	defer ch.Close()
	return use(ch, func() { giveUp.Reset(Patience) })
}

func hangUp(conn *amqp.Connection) { _ = conn.CloseDeadline(time.Now().Add(Patience)) }

// Name returns a name for a queue or exchange that no other test uses.
func Name(prefix string) string {
	return prefix + "-" + strings.ToLower(rand.Text()[:10])
}

// Eventually waits until the condition holds. It is for state that only the broker knows.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.After(Patience)
	tick := time.Tick(20 * time.Millisecond)
	for !holds() {
		select {
		case <-tick:
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
