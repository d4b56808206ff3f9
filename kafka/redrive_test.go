package kafka_test

import (
	"context"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/hearken-go/hearken"
	"github.com/hearken-go/hearken/deadletter"
	"github.com/hearken-go/hearken/internal/kafkatest"
	"github.com/hearken-go/hearken/internal/wire"
	"github.com/hearken-go/hearken/kafka"
)

func TestARedrivenRecordReturnsAsItFirstCame(t *testing.T) {
	t.Parallel()
	for name, set := range map[string]func(*member, *kafka.Broker){
		"plain":        func(*member, *kafka.Broker) {},
		"exactly once": func(m *member, _ *kafka.Broker) { m.ExactlyOnce = true },
		"pattern":      func(m *member, _ *kafka.Broker) { m.Topics, m.Pattern = nil, regexp.MustCompile(".*"+m.Topics[0]+".*") },
		"partitions":   func(m *member, _ *kafka.Broker) { fixed(m, 1) },
		"spring":       func(_ *member, b *kafka.Broker) { b.SpringRetry = &kafka.SpringRetry{} },
		"KIP-848":      func(_ *member, b *kafka.Broker) { b.Options = append(b.Options, kgo.ServerSideBalancer()) },
		"eager":        func(_ *member, b *kafka.Broker) { b.Options = append(b.Options, kgo.Balancers(kgo.RangeBalancer())) },
	} {
		eachAtOnce(t, name, func(t *testing.T, c *cluster) {
			group, topic, broker := newGroup(), c.Topic(t, 2), brokerOf(c)
			redrive := wire.RedriveTopic(group, topic)
			c.DeleteLater(t, redrive, topic+"-retry")
			c.Produce(t, &kgo.Record{Topic: topic, Partition: 1, Key: []byte("k"), Value: []byte("v"), Headers: []kgo.RecordHeader{{Key: "app", Value: []byte("x")}}})
			// It fails twice and dies, is redriven and does the same, and is redriven and succeeds after its delay.
			const calls = 6
			seen := make(chan message, 2*calls)
			m := delaying(t, c, group, topic, func(_ context.Context, msg message) error {
				if seen <- msg; len(seen) < calls {
					return errBad
				}
				return nil
			}, time.Millisecond)
			set(m, broker)
			m.start(broker).awaitEvent(hearken.EventStarted)
			awaitTopic(t, c, redrive, 1+len(m.Partitions))

			d := openDesk(t, broker, topic+"-dlt")
			d.await(deadletter.Counts{Open: 1})
			if slices.ContainsFunc(m.eventsOf(hearken.EventAssigned), func(e hearken.Event) bool { return e.Topic == redrive }) {
				t.Error("the empty redrive topic was assigned")
			}
			d.redrive(deadletter.RedriveOptions{}, 1)
			d.await(deadletter.Counts{Open: 1, FailedAgain: 1})
			d.redrive(deadletter.RedriveOptions{}, 1)
			d.await(deadletter.Counts{Succeeded: 1, FailedAgain: 1})
			m.finish()

			if len(seen) != calls {
				t.Fatalf("%d calls, want %d", len(seen), calls)
			}
			first := <-seen
			for i := 1; i < calls; i++ {
				msg := <-seen
				if msg.Redriven != (i >= 2) || msg.Attempt != i%2+1 {
					t.Errorf("call %d is attempt %d with Redriven %t", i, msg.Attempt, msg.Redriven)
				}
				if i%2 == 0 && !reflect.DeepEqual(msg.Record, first.Record) {
					t.Errorf("the record came back as %+v, want %+v", msg.Record, first.Record)
				}
			}
		})
	}
}

func TestAFinishedRedriveIsNotReadAgain(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		group, topic := withLetters(t, c, 3)
		redrive, broker := wire.RedriveTopic(group, topic), brokerOf(c)
		first := newMember(t, group, topic, succeed).start(broker)
		awaitTopic(t, c, redrive, 1)
		if got := configOf(t, c, redrive, "retention.ms"); got != "-1" {
			t.Errorf("the redrive topic has retention.ms=%s", got)
		}
		d := openDesk(t, broker, topic+"-dlt")
		d.redrive(deadletter.RedriveOptions{Limit: 2}, 2)
		c.AwaitCommitted(t, group, redrive, 0, 4) // past the receipts
		first.finish()

		_, err := c.Admin.DeleteGroup(t.Context(), group) // as when its offsets expire
		must(t, err)
		d.await(deadletter.Counts{Open: 1, Succeeded: 2})
		d.redrive(deadletter.RedriveOptions{}, 1)
		second := newMember(t, group, topic, succeed)
		second.Start = hearken.Latest()
		second.start(broker)
		d.await(deadletter.Counts{Succeeded: 3})
		second.finish()
		second.wantOffsets(1, []int64{2})
	})
}

func TestAMissingRedriveTopicIsNamedAndFoundLater(t *testing.T) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, c *cluster) {
		group, topic := withLetters(t, c, 1)
		redrive, broker := wire.RedriveTopic(group, topic), brokerOf(c)
		broker.NoCreate = true
		m := newMember(t, group, topic, succeed).start(broker)
		m.awaitEvent(hearken.EventStarted)

		d := openDesk(t, brokerOf(c, kgo.AllowAutoTopicCreation()), topic+"-dlt")
		d.wantBlocked(`"`+redrive+`" does not exist`, "create it with one partition", "Spring group", `source topic "`+topic+`"`)
		c.Create(t, redrive, 1)
		d.redrive(deadletter.RedriveOptions{}, 1)
		d.await(deadletter.Counts{Succeeded: 1})
		m.finish()
	})
}

func TestADeletedRedriveTopicCostsOnlyItsReceipts(t *testing.T) {
	t.Parallel()
	c := kafkatest.Fake(t)
	group, topic := withLetters(t, c, 1)
	redrive, broker := wire.RedriveTopic(group, topic), brokerOf(c)
	deleted := make(chan struct{})
	m := delaying(t, c, group, topic, func(ctx context.Context, msg message) error {
		if msg.Attempt == 1 {
			return errBad
		}
		select {
		case <-deleted:
		case <-ctx.Done():
		}
		return nil
	}, time.Millisecond).start(broker)
	awaitTopic(t, c, redrive, 1)
	openDesk(t, broker, topic+"-dlt").redrive(deadletter.RedriveOptions{}, 1)
	c.AwaitCommitted(t, group, redrive, 0, 1)

	_, err := c.Admin.DeleteTopic(t.Context(), redrive)
	must(t, err)
	close(deleted)
	c.AwaitCommitted(t, group, retryName(group, topic, time.Millisecond), 1, 1)
	m.finish()
}
