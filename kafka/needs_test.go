package kafka_test

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/kafka"
)

func ExampleBroker_Needs() {
	listener := &hearken.Listener{
		Name:        "billing",
		Topics:      []string{"orders"},
		Handler:     hearken.Each(hearken.Bytes, func(context.Context, hearken.Message[[]byte]) error { return nil }),
		Policy:      hearken.Policy{Later: []time.Duration{time.Minute}},
		ExactlyOnce: true,
	}
	needs, err := listener.Needs(&kafka.Broker{Seeds: []string{"localhost:9092"}, NoCreate: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, need := range needs {
		if need.Prefix {
			need.Name += "*"
		}
		fmt.Printf("%s %s %v: %s\n", need.Kind, need.Name, need.Operations, need.Purpose)
		if need.Configs != nil {
			fmt.Println("   ", need.Configs)
		}
	}
	// Output:
	// topic orders [READ]: source topic
	// topic orders-dlt [WRITE]: dead-letter topic, with as many partitions as orders
	//     map[cleanup.policy:delete max.message.bytes:131087335 retention.bytes:-1 retention.ms:-1]
	// topic billing.orders.retry.60000 [READ WRITE]: retry topic, with as many partitions as orders
	//     map[cleanup.policy:delete max.message.bytes:131087335 retention.bytes:-1 retention.ms:604860000]
	// topic billing.orders.redrive [READ WRITE]: optional redrive topic, with partitions=1
	//     map[cleanup.policy:delete max.message.bytes:131087335 retention.bytes:-1 retention.ms:-1]
	// group billing [READ]: consumer group
	// transactional-id billing:* [WRITE]: transactions of ExactlyOnce
}

func TestNeeds(t *testing.T) {
	t.Parallel()
	later := hearken.Policy{Later: []time.Duration{time.Second, 2 * time.Second}}
	orders := []string{"orders"}
	for name, tt := range map[string]struct {
		listener hearken.Listener
		broker   kafka.Broker
		want     []string // but the listener's own group
	}{
		"creating": {
			hearken.Listener{Topics: orders},
			kafka.Broker{Topics: []kafka.Topic{{Name: "orders", Partitions: 3}, {Name: "audit"}}},
			[]string{"topic orders ALTER CREATE READ", "topic audit CREATE DESCRIBE", "topic orders-dlt CREATE WRITE", "topic billing.orders.redrive CREATE READ WRITE"},
		},
		"no dead letters": {
			hearken.Listener{Topics: orders, Policy: hearken.Policy{DeadLetter: hearken.NoDeadLetter}},
			kafka.Broker{},
			[]string{"topic orders READ"},
		},
		"Spring's names": {
			hearken.Listener{Topics: orders, Policy: later},
			kafka.Broker{NoCreate: true, SpringRetry: &kafka.SpringRetry{}},
			[]string{
				"topic orders READ", "topic orders-dlt WRITE", "topic orders-retry-1000 READ WRITE", "topic orders-retry-2000 READ WRITE",
				"topic billing.orders.redrive READ WRITE", "group billing-retry-1000 READ", "group billing-retry-2000 READ",
			},
		},
		"partitions": {
			hearken.Listener{Partitions: []hearken.Partition{{Topic: "orders"}, {Topic: "orders", ID: 1}}},
			kafka.Broker{NoCreate: true},
			[]string{"topic orders READ", "topic orders-dlt WRITE", "topic billing.orders.redrive READ WRITE"},
		},
		"a pattern": {
			hearken.Listener{Pattern: regexp.MustCompile(`^orders\..*`), Policy: later},
			kafka.Broker{NoCreate: true},
			[]string{"topic orders.… READ WRITE", "topic billing.orders.… READ WRITE"},
		},
		"a pattern with Spring's names": {
			hearken.Listener{Pattern: regexp.MustCompile(`orders\..*`), Policy: later},
			kafka.Broker{NoCreate: true, SpringRetry: &kafka.SpringRetry{OneGroup: true}},
			[]string{"topic orders.… READ WRITE", "topic billing.orders.… READ WRITE"},
		},
		"a pattern with no prefix": {
			hearken.Listener{Pattern: regexp.MustCompile(`.*-events`), Policy: hearken.Policy{DeadLetter: "failed"}},
			kafka.Broker{NoCreate: true},
			[]string{"topic * READ", "topic failed WRITE", "topic billing.… READ WRITE"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			tt.listener.Name, tt.listener.Handler = "billing", hearken.Each(hearken.Bytes, succeed)
			tt.broker.Seeds = []string{"localhost:9092"}
			needs, err := tt.listener.Needs(&tt.broker)
			must(t, err)
			var got []string
			for _, need := range needs {
				if need.Prefix {
					need.Name += "…"
				}
				got = append(got, strings.Join(append([]string{need.Kind, need.Name}, need.Operations...), " "))
			}
			want := append([]string{"group billing READ"}, tt.want...)
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestNeedsFollowADeclaredSource(t *testing.T) {
	t.Parallel()
	source := kafka.Topic{Name: "orders", Partitions: 12, Replication: 3, Configs: map[string]string{"max.message.bytes": "1000000"}}
	needs, err := newMember(t, "billing", "orders", succeed).Needs(&kafka.Broker{Seeds: []string{"localhost:9092"}, Topics: []kafka.Topic{source}})
	must(t, err)
	if got, want := needs[0].Purpose, "declared topic, with partitions=12, with replication=3; source topic"; got != want {
		t.Errorf("the source is for %q, want %q", got, want)
	}
	if got := needs[1]; got.Purpose != "dead-letter topic, with partitions=12" || got.Configs["max.message.bytes"] != "1265335" {
		t.Errorf("the dead-letter topic is %+v, want it sized like its source", got)
	}
}

func TestNeedsRefusesWhatRunWould(t *testing.T) {
	t.Parallel()
	_, err := newMember(t, "billing", "no such name", succeed).Needs(&kafka.Broker{Seeds: []string{"localhost:9092"}})
	wantError(t, err, "is not a topic name")
}
