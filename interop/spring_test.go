//go:build brokers

package interop

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/kafka"
)

var cases = map[string]func(*testing.T, *fixture){
	"SpringReadsOurDeadLetters":  springReadsOurDeadLetters,
	"WeReadSpringsDeadLetters":   weReadSpringsDeadLetters,
	"ExponentialChain":           exponentialChain.changesHands,
	"FixedChain":                 fixedChain.changesHands,
	"CustomChain":                customChain.changesHands,
	"ReplyingTemplateCallsUs":    replyingTemplateCallsUs,
	"RequestCallsSendToListener": requestCallsSendToListener,

	"RabbitListenerReadsWhatWeForward": rabbitListenerReadsWhatWeForward,
	"RabbitRecovererWritesWhatWeRead":  rabbitRecovererWritesWhatWeRead,
	"RabbitTemplateCallsUs":            rabbitTemplateCallsUs,
	"RabbitListenerAnswersRequest":     rabbitListenerAnswersRequest,
}

// TestSpring holds every case, so that they share one JVM.
func TestSpring(t *testing.T) {
	kafkatest.OnReal(t, func(t *testing.T, cluster *kafkatest.Cluster) {
		amqptest.OnRabbitMQ(t, func(t *testing.T, rabbit *amqptest.Server) {
			f := &fixture{cluster: cluster, rabbit: rabbit, prefix: kafkatest.Name("interop")}
			t.Cleanup(func() { f.deleteTopics(t) })
			f.spring = startService(t, "interop.prefix="+f.prefix,
				"interop.kafka="+strings.Join(cluster.Seeds, ","), "interop.rabbitmq="+rabbit.URL)

			// The cases mostly wait, and t.Parallel would run only one for each core.
			var running sync.WaitGroup
			for name, test := range cases {
				running.Go(func() { t.Run(name, func(t *testing.T) { test(t, f) }) })
			}
			running.Wait()
		})
	})
}

// A fixture is the Spring service and the brokers that it shares with Hearken.
type fixture struct {
	spring  *service
	cluster *kafkatest.Cluster
	rabbit  *amqptest.Server
	prefix  string
}

// name is the full name of a topic, group or queue, as the service forms it too.
func (f *fixture) name(short string) string { return f.prefix + "-" + short }

func (f *fixture) broker() *kafka.Broker { return &kafka.Broker{Seeds: f.cluster.Seeds} }

// topics lists those that start with the prefix, whichever side created them.
func (f *fixture) topics(t *testing.T, prefix string) []string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), kafkatest.Patience)
	defer cancel()
	// A new client, since an old one may answer from its cache.
	client := f.cluster.Client(t)
	defer client.Close()
	all, err := kadm.NewClient(client).ListTopics(ctx)
	if err != nil {
		t.Fatalf("list topics: %v", err)
	}
	return slices.DeleteFunc(all.Names(), func(topic string) bool { return !strings.HasPrefix(topic, prefix) })
}

func (f *fixture) deleteTopics(t *testing.T) {
	t.Helper()
	if topics := f.topics(t, f.prefix); len(topics) > 0 {
		f.cluster.DeleteLater(t, topics...)
	}
}

// startSpring runs one of the service's listeners until stop is called or the test ends.
func (f *fixture) startSpring(t *testing.T, id string) (stop func()) {
	t.Helper()
	f.spring.do(t, "kafka-start", id)
	stop = func() { f.spring.do(t, "kafka-stop", id) }
	t.Cleanup(stop)
	return stop
}

// startHearken runs the listener until ctx ends, stop is called or the test ends.
// When stop returns, the listener has committed and left its groups.
func startHearken(ctx context.Context, t *testing.T, listener *hearken.Listener, broker hearken.Broker) (stop func()) {
	listener.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := listener.Run(ctx, broker); err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func receive[T any](t *testing.T, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(kafkatest.Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return value
}
