package rabbitmq_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/internal/amqptest"
	"github.com/hearken-go/hearken/rabbitmq"
)

// failingBilling gives each message of "orders" one delay, and then dead-letters it.
func failingBilling() (*hearken.Listener, *rabbitmq.Broker) {
	listener := &hearken.Listener{
		Name:    "billing",
		Topics:  []string{"orders"},
		Handler: hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error { return errors.New("no") }),
		Policy:  hearken.Policy{Attempts: 1, Later: []time.Duration{10 * time.Millisecond}},
		Logger:  slog.New(slog.DiscardHandler),
	}
	return listener, &rabbitmq.Broker{
		URL:       "amqp://localhost",
		Exchanges: []rabbitmq.Exchange{{Name: "shop"}},
		Queues:    []rabbitmq.Queue{{Name: "orders"}},
		Bindings:  []rabbitmq.Binding{{Exchange: "shop", Queue: "orders", Key: "placed"}},
	}
}

func ExampleBroker_Needs() {
	listener, broker := failingBilling()
	needs, err := listener.Needs(broker)
	if err != nil {
		panic(err)
	}
	for _, need := range needs {
		fmt.Printf("%s %s %v: %s\n", need.Kind, need.Name, need.Operations, need.Purpose)
		if need.Configs != nil {
			fmt.Println("   ", need.Configs)
		}
	}
	// Output:
	// exchange amq.default [write]: way to every queue
	// exchange shop [configure read]: declared exchange, of type direct
	// queue orders [configure read write]: declared queue
	//     map[x-consumer-timeout:604800000]
	// binding orders []: from exchange "shop", with key "placed"
	// queue orders-dlt [configure]: dead-letter or delay queue
	//     map[x-consumer-timeout:604800000]
	// queue orders.retry.10 [configure read]: dead-letter or delay queue
	//     map[x-consumer-timeout:604800000 x-dead-letter-exchange: x-dead-letter-routing-key:orders x-dead-letter-strategy:at-least-once x-delivery-limit:-1 x-message-ttl:10 x-overflow:reject-publish x-queue-type:quorum]
}

func TestLogSettingsAreUnsupported(t *testing.T) {
	for field, set := range map[string]func(*hearken.Listener){
		"Pattern":    func(l *hearken.Listener) { l.Pattern = regexp.MustCompile(`.*`) },
		"Partitions": func(l *hearken.Listener) { l.Topics, l.Partitions = nil, []hearken.Partition{{Topic: "orders"}} },
		"Start":      func(l *hearken.Listener) { l.Start = hearken.Latest() },
	} {
		listener, broker := failingBilling()
		set(listener)
		if _, err := listener.Needs(broker); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "Listener."+field) {
			t.Errorf("%s: got %v, want it named as unsupported", field, err)
		}
	}
}

func TestAListenerRunsOnThePermissionsThatItLists(t *testing.T) {
	amqptest.OnNode(t, func(t *testing.T, node *amqptest.Node) {
		node.Ctl(t, "add_user", "app", "secret")
		address, err := url.Parse(node.URL)
		if err != nil {
			t.Fatal(err)
		}
		address.User = url.UserPassword("app", "secret")

		for _, noCreate := range []bool{false, true} { // the first makes what the second finds
			listener, broker := failingBilling()
			broker.URL, broker.NoCreate = address.String(), noCreate
			needs, err := listener.Needs(broker)
			if err != nil {
				t.Fatal(err)
			}
			node.Ctl(t, "set_permissions", "app", allowing(needs, "configure"), allowing(needs, "write"), allowing(needs, "read"))
			wantOneDeadLetter(t, listener, broker, node)
		}
	})
}

// allowing is the expression that grants a permission where it is needed.
func allowing(needs []hearken.Need, permission string) string {
	var names []string
	for _, need := range needs {
		if slices.Contains(need.Operations, permission) {
			names = append(names, regexp.QuoteMeta(need.Name))
		}
	}
	return "^(" + strings.Join(names, "|") + ")$"
}

func wantOneDeadLetter(t *testing.T, listener *hearken.Listener, broker *rabbitmq.Broker, node *amqptest.Node) {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	publisher, err := hearken.NewPublisher(ctx, &rabbitmq.Broker{URL: node.URL})
	if err != nil {
		t.Fatal(err)
	}
	defer publisher.Close()

	var outcomes []hearken.Outcome
	listener.OnAssign = func(ctx context.Context, _ []hearken.Partition) error {
		return publisher.Publish(ctx, hearken.Outgoing{Exchange: "shop", Key: []byte("placed")})
	}
	listener.Observer.Finished = func(r hearken.Result) {
		if outcomes = append(outcomes, r.Outcome); r.Outcome == hearken.DeadLettered {
			stop()
		}
	}
	if err := listener.Run(ctx, broker); err != nil || !slices.Equal(outcomes, []hearken.Outcome{hearken.Delayed, hearken.DeadLettered}) {
		t.Errorf("with NoCreate %v, Run returned %v after %q", broker.NoCreate, err, outcomes)
	}
}
